"""`course check`: what the public checks found in a saved file, in words."""

from pathlib import Path

from autograder.intake.documents import read_document
from autograder.reports.text import verdict_text
from course.catalog import using
from course.student.file_checks import check_file
from course.student.last_checks import LastCheck, record
from course.student.own_checks import of_file
from course.student.progress import progress
from course.student.questions import written_report
from course.student.syllabus import syllabus_of


def report_on(
    path: Path,
    time_limit: float,
    assignment: str | None = None,
    course_file: Path | None = None,
    with_rubrics: bool = False,
) -> tuple[str, bool]:
    """The report, and whether every graded exercise passes."""
    own, file = of_file(path, assignment, course_file), str(path.resolve())
    with using(own):
        chosen, verdicts = check_file(path, time_limit, own.listing.id if own else assignment)
        record({verdict.exercise: LastCheck(verdict.passed, file) for verdict in verdicts})
        explanations = list(progress().explanations(file))
        written = written_report(chosen, path, with_rubrics)
        syllabus = syllabus_of(chosen.id, [exercise.id for exercise in chosen.exercises])
    graded, parts = {exercise.id for exercise in chosen.graded}, []
    for verdict in verdicts:
        if verdict.exercise in graded:
            parts.append(verdict_text(verdict))
        elif verdict.status in ("not_started", "not_found"):
            parts.append(f"{verdict.exercise}: not graded")
        else:
            parts.append(verdict_text(verdict.with_note("This exercise is not graded.")))
    points, most = sum(v.points for v in verdicts), sum(v.max_points for v in verdicts)
    parts += [*written, *explanations]
    if assignment and (stray := syllabus.doubt_about([read_document(path)])):
        parts.append(f"{stray} Is it the right file, and is --assignment right?")
    parts += [f"Assignment {chosen.id}, {chosen.title}: {points:g} / {most:g}"]
    return "\n\n".join(parts), all(verdict.passed for verdict in verdicts if verdict.exercise in graded)
