"""One row of any sheet of marks: whose it is, what it gives, and which answer it was given to."""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from autograder.errors import UserError
from autograder.lms.sheets import Sheet, as_text, id_key, number_in

# Besides exercises and questions: the sum of the exercises, points on top, the days late, and the final score.
CODING, EXTRA, DAYS_LATE, TOTAL = "coding", "extra", "days_late", "total"

_MAX_ANSWER = 2_000  # written.html has the rest.
_NOT_FOUND = "(No answer was found. Look in the submission.)"
_BLANK = "(Left untouched.)"


@dataclass(frozen=True)
class Mark:
    """`out_of` is the most that could be given when it was, if that is known."""

    points: float | None
    comment: str = ""
    place: str = field(default="", compare=False)
    out_of: float | None = field(default=None, compare=False)
    answer_id: str = field(default="", compare=False)

    def is_out_of(self, most: float) -> bool:
        """As nearly as a spreadsheet keeps it."""
        return self.out_of is None or abs(self.out_of - most) < 0.006

    def worth(self, most: float | None) -> "Mark":
        """The same share of `most`."""
        if self.points is None or most is None or not self.out_of or self.is_out_of(most):
            return self
        return replace(self, points=round(min(self.points / self.out_of, 1) * most, 6), out_of=most)


class Students:
    """Tells whose id a cell holds, though a spreadsheet may have changed it."""

    def __init__(self, ids: Collection[str], aliases: Mapping[str, Collection[str]] | None = None) -> None:
        self._exact = {as_text(student): student for student in ids} | {student: student for student in ids}
        self._alike: dict[str, list[str]] = {}
        for student in ids:
            for key in {id_key(name) for name in (student, *(aliases or {}).get(student, ())) if name}:
                self._alike.setdefault(key, []).append(student)

    def find(self, cell: str) -> str | None:
        alike = self._alike.get(id_key(cell), [])
        return self._exact.get(cell, alike[0] if len(alike) == 1 else None)


def entry_in(sheet: Sheet, line: int, row: list[str]) -> tuple[str, str, Mark]:
    """The student, the item and the mark."""
    headings = "student_id", "item", "points", "comment", "max_points", "answer_id"
    who, item, points, comment, most, answer = (sheet.cell(row, heading) for heading in headings)
    place = f"{sheet.path.name}, row {line}"
    if points.strip() and number_in(points) is None:
        raise UserError(f"{place}: the points must be a number, not {points!r}. Words go under `comment`.")
    if points.strip() and most.strip() and number_in(most) is None:
        raise UserError(f"{place}: `max_points` must be the number that the mark is out of, not {most!r}.")
    comment = re.sub(r"^'(?=\s*[-+=@])", "", comment.strip())
    return who, item, Mark(number_in(points), comment, place, number_in(most), answer.strip())


def check(mark: Mark, item: str, most: float | None) -> None:
    """Stop at a mark that cannot be meant. The limit of `extra` holds both ways."""
    if mark.points is None:
        return
    if item == EXTRA:
        if most is not None and abs(mark.points) > most:
            raise UserError(
                f"{mark.place}: an `{EXTRA}` of {mark.points:g} is more than all {most:g} points."
            )
        return
    if mark.points and item != DAYS_LATE and most is not None and not mark.is_out_of(most):
        # A sum cannot be scaled, as nothing says how it was shared among its parts.
        if item in (CODING, TOTAL) or not mark.out_of:
            raise UserError(
                f"{mark.place} gives {mark.points:g} of {mark.out_of:g} for `{item}`, which is now out of {most:g}. "
                f"Enter the points out of {most:g}, and put {most:g} under `max_points`."
            )
        if mark.out_of < mark.points <= most:
            raise UserError(
                f"{mark.place} gives {mark.points:g} of {mark.out_of:g} for `{item}`. If that is out of its "
                f"{most:g} points, put {most:g} under `max_points`."
            )
        most = mark.out_of
    if mark.points < 0 or (most is not None and mark.points > most + 1e-4):
        allowed = "0 or more" if most is None else f"from 0 to {most:g}"
        raise UserError(
            f"{mark.place}: `{item}` takes {allowed}, not {mark.points:g}. A bonus or a deduction goes in a row "
            f"whose item is `{EXTRA}`."
        )


def shortened(answer: str) -> str:
    return as_text(answer[:_MAX_ANSWER])


def answer_id(answer: str) -> str:
    """It begins with a letter, so that no spreadsheet takes it for a number."""
    return "a" + hashlib.sha256("".join(answer.split()).encode(errors="replace")).hexdigest()[:8]


def shown(answer: str | None) -> str:
    return _NOT_FOUND if answer is None else answer or _BLANK
