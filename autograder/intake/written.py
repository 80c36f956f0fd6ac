"""Finding the answers to written questions, by the headings above them, and whatever else a student wrote."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from autograder.budget import check_budget
from autograder.intake.documents import Cell, Document
from autograder.intake.pictures import without_pictures

MAX_ANSWER = 20_000

PLACEHOLDER = "YOUR ANSWER HERE"
ELSEWHERE = "(Nothing is under this question. The student wrote this elsewhere:)"
_HEADING = re.compile(
    r'^(?:"""|# )?(?:#{1,6} *Question (\d{1,3})\b[ .:)*-]*|#{1,2} (?=Before you hand in|Exercise \d))',
    re.MULTILINE,
)
_POINTS = r"\*([\d.]+ points?|Not graded)(, about \d+ minutes)?\*"
_DEADLINE = (
    r"\*\*(?:Due|Late work):\*\* .*"  # Whatever the course file said when the notebook was handed out.
)
_NOT_WRITING = re.compile(
    rf'{_POINTS}|{_DEADLINE}|<a href="https://colab\.research\.google\.com/.*|{PLACEHOLDER}'
)
# Hints are reworded between releases, and nobody writes an answer into a fold.
_HINT = re.compile(r"<details><summary>Hint \d</summary>\n\n[^\n]*\n\n</details>")
_DEFINITION = re.compile(r"^(?:def|class) (\w+)", re.MULTILINE)
_ONLY_WORDS = re.compile(r"""\"{3}|'{3}|%%(markdown|latex)|[^(=%!]{20,}\Z|[^\W\d]+ \w+ \w+ \w+ \w+ """)
_NUMBERED = r"(?im)(?<![a-z])(?:question|answer|q)[ _#]*{0}(?!\d)|(?:^|\s)[*#(]*{0}[.):]\**\s"


@dataclass(frozen=True)
class Writing:
    """An answer is empty if the student wrote nothing that could be it, and None if its question is gone.

    `added` is their prose outside the questions. `pictures` has the data URL of each picture that these name.
    """

    answers: dict[str, str | None]
    added: str = ""
    pictures: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Piece:
    """Part of a cell, under the question of this `number` or under none. `depth` counts cells from the heading."""

    text: str
    cell: Cell
    number: int | None
    depth: int


class _Handout:
    """The gists of its lines. The start of a long line counts too: it was cut short, or is an older handout's."""

    def __init__(self, cells: Collection[str]) -> None:
        self._gists = sorted({_gist(line) for cell in cells for line in cell.split("\n")})
        self.defines = {name for cell in cells for name in _DEFINITION.findall(cell)}

    def __contains__(self, gist: str) -> bool:
        start = gist.rstrip(".") if len(gist) > 25 else gist
        place = bisect_left(self._gists, start)
        following = self._gists[place] if place < len(self._gists) else ""
        return following.startswith(start) if len(gist) > 25 else following == gist


@lru_cache(maxsize=1)
def _handout_of(cells: tuple[str, ...]) -> _Handout:
    """A whole class has the same one."""
    return _Handout(cells)


def read_writing(
    copies: Sequence[Document],
    questions: Sequence[tuple[str, str]],
    handout: Collection[str] | None = None,
    unread: str = "",
) -> Writing:
    """`questions` are ids with prompts. `handout` has the cells that were handed out, to tell what was added.

    `unread` names the submission's other files. Notebooks with the same code may differ in their prose, and then
    all of it is given. An export is used only for what no notebook has.
    """
    known = None if handout is None else _handout_of(tuple(handout))
    pictures: dict[str, str] = {}
    also = f"(Also handed in, and not shown here: {unread}.)" if unread else ""
    found = [(document, _writing_in(document, questions, known, also, pictures)) for document in copies]
    answers = {}
    for name, _ in questions:
        own = [f.answers[name] or "" for d, f in found if not d.is_script and _fullness(f.answers[name])[0]]
        fullest = max((f.answers[name] for _, f in found), key=_fullness)
        answers[name] = (
            _joined(own, "\n\n(In another copy of the notebook:)\n\n") if len(set(own)) > 1 else fullest
        )
    added = _joined(f.added for d, f in found if not d.is_script) or max((f.added for _, f in found), key=len)
    text = " ".join(filter(None, [added, *answers.values()]))
    return Writing(answers, added, {name: url for name, url in pictures.items() if name in text})


def written_answers(
    copies: Sequence[Document], questions: Sequence[tuple[str, str]]
) -> dict[str, str | None]:
    return read_writing(copies, questions).answers


def _fullness(answer: str | None) -> tuple[bool, int]:
    return (False, -1) if answer is None else (bool(answer) and not answer.startswith(ELSEWHERE), len(answer))


