"""From a deck's text to its slides."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from autograder.errors import UserError
from book.slides.chapter import KINDS, Chapter, Part
from book.slides.markup import MARKDOWN

QUESTION = "ask the room:"
_TALL, _WIDE = 1.3, 1.65  # Of a drawing's width over its height.


@dataclass
class Slide:
    headline: str = ""
    is_question: bool = False
    parts: list[Part] = field(default_factory=list)
    notes: str | None = None

    @property
    def figures(self) -> list[Part]:
        return [part for part in self.parts if part.kind in ("drawing", "widget", "picture")]

    @property
    def words(self) -> list[Part]:
        return [part for part in self.parts if part not in self.figures]

    @property
    def layout(self) -> str:
        """Whichever leaves the drawing largest: the words under it, beside it, or beside it with the headline."""
        aspect = self.figures[0].aspect if len(self.figures) == 1 else None
        if aspect is None or any(part.kind in ("formula", "table") for part in self.words):
            return "stacked"
        if aspect < _TALL:
            return "tall"
        return "beside" if self.words and aspect < _WIDE else "stacked"


@dataclass
class Deck:
    """The first slide is the title. `pictures` are the deck's own files, as paths from its folder."""

    slides: list[Slide]
    pictures: list[Path]


def read_deck(source: Path, chapter: Chapter) -> Deck:
    try:
        text = source.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{source} is not in UTF-8. Save it again in that encoding.") from error
    text = re.sub(r"(?m)^(#+|[-*])\xa0", r"\1 ", text)  # Some keyboards type this space after a #.
    deck, faults = Deck([Slide()], []), []
    for block in SyntaxTreeNode(MARKDOWN.parse(text)).children:
        try:
            _add(block, deck, chapter, source.parent)
        except LookupError as error:
            faults.append(f"{source}:{(block.map or [0])[0] + 1}: {error}")
    if len(deck.slides) == 1:
        faults.append(f"{source} has no slides. Begin each with a line such as `## The idea`.")
    if faults:
        raise UserError("\n".join(faults))
    return deck


def _add(block: SyntaxTreeNode, deck: Deck, chapter: Chapter, folder: Path) -> None:
    slide = deck.slides[-1]
    if any(inner.type in ("part", "notes") for inner in block.walk(include_self=False)):
        raise LookupError(
            "A figure or the notes stand inside this list or quotation. Do not indent that line."
        )
    pictures = [_picture(inner, folder) for inner in block.walk() if inner.type == "image"]
    deck.pictures += pictures
    if block.type == "heading" and block.tag in ("h1", "h2"):
        deck.slides.append(begun := Slide())
        headline = _html(block.children[0].to_tokens())
        begun.is_question = headline.lower().startswith(QUESTION)
        begun.headline = headline[len(QUESTION) :].strip() if begun.is_question else headline
    elif block.type == "notes":
        slide.notes = slide.notes or ""
    elif block.type == "part":
        if block.info not in KINDS:
            raise LookupError(f"Slides have no {{{block.info}}}. They have {', '.join(KINDS)}.")
        if slide.notes is not None:
            raise LookupError(f"This {block.info} comes after `Notes:`, where the room would not see it.")
        slide.parts.append(chapter.part(block.info, block.content))
    elif block.type == "hr" or not _html(block.to_tokens()).removeprefix("<p></p>").strip():
        return  # A rule between slides, as other tools want it, or `Notes:` on a line of its own.
    elif slide.notes is not None:
        slide.notes += _html(block.to_tokens())
    else:
        is_picture = pictures and block.type == "paragraph" and len(block.children[0].children) == 1
        slide.parts.append(Part("picture" if is_picture else "text", _html(block.to_tokens())))


def _picture(image: SyntaxTreeNode, folder: Path) -> Path:
    path = Path(unquote(str(image.attrs["src"])))
    if path.is_absolute() or ".." in path.parts or not (folder / path).is_file():
        raise LookupError(
            f"The picture {image.attrs['src']} must be a file in {folder}, so that it shows offline."
        )
    return path


def _html(tokens: list[Token]) -> str:
    return MARKDOWN.renderer.render(tokens, MARKDOWN.options, {})
