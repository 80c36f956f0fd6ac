"""Where an answer first goes wrong, as plain data. It holds no free text, because a student's process writes it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from autograder import wire

MAX_LINES = 3
KINDS = (
    "value",  # A right value in the place of this line's cures a case.
    "first",  # The same makes more of the run right, and not all of it.
    "taken",  # The line takes a value that right answers have, but not here.
    "change",  # A small edit of the line mends cases. The next six say which kind of edit.
    "early",
    "unused",
    "shared",
    "order",
    "missing",
    "needless",
    "raised",
    "parameter",
    "changed",
    "device",
    "dtype",
    "gradient",
)
DIFFERENCES = (
    "number",
    "factor",
    "offset",
    "swapped",
    "order",
    "shifted",
    "axis",
    "masked",
    "opposite",
    "shape",
)


@wire.record
@dataclass(frozen=True)
class Difference:
    """How a value differs from the right one. `yours` and `right` are one entry of each, or their shapes."""

    how: str
    yours: Any
    right: Any
    amount: float = 0


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    is_marked: bool


@wire.record
@dataclass(frozen=True)
class Pointer:
    """`places` are files and lines, the likeliest first. `name` is the variable at fault, and `right` are those that
    it is made from and that are right.

    `trial` is the public case that the `difference` is from. With `is_first`, every value before the first line
    agrees with a right answer's. `is_whole` says that mending it mends every case, and `has_more` that it does not.
    `mistakes` are known ones that were seen on the way. `landmark` is equal for answers that stray at the same value.
    Its reader adds the trial's `label`, and `excerpts` of the student's code.
    """

    kind: str
    places: list[tuple[str, int]]
    trial: int = 0
    name: str = ""
    right: list[str] = field(default_factory=list)
    difference: Difference | None = None
    is_first: bool = False
    is_whole: bool = False
    has_more: bool = False
    mistakes: list[str] = field(default_factory=list)
    landmark: float | None = None
    label: str = ""
    excerpts: list[list[Line]] = field(default_factory=list)

    @property
    def lines(self) -> list[int]:
        return sorted({line for _, line in self.places})

    @property
    def quote(self) -> str:
        first = self.places[0][1]
        return next(line.text.strip() for lines in self.excerpts for line in lines if line.number == first)


def with_code(pointer: Any, lines_of: Callable[[str], list[str]], labels: list[str]) -> Pointer | None:
    """The pointer with its excerpts, or None if it is not sound. Its names must stand in the lines that it marks."""
    try:
        places = [(file, int(line)) for file, line in pointer.places[:MAX_LINES]]
        marked = " ".join(lines_of(file)[line - 1] for file, line in places if line > 0)
        if not (marked and min(line for _, line in places) > 0 and pointer.kind in KINDS):
            return None
        words = {
            word for name in re.findall(r"\w+(?:\.\w+)?", marked) for word in (name, name.partition(".")[0])
        }
        return replace(
            pointer,
            places=places,
            label=labels[pointer.trial],
            name=pointer.name if pointer.name in words else "",
            right=[name for name in pointer.right[:3] if name in words],
            difference=_sound(pointer.difference),
            mistakes=[str(name) for name in pointer.mistakes[:MAX_LINES]],
            landmark=pointer.landmark and float(f"{pointer.landmark:.4g}"),
            excerpts=_excerpts(places, lines_of),
        )
    except (AttributeError, TypeError, ValueError, LookupError, OverflowError):
        return None


def _sound(difference: Difference | None) -> Difference | None:
    def plain(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(int(size) % 10**5 for size in value[:6])
        return value if isinstance(value, int) and abs(value) < 10**12 else float(f"{value:.7g}")

    if difference is None or difference.how not in DIFFERENCES:
        return None
    return Difference(
        difference.how, plain(difference.yours), plain(difference.right), float(difference.amount)
    )


def _excerpts(places: list[tuple[str, int]], lines_of: Callable[[str], list[str]]) -> list[list[Line]]:
    """Each marked line between its neighbours. A docstring's end is no help."""
    found: list[list[Line]] = []
    for file in dict.fromkeys(file for file, _ in places):
        lines, marked = lines_of(file), {line for its, line in places if its == file}
        near = {line + step for line in marked for step in (-1, 0, 1)} & set(range(1, len(lines) + 1))
        last = -1
        for number in sorted(near):
            text = lines[number - 1].rstrip()[:200]
            if number in marked or (text and not text.endswith('"""')):
                found += [[]] if number != last + 1 else []
                found[-1].append(Line(last := number, text, number in marked))
    return found