def _writing_in(
    document: Document,
    questions: Sequence[tuple[str, str]],
    known: _Handout | None,
    also: str,
    pictures: dict[str, str],
) -> Writing:
    pieces = list(_pieces(_prose(document), pictures))
    added = _joined([*(_added(pieces, len(questions), document.is_script, known) if known else ()), also])
    found, loose = dict[str, str](), list[str]()
    has_labels, untouched = any(piece.cell.label for piece in pieces), set[str]()
    for number, (name, prompt) in enumerate(questions, start=1):
        own = [p for p in pieces if p.number == number or p.cell.label == f"question-{name}"]
        found[name] = _joined(_without(prompt, piece.text) for piece in own)
        untouched |= {name for piece in own if PLACEHOLDER in piece.text}
        # What is not in a question's own cell may be meant for its neighbour.
        strays = [p for p in own if name in untouched or p.depth > 1 or (has_labels and not p.cell.label)]
        loose += [_without(prompt, piece.text) for piece in strays]
    answers: dict[str, str | None] = {}
    for number, (name, _) in enumerate(questions, start=1):
        numbered = [text for text in found.values() if re.search(_NUMBERED.format(number), text)]
        if not found[name] and (elsewhere := _joined([*(numbered or loose), added])):
            answers[name] = f"{ELSEWHERE}\n\n{elsewhere}"
        else:
            answers[name] = found[name] or ("" if name in untouched else None)
    return Writing(answers, added)


def _prose(document: Document) -> list[Cell]:
    if not document.is_script:
        return document.cells
    text = "".join(document.code)
    return [Cell(re.sub(r'^# ?%%.*|^# In\[.*|^#(?: |$)(?!Question)|^"""|"""$', "", text, flags=re.MULTILINE))]


def _pieces(cells: Sequence[Cell], pictures: dict[str, str]) -> Iterator[_Piece]:
    number, depth = None, 0
    for cell in cells:
        check_budget()
        first, *rest = _HEADING.split(without_pictures(cell, pictures))
        yield _Piece(first, cell, number, depth := depth + 1)
        for heading, text in zip(rest[::2], rest[1::2], strict=True):
            is_restated = heading is not None and int(heading) == number
            number, depth = int(heading) if heading else None, depth if is_restated else 0
            yield _Piece(text, cell, number, depth)


def _added(pieces: Sequence[_Piece], count: int, is_script: bool, known: _Handout) -> Iterator[str]:
    """Text cells count anywhere. Code cells count if they hold words, or follow the last check."""
    first = next((place for place, piece in enumerate(pieces) if piece.number), len(pieces))
    checks = [place for place, piece in enumerate(pieces[:first]) if piece.text.startswith("check(")]
    for place, piece in enumerate(pieces):
        text = _HINT.sub("", piece.text)
        if (piece.number and piece.number <= count) or piece.cell.label.startswith("question-"):
            continue
        if is_script and place < first:  # Its prose and its code look alike, so only the end is taken.
            if place != first - 1 or first == len(pieces):
                continue
            text = re.split(r"^(?:check\(|def |class |[ \t]+\S).*", text, flags=re.MULTILINE)[-1]
        elif piece.cell.is_code and not is_script:
            text = _words_in(text, place >= max(checks, default=first), count, known)
        for paragraph in re.split(r"\n\s*\n", text):
            lines = [(line, _gist(line)) for line in paragraph.split("\n")]
            if any(gist and gist not in known for _, gist in lines):
                # A short line, such as `$$`, may be the student's though the handout has it too.
                yield "\n".join(line for line, gist in lines if gist not in known or len(gist) < 12)


def _words_in(cell: str, is_late: bool, count: int, known: _Handout) -> str:
    """Of an exercise's cell, nothing. Of a handed-out one that was tinkered with, only the comments."""
    if known.defines.intersection(_DEFINITION.findall(cell)):
        return ""
    code = [line for line in cell.split("\n") if line.strip() and not line.startswith("#")]
    is_numbered = re.search(rf"(?i)(?<![a-z])(question|answer|# *q)[ _]*[1-{min(count, 9) or 1}](?!\d)", cell)
    if not (is_late or is_numbered or not code or _ONLY_WORDS.match("\n".join(code))):
        return ""
    if 2 * sum(_gist(line) in known for line in code) >= len(code):
        cell = "\n".join(re.findall(r"^#.*", cell, re.MULTILINE))
    return re.sub(r"^# ?", "", cell, flags=re.MULTILINE)


def _gist(line: str) -> str:
    """What is left of a line in every export, and whatever points the course gives."""
    return re.sub(r'[\s#"]', "", _NOT_WRITING.sub("", line))


def _without(prompt: str, piece: str) -> str:
    return re.sub(rf"\A\s*{_POINTS}", "", piece).replace(prompt, "").replace(PLACEHOLDER, "").strip()


def _joined(texts: Iterable[str], between: str = "\n\n") -> str:
    whole = between.join(dict.fromkeys(filter(None, map(str.strip, texts))))
    return whole if len(whole) <= MAX_ANSWER else f"{whole[:MAX_ANSWER]} [The rest is in the submission.]"
