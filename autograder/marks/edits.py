"""Rescuing what a regrade would replace: points typed into grades.csv, and grades of students who are gone."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from autograder.errors import UserError
from autograder.files import keep_copy
from autograder.grading.journal import Journal
from autograder.grading.results import NAME, QUESTION, ClassResults, StudentMark, grades_table, last_results
from autograder.intake.answers import listed
from autograder.intake.submissions import Submission
from autograder.lms.names import is_same_person
from autograder.lms.sheets import Sheet, csv_text, number_in, read_sheet
from autograder.marks.sheet import CODING, DAYS_LATE, EXTRA, TOTAL, Mark, MarkSheet, Students


def rescue(
    out: Path,
    results: ClassResults,
    sheet: MarkSheet,
    limits: Mapping[str, float],
    present: Collection[str],
    previous: ClassResults | None = None,
) -> list[str]:
    """Move a person's edits of grades.csv into the sheet, keep a copy of the file, and say what was done."""
    if not (path := out / "grades.csv").exists():
        return []
    previous = previous or last_results(out)
    content, notes = path.read_bytes(), []
    is_own = Journal(out).was_writing(content)
    if previous and previous.assignment != sheet.assignment:
        notes.append(f"This folder held the grades of assignment {previous.assignment}.")
    elif previous:
        if previous.seed_digest != results.seed_digest:
            notes.append(
                "This folder was last graded with ANOTHER COURSE FILE, so points and late penalties may have "
                "changed. If that was not meant, run again with --course."
            )
        _recall_maxima(previous, sheet, limits)
        if not is_own:
            notes += _adopt(path, previous, sheet, sheet.typed(limits))
        if gone := [s.label for s in previous.students if s.exercises and s.student_id not in present]:
            notes.append(f"Graded before, and not among these submissions: {listed(gone)}.")
    elif not is_own:
        notes.append("grades.csv was not written by the last run.")
    if notes:
        copy = keep_copy(out, path.name, content)
        notes.append(f"The previous grades.csv is kept as backups/{copy.name}.")
    return notes


def limits_of(results: ClassResults) -> dict[str, float]:
    """The most that each item of marks.csv can be."""
    sums = {CODING: sum(results.max_points.values()), TOTAL: results.max_score}
    return results.max_points | results.question_points | sums


def check_owners(
    previous: ClassResults | None, everyone: Sequence[Submission], marked: Collection[str]
) -> None:
    """In Moodle, one number is a group's without the worksheet, and a participant's with it."""
    if not previous or previous.layout != "moodle":
        return
    before = {s.student_id: s.name for s in previous.students if s.name}
    now = {s.student_id: s.name for s in everyone if s.name}
    if any(len(names) > 1 and len(set(names.values())) == 1 for names in (before, now)):
        return  # In blind marking, everybody has the same name.
    if who := next(
        (x for x in marked if x in before and x in now and not is_same_person(before[x], now[x])), None
    ):
        raise UserError(
            f"marks.csv has marks for {who}, which was {before[who]} in the last run, and is now {now[who]}. Give the "
            "same worksheet as then. Or put the right ids into marks.csv, and move results.json and grades.csv away."
        )


def _recall_maxima(previous: ClassResults, sheet: MarkSheet, graded: Collection[str]) -> None:
    """A mark without `max_points` that counted in the last run is out of what that run was."""
    marks, limits = sheet.typed(graded), limits_of(previous)
    for student in previous.students:
        for item, points in (student.overrides | student.written).items():
            mark = marks.get(student.student_id, {}).get(item)
            if mark and mark.out_of is None and mark.points == points and item in limits:
                sheet.note_maximum(student.student_id, item, limits[item])


def _adopt(
    path: Path, previous: ClassResults, sheet: MarkSheet, marks: dict[str, dict[str, Mark]]
) -> list[str]:
    table = read_sheet(path, lambda headings: {"studentid", "score"} <= headings)
    if table is None:
        return ["grades.csv was changed, and has lost its headings."]
    header, *rows = grades_table(previous)
    if header[-1] == NAME and table.column(NAME) is None:  # An earlier release wrote no names.
        header, *rows = (row[:-1] for row in (header, *rows))
    if [table.header, *table.rows] == [header, *rows] or path.read_bytes() == csv_text(
        [header, *rows]
    ).encode():
        return []
    before = {
        s.student_id: (s, dict(zip(header, row, strict=True)))
        for s, row in zip(previous.students, rows, strict=True)
    }
    students, adopted = Students(before), []
    for line, row in zip(table.lines, table.rows, strict=True):
        if (who := students.find(row[table.column("student_id") or 0])) is None:
            continue
        student, old = before[who]
        new = _numbers(table, row, line, [h for h in header if h != NAME or h in previous.max_points])
        if abs(new.get("max_score", previous.max_score) - previous.max_score) > 0.006:
            raise UserError(
                f"grades.csv is out of {new['max_score']:g} points, and the last run was out of "
                f"{previous.max_score:g}. Was an older copy saved over it? Put your changes in marks.csv, and "
                "move grades.csv away."
            )
        for item, points in _changes(previous, student, old, new):
            used, most = (student.overrides | student.written).get(item), limits_of(previous).get(item)
            if (mark := marks.get(who, {}).get(item)) and mark.worth(most).points not in (None, used, points):
                raise UserError(
                    f"{mark.place} and grades.csv, row {line}, give {who} different points for {item}."
                )
            sheet.enter(who, item, points, most, f"grades.csv, row {line}")
            adopted.append(f"{student.label} ({item})")
    moved = f" These points are now in marks.csv, and count: {listed(adopted)}." if adopted else ""
    return [f"grades.csv was changed by hand.{moved}"]


def _numbers(table: Sheet, row: list[str], line: int, header: list[str]) -> dict[str, float]:
    cells = {h: row[column].strip() for h in header[2:] if (column := table.column(h)) is not None}
    if words := [cell for cell in cells.values() if cell and number_in(cell) is None]:
        raise UserError(
            f"grades.csv, row {line}: {words[0]!r} is not a number. Notes go in marks.csv, as comments."
        )
    return {heading: number for heading, cell in cells.items() if (number := number_in(cell)) is not None}


def _changes(
    results: ClassResults, student: StudentMark, old: dict[str, str], new: dict[str, float]
) -> Iterator[tuple[str, float]]:
    changed = {
        h: value for h, value in new.items() if (was := number_in(old[h])) is None or abs(value - was) > 0.006
    }
    parts = {h: value for h, value in changed.items() if h in results.max_points or h.startswith(QUESTION)}
    yield from ((heading.removeprefix(QUESTION), value) for heading, value in parts.items())
    if DAYS_LATE in changed:
        yield DAYS_LATE, changed[DAYS_LATE]
    gain = sum(value - (number_in(old[heading]) or 0) for heading, value in parts.items())
    extra = student.overrides.get(EXTRA, 0)
    # Where it can be, an edit of the score is kept in a form that later marks for written answers can join.
    if "score" not in changed or (
        student.score is not None and abs(changed["score"] - student.score - gain) <= 0.006
    ):
        if "penalty" in changed:
            yield EXTRA, extra + student.penalty - changed["penalty"]
    elif not (results.counts_written or student.days_late or student.overrides.keys() - {CODING}) and (
        student.score is None or changed["score"] <= results.max_score
    ):
        yield CODING, changed["score"]
    elif student.score is None or TOTAL in student.overrides:
        yield TOTAL, changed["score"]
    else:
        yield EXTRA, extra + changed["score"] - student.score - gain
