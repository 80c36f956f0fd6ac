"""What an instructor should hear about a run, because it may make a grade other than they expect."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from autograder.grading.results import StudentMark
from autograder.intake.answers import listed
from autograder.intake.submissions import Class
from autograder.lms.names import is_same_person
from autograder.marks.sheet import CODING, DAYS_LATE, EXTRA, TOTAL
from autograder.policy.deadlines import about_deadlines

__all__ = ["about_deadlines", "about_marks", "about_owners"]


def about_owners(found: Class) -> Iterator[str]:
    """Canvas files a group's work under the group's name and one member's id."""
    alone = [
        s for s in found.submissions if found.layout == "canvas" and s.filed_as and s.name and not s.group
    ]
    if teams := [f"{s.filed_as} ({s.student_id})" for s in alone if not is_same_person(s.filed_as, s.name)]:
        yield (
            f"Filed under another name than the student's, as a group's work is, and CREDITED TO ONE STUDENT: "
            f"{', '.join(teams)}. For groups, give Canvas's export of the group set as the --roster."
        )


def about_marks(
    students: Sequence[StudentMark], lacking: Mapping[str, list[str]], full_credit: Collection[str] = ()
) -> Iterator[str]:
    """A mark given by hand outlives a new submission, so it is named each time that it differs."""
    replaced = []
    for student in students:
        coding = sum(mark.points for mark in student.exercises.values())
        for item, points in student.overrides.items():
            own = student.exercises[item].points if item in student.exercises else coding
            own += sum(student.written.values()) if item == TOTAL else 0
            if student.exercises and item != EXTRA and abs(points - own) > 1e-6:
                replaced.append(f"{student.label} ({item}: {points:g} for {round(own, 2):g})")
    if replaced:
        yield f"Points given by hand stand in place of those that the work earns: {', '.join(replaced)}."
    if both := [
        s.label for s in students if CODING in s.overrides and s.overrides.keys() & s.exercises.keys()
    ]:
        yield f"Points for single exercises DO NOT COUNT beside a `{CODING}` row, for: {', '.join(both)}."
    summed = [s.label for s in students if s.overrides.keys() & {CODING, TOTAL}]
    if full_credit and summed:
        yield f"Full credit is NOT ADDED to a `{CODING}` or `{TOTAL}` row, so look over those of: {', '.join(summed)}."
    if lost := [s.label for s in students if s.status == "missing" and s.submitted and not s.is_excused]:
        yield (
            f"The worksheet or the roster has a time of submission, and NO FILE was given, for: {', '.join(lost)}. "
            f"Grade their files into this folder, or give them a `{TOTAL}` row."
        )
    if begun := [s.label for s in students if s.status == "missing" and (s.overrides or s.written)]:
        yield f"Marked in part, with nothing handed in, and so without a score. Give `{CODING}` to: {', '.join(begun)}."
    if both := [s.label for s in students if s.penalty and s.overrides.get(EXTRA, 0) > 0]:
        yield (
            f"Both a late penalty and an `{EXTRA}`: {', '.join(both)}. A penalty changes with the points and the "
            f"deadline, so to waive it for good, give `{DAYS_LATE}` 0 in place of the `{EXTRA}`."
        )
    for student in students:
        for item in student.recheck:
            yield f"The answer of {student.label} to `{item}` has changed since it was marked."
    if any(student.recheck for student in students):
        yield (
            "The mark of a changed answer stands, unless the answer is now blank. In marks.csv, give other points, "
            "or empty the `recheck` cell to confirm these."
        )
    for package, who in lacking.items():
        yield f"Points were lost for importing `{package}`, which is not installed here, by: {listed(who)}."
