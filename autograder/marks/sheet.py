"""marks.csv, the sheet in which a person marks. The grader adds rows to it, and never changes what was typed."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from autograder.errors import UserError
from autograder.files import write_atomically
from autograder.lms.names import label_of
from autograder.lms.sheets import (
    Sheet,
    as_text,
    csv_text,
    heading_key,
    id_key,
    number_in,
    number_text,
    read_sheet,
)
from autograder.marks.entries import (
    CODING,
    DAYS_LATE,
    EXTRA,
    TOTAL,
    Mark,
    Students,
    answer_id,
    check,
    entry_in,
    shortened,
)

__all__ = ["CODING", "COLUMNS", "DAYS_LATE", "EXTRA", "FORMAT", "TOTAL", "Mark", "MarkSheet", "Students"]

FORMAT = 1
COLUMNS = ["student_id", "item", "max_points", "points", "comment", "answer", "assignment", "format"]
COLUMNS += [
    "recheck",
    "answer_id",
    "name",
    "others",
    "disagreement",
]  # A sheet without them is read all the same.


class MarkSheet:
    """A copy saved beside it as marks.xlsx or marks.ods is read too, and never written."""

    def __init__(self, out: Path, assignment: str, ids: Mapping[str, Collection[str]]) -> None:
        """`ids` maps each student's id to their others."""
        self.path, self.assignment, self.students = out / "marks.csv", assignment, Students(ids, ids)
        self._strays: dict[str, None] = {}
        self._names: Mapping[str, str] = {}
        self._sheet = self._read(self.path) if self.path.exists() else Sheet(self.path, [*COLUMNS], [], [])
        self._copies = [
            self._read(p) for suffix in (".xlsx", ".xls", ".ods") if (p := out / f"marks{suffix}").exists()
        ]
        for heading in COLUMNS:
            if self._sheet.column(heading) is None:
                for row in [self._sheet.header, *self._sheet.rows]:
                    row.append(heading if row is self._sheet.header else "")
        self._columns = {heading: self._sheet.column(heading) or 0 for heading in COLUMNS}
        self._rows = {self._key(*self._cells(row, "student_id", "item")): row for row in self._sheet.rows}
        self._entered: dict[tuple[str, str], str] = {}
        self._marked_in_copy: dict[
            tuple[str, str], str
        ] = {}  # The id of the answer that stands beside it there.
        self._others: dict[tuple[str, str], dict[str, str]] = {}
        self._scaled: dict[tuple[str, float | None, float], dict[str, None]] = {}
        self._is_changed = False

    def marks(self, limits: Mapping[str, float]) -> dict[str, dict[str, Mark]]:
        """Each student's marks by item, out of the `limits`: the most that each item can earn now."""
        return {
            student: {item: self.checked(student, item, mark, limits) for item, mark in own.items()}
            for student, own in self.typed(limits).items()
        }

    def checked(self, student: str, item: str, mark: Mark, limits: Mapping[str, float]) -> Mark:
        """The mark out of what the item can earn now."""
        check(mark, item, most := limits.get(item))
        if item in (EXTRA, DAYS_LATE) or (now := mark.worth(most)) is mark:
            return mark
        self._scaled.setdefault((item, mark.out_of, limits[item]), {})[student] = None
        return now

    @property
    def warnings(self) -> list[str]:
        return [*self._strays] + [
            f"Marks for `{item}` that were given out of {was:g} are scaled to its {most:g} points, for: "
            f"{', '.join(map(self._label, students))}. To mark out of {most:g}, put that under `max_points`."
            for (item, was, most), students in self._scaled.items()
        ]

    def place_of(self, who: str, what: str, mark: Mark, graded: Collection[str]) -> tuple[str, str] | None:
        """The student and the item that two cells name, or else a warning."""
        items = {item.casefold(): item for item in [*graded, CODING, EXTRA, DAYS_LATE, TOTAL]}
        student, item = self.students.find(who), items.get(what.strip().casefold())
        if student is not None and item is not None:
            return student, item
        unknown = f"there is no student {who!r}" if student is None else f"{what!r} is not graded"
        self._strays[f"{mark.place} does not count, as {unknown}."] = None
        return None

    def typed(self, graded: Collection[str]) -> dict[str, dict[str, Mark]]:
        """Each student's marks by item, as they stand in the sheets."""
        found: dict[str, dict[str, Mark]] = {}
        for who, what, mark in (entry for sheet in [self._sheet, *self._copies] for entry in _entries(sheet)):
            if not (place := self.place_of(who, what, mark, graded)):
                continue
            student, item = place
            if mark.out_of is None:
                mark = replace(mark, out_of=number_in(self._cell(student, item, "max_points")))
            if mark.place.startswith(self.path.name):
                mark = replace(mark, place=self._entered.get(self._key(student, item), mark.place))
            elif mark.points is not None and mark.answer_id:
                self._marked_in_copy[self._key(student, item)] = mark.answer_id
            before = found.setdefault(student, {}).get(item, mark)
            if None not in (before.points, mark.points) and before.points != mark.worth(before.out_of).points:
                raise UserError(
                    f"{before.place} and {mark.place} give {student} different points for {item}."
                )
            found[student][item] = replace(
                before if mark.points is None else mark, comment=mark.comment or before.comment
            )
        return found

    def is_stale(self, student: str, item: str, answer: str, points: float | None) -> bool:
        """Whether these points were given to another answer than this one, and not confirmed since."""
        shown, known, recheck = (
            self._cell(student, item, h).strip() for h in ("answer", "answer_id", "recheck")
        )
        last, *seen = known.split() or [answer_id(answer)]
        is_other = (bool(shown) and _gist(shown) != _gist(shortened(answer))) or last != answer_id(answer)
        is_other |= self._marked_in_copy.get(self._key(student, item), last) not in (last, *seen)
        return points is not None and (bool((shown or known) and is_other) or recheck == _recheck(points))

    def offer(
        self, student: str, item: str, most: float | None, answer: str = "", points: float | None = None
    ) -> None:
        """Make sure that there is a row for this mark, with the current answer beside it.

        `points` are those that it has been given, here or elsewhere. What they were out of is left as it is.
        """
        row = self._row(student, item)
        points = number_in(self._cell(student, item, "points")) if points is None else points
        is_stale = self.is_stale(student, item, answer, points)
        # A copy is never written, so that its older answer has been pointed out is remembered here.
        ids = dict.fromkeys([answer_id(answer), self._marked_in_copy.get(self._key(student, item), "")])
        self._put(row, recheck=_recheck(points) if is_stale else "", answer_id=" ".join(ids).strip())
        if is_stale or _gist(self._cell(student, item, "answer")) != _gist(shortened(answer)):
            self._put(row, answer=shortened(answer))
        limit = number_in(self._cell(student, item, "max_points"))
        if (points is None or limit is None) and limit != (None if most is None else round(most, 4)):
            self._put(row, max_points=number_text(most))

    def confirm(self, student: str, item: str) -> None:
        """Somebody has seen this row's mark beside the answer as it is now."""
        if self._cell(student, item, "recheck"):
            self._put(self._row(student, item), recheck="")

    def others_seen(self, student: str, item: str, points: float) -> str:
        """The other markers' marks that stood in the row when these points were given or confirmed."""
        is_open = self._cell(student, item, "disagreement").strip() == _challenge(points)
        return "" if is_open else self._cell(student, item, "others").strip()

    def show_others(self, student: str, item: str, others: str, challenged: float | None) -> None:
        """`challenged` are the row's own points, if they were given without knowing of these marks."""
        self._others[self._key(student, item)] = {"others": others, "disagreement": _challenge(challenged)}

    def annotate(self, names: Mapping[str, str]) -> None:
        """Put the students' names and the other markers' marks into the rows."""
        self._names = names
        for key, row in self._rows.items():
            self._put(row, **self._others.get(key, {"others": "", "disagreement": ""}))
            if names.get(key[0], "") not in ("", key[0]):
                self._put(row, name=as_text(names[key[0]]))

    def has_row(self, student: str, item: str) -> bool:
        return self._key(student, item) in self._rows

    def note_maximum(self, student: str, item: str, most: float) -> None:
        self._put(self._row(student, item), max_points=number_text(most))

    def enter(
        self, student: str, item: str, points: float, most: float | None = None, place: str = ""
    ) -> None:
        """`place` is where the points were typed."""
        self._put(self._row(student, item), points=number_text(points), max_points=number_text(most))
        if place:
            self._entered[self._key(student, item)] = place

    def save(self) -> None:
        """With a byte-order mark, without which Excel garbles whatever is not ASCII."""
        if self._is_changed:
            rows = [
                [cell if number_in(cell) is not None else as_text(cell) for cell in row]
                for row in self._sheet.rows
            ]
            write_atomically(self.path, "\ufeff" + csv_text([self._sheet.header, *rows]))

    def _read(self, path: Path) -> Sheet:
        sheet = read_sheet(path, lambda headings: {"studentid", "item", "points"} <= headings)
        if sheet is None:
            raise UserError(f"{path} needs a row with the headings student_id, item and points.")
        for heading, wanted in (("format", str(FORMAT)), ("assignment", self.assignment)):
            column = sheet.column(heading)
            own = [row for row in sheet.rows if re.search(r"\w", row[sheet.column("item") or 0])]
            found = {row[column] for row in own if row[column].strip()} if column is not None else set()
            if other := [value for value in sorted(found) if id_key(value) != id_key(wanted)]:
                if heading == "assignment" and not any(_entries(sheet)):
                    return Sheet(path, [*COLUMNS], [], [])
                raise UserError(
                    f"{path} has marks of {heading} {other[0]}, not {wanted}. Choose another --out."
                )
        return sheet

    def _label(self, student: str) -> str:
        return label_of(student, self._names.get(student, ""))

    def _key(self, who: str, item: str) -> tuple[str, str]:
        return self.students.find(who) or who, item.strip().casefold()

    def _cells(self, row: list[str], *headings: str) -> list[str]:
        return [row[self._columns[heading]] for heading in headings]

    def _cell(self, student: str, item: str, heading: str) -> str:
        row = self._rows.get(self._key(student, item))
        return row[self._columns[heading]] if row else ""

    def _row(self, student: str, item: str) -> list[str]:
        if (key := self._key(student, item)) not in self._rows:
            self._rows[key] = row = [""] * len(self._sheet.header)
            self._sheet.rows.append(row)
            self._sheet.lines.append(max(self._sheet.lines[-1:], default=1) + 1)
            self._put(
                row, student_id=as_text(student), item=item, assignment=self.assignment, format=str(FORMAT)
            )
        return self._rows[key]

    def _put(self, row: list[str], **cells: str) -> None:
        for heading, cell in cells.items():
            self._is_changed |= row[self._columns[heading]] != cell
            row[self._columns[heading]] = cell


def _entries(sheet: Sheet) -> Iterator[tuple[str, str, Mark]]:
    for line, row in zip(sheet.lines, sheet.rows, strict=True):
        who, item, mark = entry_in(sheet, line, row)
        if (mark.points is not None or mark.comment) and heading_key(who) != "studentid":
            yield who, item, mark


def _challenge(points: float | None) -> str:
    return "" if points is None else f"another mark came after this {number_text(points)}"


def _recheck(points: float | None) -> str:
    return f"changed since it got {number_text(points)} points"


def _gist(answer: str) -> str:
    """What survives any spreadsheet's encodings and line ends."""
    return re.sub(r"[^A-Za-z0-9]", "", unicodedata.normalize("NFC", answer))
