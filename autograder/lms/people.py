"""Who is in the class, from a list of ids or from an LMS's own export."""

import re
import unicodedata
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from autograder.errors import UserError
from autograder.lms.sheets import Sheet, heading_key, id_key, read_sheet, readings_of
from autograder.lms.times import parse_time

_IDS = (
    *(
        "student_id",
        "ID",
        "Identifier",
        "Username",
        "SIS Login ID",
        "SIS User ID",
        "OrgDefinedId",
        "ID number",
    ),
    *("canvas_user_id", "User ID", "Login", "login_id", "NetID", "lms_user_id", "Email address", "Email"),
)
_NAMES = ("Student", "Full name", "Name", "Student name")
_TIMES = ("submitted_at", "Last modified (submission)")
_GROUPS = ("Group", "group_name", "Team", "Gruppe", "Groupe", "Grupo", "Groep")
_STATUS = ("Status", "Statut", "Estado", "Stato")
_NOT_STUDENTS = ("pointspossible", "studenttest", "teststudent", "total")


@dataclass(frozen=True)
class Person:
    """`ids` has an entry for each of the sheet's columns of ids. `row` is the person's place in its rows.

    `status` and `cells`, the whole row, are those of a Moodle worksheet.
    """

    ids: list[str]
    name: str = ""
    group: str = ""
    submitted: datetime | None = None
    row: int = 0
    status: str = ""
    cells: tuple[str, ...] = ()

    @property
    def is_draft(self) -> bool:
        """In every language, Moodle explains a draft in brackets: "Draft (not submitted)"."""
        return bool(re.search(r"[(（]|^(draft|reopened)", self._remarks[0], re.IGNORECASE))

    @property
    def extension(self) -> str:
        """Its date, which is the only one in a status, as it is written there."""
        dated = [remark for remark in self._remarks[1:] if re.search(r"(?<!\d)20\d\d(?!\d)", remark)]
        return re.sub(r"^\D*:|^Extension granted until", "", dated[-1]).strip() if dated else ""

    @property
    def _remarks(self) -> list[str]:
        return re.split(r"\s[-–—]\s|\n", self.status)


def read_class_sheet(path: Path) -> Sheet:
    ids = {heading_key(heading) for heading in _IDS}
    if sheet := read_sheet(path, lambda headings: bool(headings & ids)):
        return sheet
    rows = [[cell for cell in row if cell.strip()] for row in next(iter(readings_of(path)), [])]
    rows = [row for row in rows if row]
    if (
        len(rows) > 1
        and len(rows[0]) > 5
        and all(re.fullmatch(r"\D+\d+", row[0].strip()) for row in rows[1:])
    ):
        first = heading_key(rows[0][0])  # A Moodle worksheet in another language.
        if sheet := read_sheet(path, lambda headings: first in headings):
            return sheet
    if rows and all(len(row) == 1 for row in rows):
        rows = rows[1:] if heading_key(rows[0][0]) in ("student", "students") else rows
        return Sheet(path, ["student_id"], rows, list(range(1, len(rows) + 1)))
    raise UserError(f"{path} has no column of ids. Head one `student_id`, or give the LMS's own export.")


def people_in(sheet: Sheet) -> list[Person]:
    columns = [column for heading in _IDS if (column := sheet.column(heading)) is not None]
    participants = participant_column(sheet)
    columns = sorted(set(columns), key=columns.index) or [0]
    if participants is not None:  # In a worksheet of another language, the addresses are known by their look.
        columns += [
            column
            for column in range(len(sheet.header))
            if column not in columns
            and all(re.fullmatch(r"[^@\s]+@[^@\s]+", row[column]) for row in sheet.rows)
        ]

    def cell(row: list[str], *headings: str) -> str:
        return "" if (column := sheet.column(*headings)) is None else row[column].strip()

    people = []
    for place, row in enumerate(sheet.rows):
        ids = [re.sub(r"^\D+(?=\d+$)", "", row[participants].strip())] if participants is not None else []
        ids += [whole(unicodedata.normalize("NFC", row[column]).strip().lstrip("#'")) for column in columns]
        name = cell(row, *_NAMES) or f"{cell(row, 'First name')} {cell(row, 'Last name')}".strip()
        if heading_key("".join(ids)) and not {heading_key(name), heading_key(row[0])} & set(_NOT_STUDENTS):
            stamp = cell(row, *_TIMES)
            if stamp and sheet.column("submitted_at") is not None and not parse_time(stamp):
                where = f"{sheet.path}, row {sheet.lines[place]}"
                raise UserError(
                    f"{where}: write the time {stamp!r} as 2027-03-01 23:59, so that it is clear."
                )
            person = Person(ids, name, cell(row, *_GROUPS), parse_time(stamp), place)
            if participants is not None:
                # In any language the name comes second, unless marking is blind.
                is_named = len(row) > 5 and sheet.column("Identifier") is None and sheet.column(*_STATUS) != 1
                name = name or (row[1].strip() if is_named else "")
                person = replace(person, name=name, status=cell(row, *_STATUS), cells=tuple(row))
            people.append(person)
    if not people:
        raise UserError(f"{sheet.path} lists no students.")
    return people


def participant_column(sheet: Sheet) -> int | None:
    """Moodle's column of a word and a number. In another language it is known by its place and its cells."""
    is_alike = len(sheet.header) > 5 and all(re.fullmatch(r"\D+\d+", row[0].strip()) for row in sheet.rows)
    is_other = sheet.column("student_id", "Username", "SIS Login ID", "Section") is not None
    return 0 if is_alike and not is_other else sheet.column("Identifier")


def whole(cell: str) -> str:
    """An id as it was, before a spreadsheet made a decimal of it."""
    return id_key(cell) if re.fullmatch(r"\d+[.,]00?|\d{1,3}([,. ]\d{3})+", cell.strip()) else cell
