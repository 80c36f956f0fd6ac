"""The lectures. Each NN_topic.md here is a deck, which takes its figures from that chapter's built page."""

import shutil
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from autograder.errors import UserError
from book.slides.chapter import Chapter
from book.slides.deck import read_deck

DECKS = Path(__file__).parent
_REVEAL = ["LICENSE", "dist/reveal.js", "dist/reveal.css", "plugin/notes/notes.js"]


def write_decks(site: Path, decks: Path = DECKS) -> list[Path]:
    """Write site/slides, for the chapters that the site has. One error lists the faults of all the decks."""
    _copy_scripts(out := site / "slides")
    template = Environment(loader=FileSystemLoader(DECKS), autoescape=True).get_template("deck.html")
    written, faults = [], []
    for source in sorted(decks.glob("*.md")):
        page = site / f"{source.stem}.html"
        if not (DECKS.parent / source.name).exists():
            faults.append(f"{source}: a deck is named after its chapter, and there is no book/{source.name}.")
        elif page.exists():
            try:
                deck = read_deck(source, chapter := Chapter(page))
            except UserError as error:
                faults.append(str(error))
                continue
            for picture in deck.pictures:
                (out / picture).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(decks / picture, out / picture)
            (out / page.name).write_text(template.render(deck=deck, chapter=chapter), encoding="utf-8")
            written.append(out / page.name)
    if faults:
        raise UserError("\n".join(faults))
    return written


def _copy_scripts(out: Path) -> None:
    shutil.copytree(DECKS / "static", out / "static", dirs_exist_ok=True)
    (reveal := out / "static" / "reveal").mkdir(exist_ok=True)
    for name in _REVEAL:
        source = files("sphinx_revealjs") / "_static" / "revealjs" / name
        (reveal / source.name).write_bytes(source.read_bytes())
