"""Reading one assignment's folder of grades, and noticing what was typed there since it was last graded."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from autograder.errors import UserError
from autograder.grading.results import QUESTION, ClassResults, StudentMark, grades_table, last_results
from autograder.lms.gradebooks import excused_in, read_gradebook, rows_of
from autograder.lms.people import whole
from autograder.lms.sheets import Sheet, heading_key, number_in, read_sheet
from autograder.marks.dealing import code_of
from autograder.marks.edits import limits_of
from autograder.marks.entries import DAYS_LATE, Students
from autograder.marks.returns import digests_of, read_returns
from autograder.marks.sheet import MarkSheet
from autograder.policy.course_file import assignment_id

_GRADES = re.compile(r"grades\.(csv|tsv|xlsx|xls|ods)", re.IGNORECASE)
_EXCUSED = "ex", "excused"
_SUMS = "total", "sum", "average", "mean", "median"  # Rows at the foot of a sheet.


@dataclass(frozen=True)
class Folder:
    """`edited` are the students whose marks were changed after the last run. The gradebook `excused` those others."""

    path: Path
    results: ClassResults
    edited: set[str] = field(default_factory=set)
    excused: set[str] = field(default_factory=set)

    @property
    def assignment(self) -> str:
        return self.results.assignment

    @property
    def lacks_written(self) -> bool:
        """Whether the scores are for code alone, though there are answers to mark."""
        return (
            bool(self.results.question_points)
            and not self.results.counts_written
            and self.results.unread != 0
        )


def read_folder(path: Path) -> Folder:
    if not path.is_dir():
        raise UserError(f"{path} is not a folder." if path.exists() else f"{path} does not exist.")
    if results := last_results(path):
        return Folder(
            path,
            results,
            {*_edited_grades(path, results), *_new_marks(path, results)},
            _excused(path, results),
        )
    if sheets := sorted(file for file in path.iterdir() if _GRADES.fullmatch(file.name)):
        if sheets[1:]:
            raise UserError(
                f"{path} has both {sheets[0].name} and {sheets[1].name}. Keep the one that counts."
            )
        return _from_elsewhere(path, _grades(sheets[0]))
    inner = sorted(str(file.parent) for file in path.glob("*/results.json"))
    hint = (
        f"Name the folders in it: {' '.join(inner)}" if inner else "Give the --out folder of `course grade`."
    )
    raise UserError(f"{path} has neither results.json nor grades.csv. {hint}")


def _grades(file: Path) -> Sheet:
    sheet = read_sheet(file, lambda headings: {"studentid", "score"} <= headings)
    if sheet is None:
        raise UserError(f"{file} needs a row with the headings student_id, score and max_score.")
    return sheet


def _edited_grades(path: Path, results: ClassResults) -> Iterator[str]:
    if not (path / "grades.csv").exists():
        return
    sheet, (header, *rows) = _grades(path / "grades.csv"), grades_table(results)
    written = {student.student_id: row for student, row in zip(results.students, rows, strict=True)}
    students = Students(written)
    for row in sheet.rows:
        if who := students.find(sheet.cell(row, "student_id")):
            for heading, cell in zip(header[2:], written[who][2:], strict=True):
                typed, was = number_in(sheet.cell(row, heading)), number_in(cell)
                if typed is not None and (was is None or abs(typed - was) > 0.006):
                    yield who


def _new_marks(path: Path, results: ClassResults) -> Iterator[str]:
    ids = {s.student_id: [*s.aliases, code_of(results, s.student_id)] for s in results.students}
    sheet, limits = MarkSheet(path, results.assignment, ids), limits_of(results)
    typed = sheet.typed(limits)
    digests = digests_of(typed, read_returns(path, results.assignment), sheet.students)
    for student in results.students:
        if student.marks_digest is not None:
            yield from [student.student_id] * (student.marks_digest != digests.get(student.student_id, ""))
            continue
        used = student.overrides | student.written | {DAYS_LATE: student.days_late}  # By an earlier release.
        for item, mark in typed.get(student.student_id, {}).items():
            points, counted = mark.worth(limits.get(item)).points, used.get(item)
            is_other = points is not None and (counted is None or abs(points - counted) > 0.006)
            yield from [student.student_id] * (is_other and item not in student.recheck)


def _excused(path: Path, results: ClassResults) -> set[str]:
    """An earlier release noted them only in its upload, if that has a column which can be told."""
    excused = {student.student_id for student in results.students if student.excused_by == "gradebook"}
    if results.unread is None:
        with suppress(UserError):
            book = read_gradebook(path / "upload.csv", None, results.assignment, title_of(results))
            rows = {person.row for person in excused_in(book)}
            excused |= {who for who, row in rows_of(book, results).items() if row in rows}
    return excused


def title_of(results: ClassResults) -> str:
    return results.title.partition(": ")[2] or results.assignment


def _from_elsewhere(path: Path, sheet: Sheet) -> Folder:
    """An exam, say. The folder's name is the assignment's, and an empty score waits to be given."""
    students, maximum = dict[str, StudentMark](), None
    for line, row in zip(sheet.lines, sheet.rows, strict=True):
        if heading_key(sheet.cell(row, "student_id")) in _SUMS or not heading_key("".join(row)):
            continue
        place, most = f"{sheet.path}, row {line}", sheet.cell(row, "max_score").strip()
        student = _student_in(sheet, row, place)
        if students.setdefault(student.student_id, student) is not student:
            raise UserError(f"{place}: {student.student_id} has a row already.")
        maximum = maximum or number_in(most)
        if most and (number_in(most) != maximum or (maximum or 0) <= 0):
            raise UserError(f"{place}: max_score must be one number above 0 for everybody, not {most!r}.")
    if not maximum:
        raise UserError(f"{sheet.path} needs a max_score beside the scores: what they are out of.")
    name, excused = assignment_id(path.resolve().name), {who for who, s in students.items() if s.is_excused}
    return Folder(
        path, ClassResults(name, name, False, "", maximum, {}, {}, [], [*students.values()]), excused=excused
    )


def _student_in(sheet: Sheet, row: list[str], place: str) -> StudentMark:
    who, score, status, name = (sheet.cell(row, h).strip() for h in ("student_id", "score", "status", "name"))
    points, words = number_in(score), {score.casefold(), status.casefold()}
    if not who:
        raise UserError(f"{place} has no student_id.")
    if score and (points is None or points < 0) and score.casefold() not in (*_EXCUSED, "missing"):
        raise UserError(
            f"{place}: the score must be a number, 0 or more, or EX, missing or empty, not {score!r}."
        )
    student = StudentMark(whole(who.lstrip("'")), "graded", points, name=name)
    if words.intersection(_EXCUSED):
        return replace(student, excused_by="gradebook")
    if points is None and "missing" in words:
        return replace(student, status="missing")
    if points is None or heading_key(status) == "needsreview":
        reason = "It has no score." if points is None else "Its status says so."
        return replace(student, status="needs_review", score=None, reason=reason)
    # A copy of the grader's own sheet has a score for work that is marked in part.
    questions = [h for h in sheet.header if h.startswith(QUESTION) and status.casefold() == "graded"]
    unmarked = [h.removeprefix(QUESTION) for h in questions if not sheet.cell(row, h).strip()]
    return replace(student, unmarked=unmarked)
