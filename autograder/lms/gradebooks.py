"""Filling one column of the instructor's own gradebook export, ready to be uploaded again."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.errors import UserError
from autograder.grading.results import ClassResults, StudentMark
from autograder.intake.submissions import Class
from autograder.lms.roster import Index, Person, participant_column, people_in, read_class_sheet, whole
from autograder.lms.sheets import Sheet, csv_text, heading_key, number_in, number_text
from autograder.lms.uploads import Uploads

_CANVAS_ASSIGNMENT = re.compile(r"(.*) \((\d+)\)", re.DOTALL)
_SUFFIX = re.compile(r" Points Grade.*| \[Total Pts.*")
_OWN_COMMENT = re.compile(r"Points: .*?\.\s+The feedback file has the details\.", re.DOTALL)
_EXEMPT = ("ex", "exempt", "excused")
_EXCUSED = (*_EXEMPT, "n/a")  # Canvas also says N/A of a grade that it merely hides.
_EMPTY = ("", "-", "needs grading", "in progress")


@dataclass(frozen=True)
class Gradebook:
    """`column` takes the grades. `most` is what the LMS says that they are out of, if it says."""

    sheet: Sheet
    people: list[Person]
    column: int
    most: float | None

    @property
    def key(self) -> str:
        """What stays of the column's heading when its title or its points change."""
        heading = self.sheet.header[self.column]
        return (_title_and_id(heading) or [_SUFFIX.sub("", heading)])[-1]

    @property
    def is_canvas(self) -> bool:
        return self.sheet.column("ID") is not None and self.sheet.column("Section") is not None


def read_gradebook(path: Path, column: str | None, assignment: str, title: str) -> Gradebook:
    """Without a `column`, the one that bears the assignment's number or title, if only one does."""
    sheet = read_class_sheet(path)
    people = people_in(sheet)
    place = _named(sheet, column) if column else _guessed(sheet, assignment, title)
    limits = [row[place] for row in sheet.rows if "pointspossible" in map(heading_key, row)]
    limits += re.findall(
        r"(?:MaxPoints|Total Pts): ?([\d.,]+)", sheet.header[place]
    )  # Brightspace, Blackboard.
    # In a Moodle worksheet of any language, the maximum follows the grade.
    maximum = sheet.column("Maximum Grade") or (place + 1 if participant_column(sheet) is not None else None)
    if maximum is not None and maximum < len(sheet.header):
        limits += [sheet.rows[person.row][maximum] for person in people]
    if sheet.column("Scale") is not None:
        raise UserError(
            f"{path} grades on a scale of words. Set the assignment to points, and export it again."
        )
    return Gradebook(sheet, people, place, next(filter(None, map(number_in, limits)), None))


def _named(sheet: Sheet, column: str) -> int:
    found = [i for i, heading in enumerate(sheet.header) if heading == column.strip()] or [
        i
        for i, heading in enumerate(sheet.header)
        if heading_key(column)
        in map(heading_key, (heading, *_title_and_id(heading), _SUFFIX.sub("", heading)))
    ]
    if len(found) != 1:
        problem = "several columns" if found else "no column"
        raise UserError(
            f"{sheet.path} has {problem} called {column!r}. Its columns: {'; '.join(sheet.header)}."
        )
    return found[0]


def _title_and_id(heading: str) -> tuple[str, ...]:
    return m.groups() if (m := _CANVAS_ASSIGNMENT.fullmatch(heading)) else ()


def _guessed(sheet: Sheet, assignment: str, title: str) -> int:
    if (grade := sheet.column("Grade")) is not None:
        return grade
    titles = {i: parts[0] for i, heading in enumerate(sheet.header) if (parts := _title_and_id(heading))}
    by_title = [i for i, text in titles.items() if heading_key(title) in heading_key(text)]
    if assignment.isdecimal():
        number = int(assignment)
        work = rf"^\W*0*{number}\b|\b(assignment|homework|hw|a|ps|lab|exercise)\W*0*{number}(?!\d)"
    else:  # A name, whose parts may be set apart in any way. It is not found in a longer one, as hw1 is in hw10.
        work = r"(?<![^\W_])" + r"[\W_]*".join(re.findall(r"[^\W\d_]+|\d+", assignment)) + r"(?![^\W_])"
        by_title = by_title if title != assignment else []
    by_number = [i for i, text in titles.items() if re.search(work, text, re.IGNORECASE)]
    if len(found := [i for i in by_title if i in by_number] or [*by_title, *by_number]) == 1:
        return found[0]
    choices = "; ".join(sheet.header[i] for i in titles) or "; ".join(sheet.header)
    raise UserError(
        f"Say with --column which column of {sheet.path} takes the grades: {choices}. To say it once, put "
        f'column = "..." under [assignments.{assignment}] in the course file.'
    )


def excused_in(book: Gradebook) -> list[Person]:
    return [p for p in book.people if book.sheet.rows[p.row][book.column].strip().casefold() in _EXEMPT]


def with_excused(found: Class, book: Gradebook | None, previous: ClassResults | None) -> Class:
    """Without a gradebook, those whom the last one excused still are."""
    if book:
        everyone = [*found.submissions, *found.missing]
        index, rows = Index(book.people, [s.student_id for s in everyone]), {p.row for p in excused_in(book)}
        people = {
            s.student_id: index.find([s.student_id, *s.aliases], s.name, found.layout) for s in everyone
        }
        excused = {who for who, person in people.items() if person and person.row in rows}
    else:
        excused = (
            {s.student_id for s in previous.students if s.excused_by == "gradebook"} if previous else set()
        )
    return replace(
        found,
        submissions=[replace(s, is_excused=s.student_id in excused) for s in found.submissions],
        missing=[replace(s, is_excused=s.student_id in excused) for s in found.missing],
    )


