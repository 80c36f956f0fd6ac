"""The sheets beside marks.csv: each marker's own, and those that the marking page saves."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import UserError
from autograder.grading.journal import digest
from autograder.lms.sheets import Sheet, id_key, number_text, read_sheet
from autograder.marks.entries import Mark, Students, entry_in
from autograder.marks.sheet import FORMAT
from autograder.policy.course_file import assignment_id

MAIN = "marks.csv"
_OF_THE_PAGE = "marker", "browser", "marked_at", "replaces"
_SHEETS = re.compile(r"marks.+\.(csv|tsv|xlsx|xls|ods)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Given:
    """One person's mark, for the `student` and the `item` as they stand in the sheet.

    The page says in which `browser` it was given and when, and has the `token` of each mark that it `replaces`.
    """

    student: str
    item: str
    mark: Mark
    marker: str
    browser: str = ""
    marked_at: str = ""
    replaces: tuple[str, ...] = ()

    @property
    def token(self) -> str:
        return "t" + digest([self.marker, number_text(self.mark.points), self.mark.comment])[:8]

    @property
    def words(self) -> str:
        return f"{self.marker} gave {number_text(self.mark.points)}"


def sheets_beside(out: Path) -> list[Path]:
    return sorted(path for path in out.glob("*") if _SHEETS.fullmatch(path.name) and path.is_file())


def read_returns(out: Path, assignment: str) -> list[Given]:
    """An empty row counts only from the page, where it takes an earlier mark back."""
    found = []
    for path in sheets_beside(out):
        sheet = read_return(path, assignment)
        for line, row in zip(sheet.lines, sheet.rows, strict=True):
            marker, browser, when, replaces = (sheet.cell(row, heading).strip() for heading in _OF_THE_PAGE)
            who, item, mark = entry_in(sheet, line, row)
            if mark.points is not None or mark.comment or browser:
                marker = marker or path.stem[len("marks") :].strip("-_ .") or path.name
                found.append(Given(who, item, mark, marker, browser, when, tuple(replaces.split())))
    return found


def digests_of(
    main: Mapping[str, Mapping[str, Mark]], returned: Sequence[Given], students: Students
) -> dict[str, str]:
    """For each student, something that changes whenever their points do, in any of the sheets."""
    marks = [Given(who, item, mark, MAIN) for who, own in main.items() for item, mark in own.items()]
    said: dict[str, set[str]] = {}
    for given in (*marks, *returned):
        if (who := students.find(given.student)) and (given.mark.points is not None or given.browser):
            said.setdefault(who, set()).add(
                f"{given.item.strip().casefold()} {given.words} {given.marked_at}"
            )
    return {who: digest(sorted(lines))[:12] for who, lines in said.items()}


def read_return(path: Path, assignment: str) -> Sheet:
    sheet = read_sheet(path, lambda headings: {"studentid", "item", "points"} <= headings)
    if sheet is None:
        raise UserError(
            f"{path} needs a row with the headings student_id, item and points. If it is no sheet of marks, give it "
            "a name that does not begin with `marks`."
        )
    rows = [row for row in sheet.rows if re.search(r"\w", row[sheet.column("item") or 0])]
    for heading, wanted in (("format", str(FORMAT)), ("assignment", assignment)):
        column = sheet.column(heading)
        values = {row[column].strip() for row in rows} - {""} if column is not None else set()
        if other := [value for value in sorted(values) if id_key(assignment_id(value)) != id_key(wanted)]:
            raise UserError(
                f"{path} has marks of {heading} {other[0]}, not {wanted}. Move it out of this folder."
            )
    return sheet
