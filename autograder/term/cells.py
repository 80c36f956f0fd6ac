"""What one assignment is to one student: a score, missing, excused, or still to be settled."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from autograder.grading.results import StudentMark
from autograder.intake.submissions import Submission
from autograder.marks.entries import EXTRA, TOTAL
from autograder.policy.course_file import Course
from autograder.policy.deadlines import days_late, has_time_left
from autograder.policy.lateness import LatePolicy
from autograder.term.folders import Folder


class State(StrEnum):
    graded = "graded"
    missing = "missing"
    excused = "excused"
    pending = "pending"


@dataclass(frozen=True)
class Cell:
    """Pending and excused work has no `score`. `late_days` of the budget were spent on it, and `note` says more."""

    state: State
    score: float | None = None
    note: str = ""
    late_days: int = 0
    is_dropped: bool = False
    folder: Folder | None = None
    student: StudentMark | None = None


def pending(why: str) -> Cell:
    return Cell(State.pending, note=why)


def cell_of(folder: Folder, student: StudentMark, course: Course, extra_days: float) -> Cell:
    """Before any late days are spent."""
    return replace(_as_graded(folder, student, course, extra_days), folder=folder, student=student)


def without_work(assignment: str, course: Course, extra_days: float, ids: list[str]) -> Cell:
    waited_for = Submission("", [], aliases=ids, extra_days=extra_days)
    if has_time_left(waited_for, course, course.terms(assignment)):
        return pending("An extension is still running.")
    return Cell(State.missing, 0)


def _as_graded(folder: Folder, student: StudentMark, course: Course, extra_days: float) -> Cell:
    if student.student_id in folder.edited:
        return pending(f"Marks were typed in {folder.path} after its last run. Grade it again.")
    if student.status == "missing":
        if student.has_time_left:
            return pending(
                "An extension was still running when it was graded. Grade it again once that is over."
            )
        if student.submitted:
            return pending("The worksheet has a time of submission, and no file was graded.")
        if student.overrides or student.written:
            return pending("Nothing was handed in, and yet it is marked in part.")
        return without_work(folder.assignment, course, extra_days, [student.student_id, *student.aliases])
    if student.score is None:
        return pending(f"It needs review. {student.reason}")
    if student.unmarked:
        return pending(f"Still to be marked: {', '.join(student.unmarked)}.")
    if folder.lacks_written and course.terms(folder.assignment).habits.hold_upload:
        return pending("The written answers are not marked.")
    return Cell(State.graded, student.score)


def with_lateness_settled(cell: Cell, course: Course, extra_days: float, budget: int) -> Cell:
    """Give back the penalty for days that an accommodation covers, and then for as few late days as help most."""
    student, folder, late = cell.student, cell.folder, course.late or LatePolicy()
    if cell.state != State.graded or not (student and folder) or TOTAL in student.overrides:
        return cell
    if student.days_late is None and course.late:
        return replace(cell, note="Marked as late, with no time given, and so not penalised.")
    days, earned, most = student.days_late or 0, sum(student.parts.values()), folder.results.max_score
    owed = _days_after_accommodation(student, folder, course, extra_days)
    if not student.penalty or (owed == days and not budget):
        return cell
    if abs(late.penalty(days, earned, most) - student.penalty) > 0.006:
        return _doubted(cell, f"{folder.path} was graded under another late policy. Grade it again.")
    spent = min(range(budget + 1), key=lambda n: round(late.penalty(max(0, owed - n), earned, most), 6))
    penalty, extra = late.penalty(max(0, owed - spent), earned, most), student.overrides.get(EXTRA, 0)
    if (back := round(student.penalty - penalty, 6)) < 0.006:
        return cell
    if extra > 0:
        return _doubted(
            cell,
            f"Its `{EXTRA}` may have waived the late penalty already. If so, give `days_late` 0 in its place. If it is "
            f"a bonus, give the score as `{TOTAL}`.",
        )
    causes = ["an accommodation"] * (owed < days) + [f"{spent} late day{'s' * (spent != 1)}"] * (spent > 0)
    note = f"{back:g} of a late penalty of {student.penalty:g} is given back, for {' and '.join(causes)}."
    return replace(cell, score=round(max(0.0, earned - penalty + extra), 6), late_days=spent, note=note)


def _doubted(cell: Cell, why: str) -> Cell:
    return replace(cell, state=State.pending, score=None, note=why)


def _days_after_accommodation(
    student: StudentMark, folder: Folder, course: Course, extra_days: float
) -> float:
    """The folder may have been graded before it was granted. Days that were not counted from the clock stand."""
    days, terms = student.days_late or 0, course.terms(folder.assignment)
    if not (extra_days and student.submitted and terms.due):
        return days
    work = Submission(
        student.student_id, [], submitted=datetime.fromisoformat(student.submitted), aliases=student.aliases
    )
    if days_late(work, course, terms) != days:
        return days
    return days_late(replace(work, extra_days=extra_days), course, terms) or 0