def factor_of(book: Gradebook, results: ClassResults) -> float:
    """From a score to the column's grade."""
    with_written = sum(results.max_points.values()) + sum(results.question_points.values())
    if not book.most or any(abs(book.most - most) <= 1e-6 for most in (results.max_score, with_written)):
        return 1
    return book.most / results.max_score


def rows_of(book: Gradebook, results: ClassResults) -> dict[str, int]:
    """The place among the sheet's rows of each student who has one."""
    index = Index(book.people, [student.student_id for student in results.students])
    found = {
        s.student_id: index.find([s.student_id, *s.aliases], s.name, results.layout) for s in results.students
    }
    return {who: person.row for who, person in found.items() if person}


def recall(uploads: Uploads, upload: Gradebook, results: ClassResults) -> None:
    """Take note of an upload that was written, from these results, by a release that kept no record of it."""
    places, factor = rows_of(upload, results), factor_of(upload, results)
    for student in results.students:
        if student.score is not None and not student.unmarked and student.student_id in places:
            grade = round(student.score * factor, 2)
            if number_in(upload.sheet.rows[places[student.student_id]][upload.column]) == grade:
                uploads.note(upload.key, student.student_id, grade)


def filled(
    book: Gradebook,
    results: ClassResults,
    overwrite: bool = False,
    uploads: Uploads | None = None,
    places: Mapping[str, int] | None = None,
) -> tuple[str, list[str]]:
    """The file to upload, and what to tell the instructor. A grade that is there stays, unless `uploads` has it."""
    sheet, uploads, factor = book.sheet, uploads or Uploads(), factor_of(book, results)
    places = rows_of(book, results) if places is None else places
    rows, comments = [list(row) for row in sheet.rows], sheet.column("Feedback comments")
    if (ids := sheet.column("ID")) is not None:
        for row in rows:
            row[ids] = whole(row[ids])
    count, left = 0, {key: list[str]() for key in _REASONS}
    for student in results.students:
        if (who := student.student_id) not in places:
            left["absent"] += [student.label] if student.status != "missing" else []
            continue
        row = rows[places[who]]
        there = row[book.column].strip()
        is_ours = uploads.is_ours(book.key, who, number_in(there))
        is_free = there.casefold() in _EMPTY or is_ours or overwrite
        if there.casefold() in _EXCUSED:
            left["excused"] += [student.label] if student.status != "missing" else []
        elif student.is_excused and is_free and book.is_canvas:
            row[book.column] = "EX"
            left["marked_excused"].append(student.label)
        elif student.is_excused:
            left["to_excuse"].append(student.label)
        elif student.score is None or student.unmarked:
            left["waiting"] += [student.label] if student.status != "missing" else []
            left["outdated"] += [f"{student.label} has {there}"] if is_ours else []
        elif number_in(there) != (grade := round(student.score * factor, 2)) and not is_free:
            left["kept"].append(f"{student.label} has {there}, not {grade:g}")
        else:
            if number_in(there) != grade:
                uploads.note(book.key, who, grade)
                left["updated"] += [f"{student.label} from {there} to {grade:g}"] if is_ours else []
            row[book.column], count = number_text(grade), count + 1
            left["above"] += [student.label] if book.most and grade > book.most + 0.005 else []
            if comments is not None and student.status != "missing" and results.max_points:
                row[comments] = _commented(row[comments], _comment(student, results))
    notes = [
        f"{count} grades are filled in under “{sheet.header[book.column]}”.",
        *_about_scale(book, results),
    ]
    notes += [f"{_REASONS[key]}: {'; '.join(labels)}." for key, labels in left.items() if labels]
    return csv_text([sheet.header, *rows]), notes


def _about_scale(book: Gradebook, results: ClassResults) -> Iterator[str]:
    if factor_of(book, results) != 1:
        yield f"They are scaled from {results.max_score:g} points to the column's {book.most:g}."
    elif not book.most:
        yield f"The file does not say what the column is out of, so they are out of {results.max_score:g}."
    elif book.most > results.max_score + 1e-6:
        yield f"They lack the {book.most - results.max_score:g} points for written answers, as none is marked."


_REASONS = {
    "waiting": "Left as they were, until a person has marked them",
    "outdated": "Left with a grade of an earlier upload, which no longer holds",
    "excused": "Left as they were, being excused",
    "marked_excused": "Entered as excused",
    "to_excuse": "Left as they were, for you to excuse in the LMS",
    "updated": "Brought up to date, as the grade there was from an earlier upload",
    "kept": "Left with a grade that was entered in the LMS (--overwrite replaces it)",
    "absent": "Graded, and not in the gradebook",
    "above": "Above the column's maximum, which Moodle refuses",
}


def _commented(there: str, comment: str) -> str:
    """The comment of an earlier upload is replaced, and a person's words stay."""
    return _OWN_COMMENT.sub(lambda _: comment, there) if there.strip() else comment


def _comment(student: StudentMark, results: ClassResults) -> str:
    most = results.max_points | results.question_points | {"coding": sum(results.max_points.values())}
    parts = [f"{name} {number_text(points)}/{most[name]:g}" for name, points in student.parts.items()]
    parts += [f"late penalty {number_text(student.penalty)}"] if student.penalty else []
    parts += [f"by hand {student.adjustment:+g}"] if student.adjustment else []
    return f"Points: {', '.join(parts) or 0}. The feedback file has the details."
