"""Tables, however a spreadsheet saved them, and CSV in which text stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from autograder.errors import UserError
from autograder.files import decode

_MAX_TITLE_ROWS = 20
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

csv.field_size_limit(10_000_000)


@dataclass(frozen=True)
class Sheet:
    """Every row is as long as the header. `lines` has each row's number in the spreadsheet."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]

    def column(self, *headings: str) -> int | None:
        """The first of these headings that the sheet has, in any case and spacing."""
        present = [heading_key(heading) for heading in self.header]
        return next((present.index(key) for key in map(heading_key, headings) if key in present), None)

    def cell(self, row: Sequence[str], heading: str) -> str:
        """Empty if there is no such column."""
        return "" if (column := self.column(heading)) is None else row[column]


@lru_cache(maxsize=1024)
def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def id_key(text: str) -> str:
    """What is left of an id after a spreadsheet has dropped its zeros or made a decimal of it."""
    key = unicodedata.normalize("NFC", text).strip().lstrip("'#").casefold()
    if number := re.fullmatch(r"(\d+|\d{1,3}(?:[,. \xa0\u202f']\d{3})+)(?:[.,]0{1,2})?", key):
        return re.sub(r"\D", "", number[1]).lstrip("0") or "0"
    return key


def number_in(cell: str) -> float | None:
    """With a decimal point or a decimal comma."""
    text = cell.strip().lstrip("'").replace(",", ".")
    return float(text) if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", text) else None


def number_text(number: float | None) -> str:
    return "" if number is None else f"{round(number, 4) + 0:.10g}"


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula, and a terminal would obey control codes."""
    cell = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda m: repr(m[0])[1:-1], cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith("\t") else cell


def csv_text(rows: Iterable[Sequence[str]], quoting: Any = csv.QUOTE_MINIMAL) -> str:
    table = io.StringIO()
    csv.writer(table, lineterminator="\n", quoting=quoting).writerows(rows)
    return table.getvalue()


def read_sheet(path: Path, is_header: Callable[[set[str]], bool]) -> Sheet | None:
    """The table under the first row whose `heading_key`s satisfy `is_header`, if there is such a row."""
    for rows in readings_of(path):
        for start, header in enumerate(rows[:_MAX_TITLE_ROWS]):
            if is_header({heading_key(cell) for cell in header}):
                return _sheet(path, rows, start)
    return None


def readings_of(path: Path) -> list[list[list[str]]]:
    """A workbook's sheets, or a text's rows for each separator, the likeliest first."""
    if not path.is_file():
        raise UserError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    if (content := path.read_bytes()).startswith(_WORKBOOKS):
        return _workbook(path, content)
    text = decode(content)[0].replace("\ufeff", "").replace("\0", "").rstrip("\x1a")
    try:
        readings = [
            list(csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=False))
            for delimiter in ",;\t|"
        ]
    except csv.Error as error:
        raise UserError(f"{path} is not a table: {error}.") from error
    return sorted(
        readings, key=lambda rows: -max(map(len, rows[:1] if len(rows) < 3 else rows[:3]), default=0)
    )


def _workbook(path: Path, content: bytes) -> list[list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        tables = [book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names]
    except CalamineError as error:
        raise UserError(f"{path} cannot be read as a spreadsheet ({error}). Save it as CSV.") from error
    return [
        [[f"{c:.15g}" if isinstance(c, float) else str(c) for c in row] for row in table] for table in tables
    ]


def _sheet(path: Path, rows: list[list[str]], start: int) -> Sheet:
    header = [cell.strip() for cell in rows[start]]
    body = [
        (line, row) for line, row in enumerate(rows, start=1) if line > start + 1 and "".join(row).strip()
    ]
    body = [(line, row) for line, row in body if row != rows[start]]
    width = max(len(header), *(len(row) for _, row in body), 0)
    padded = [[*row, *[""] * (width - len(row))] for row in [header, *(row for _, row in body)]]
    kept = [i for i in range(width) if any(row[i].strip() for row in padded)]
    header, *table = [[row[i] for i in kept] for row in padded]
    return Sheet(path, header, table, [line for line, _ in body])
