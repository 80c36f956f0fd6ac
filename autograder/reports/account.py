"""What a run did to whom. Everybody is named, however many they are."""

from collections.abc import Iterator

from autograder.grading.results import ClassResults, StudentMark
from autograder.reports.views import STATUS_WORDS

_STOPPED = ("timeout", "out_of_memory", "crashed", "barred")


def account_of(results: ClassResults, previous: ClassResults | None) -> list[str]:
    students = results.students
    lists = {
        "Late penalties": [
            f"{s.label} lost {_points(s.penalty)} for {s.days_late:g} day{'s' * (s.days_late != 1)}"
            for s in students
            if s.penalty
        ],
        "Scored 0": [s.label for s in students if s.score == 0 and s.status != "missing"],
        "Given 0 for missing work": [s.label for s in students if s.score == 0 and s.status == "missing"],
        "Missing, with an extension that may still be running": [
            s.label for s in students if s.has_time_left
        ],
        "Excused": [s.label for s in students if s.is_excused],
        "Full credit for all who handed in": results.full_credit,
        "Earned nothing for an exercise": [
            f"{s.label}: {name} {STATUS_WORDS[mark.status]}"
            for s in students
            for name, mark in s.exercises.items()
            if mark.status in _STOPPED and name not in (*s.overrides, *results.full_credit)
        ],
        "Adjusted by hand": [f"{s.label} {s.adjustment:+g}" for s in students if s.adjustment],
        "Above the maximum": [s.label for s in students if (s.score or 0) > results.max_score + 1e-6],
    }
    lines = [f"{heading}: {'; '.join(entries)}." for heading, entries in lists.items() if entries]
    is_comparable = previous and previous.assignment == results.assignment
    return lines + (list(_changes(results, previous)) if previous and is_comparable else [])


def _changes(results: ClassResults, previous: ClassResults) -> Iterator[str]:
    if abs(results.max_score - previous.max_score) > 1e-6:
        yield f"Scores are now out of {_points(results.max_score)}, and were out of {_points(previous.max_score)}."
    before, now = ({s.student_id: s for s in run.students} for run in (previous, results))
    changed = [
        f"{(now.get(who) or before[who]).label} from {old} to {new}"
        for who in sorted(before | now)
        if (old := _grade(before.get(who))) != (new := _grade(now.get(who)))
    ]
    yield (
        f"Changed since the last run: {'; '.join(changed)}."
        if changed
        else "No grade has changed since the last run."
    )


def _grade(student: StudentMark | None) -> str:
    if student is None or student.status == "missing":
        return "missing" if student is None or student.score is None else "missing (0)"
    return "needs review" if student.score is None else _points(student.score)


def _points(points: float) -> str:
    return f"{round(points, 2):g}"
