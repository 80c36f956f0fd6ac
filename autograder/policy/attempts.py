"""Which of a student's attempts counts."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from autograder.errors import UserError
from autograder.intake.answers import listed
from autograder.intake.submissions import Class, Submission
from autograder.policy.course_file import Course, Terms
from autograder.policy.deadlines import days_late, named_by
from autograder.policy.lateness import LatePolicy

Scorer = Callable[
    [Sequence[Submission]], list[float | None]
]  # Their coding points, or None if they need review.

_WORDS = {
    "latest": "the latest",
    "first": "the first",
    "on_time": "the latest that was on time, or else the first",
    "best": "the one whose code earns most, after any late penalty",
}


def with_chosen_attempts(found: Class, course: Course, terms: Terms, most: float, score: Scorer) -> Class:
    """`score` is asked only if the best attempt counts, and then once for the whole class."""
    owners = named_by("attempt", terms.attempts, found)
    picked = {owners[who]: number for who, number in terms.attempts.items() if who in owners}
    options = {s.student_id: _attempts(s) for s in found.submissions}
    contest = [a for who, own in options.items() if own[1:] and who not in picked for a in own]
    scores: dict[str, list[float | None]] = {}
    if terms.habits.attempt == "best" and contest:
        for attempt, points in zip(contest, score(contest), strict=True):
            scores.setdefault(attempt.student_id, []).append(points)
    chosen, told = [], []
    for submission in found.submissions:
        who, attempts = submission.student_id, options[submission.student_id]
        if picked.get(who, 0) > len(attempts):
            raise UserError(
                f"The course file chooses attempt {picked[who]} of {submission.label}, who has {len(attempts)}."
            )
        if not attempts[1:]:
            chosen.append(submission)
            continue
        number = picked.get(who) or 1 + _place(attempts, scores.get(who, []), course, terms, most)
        attempt, why = (
            attempts[number - 1],
            "your instructor's choice" if who in picked else _WORDS[terms.habits.attempt],
        )
        when = f", of {attempt.submitted}" if attempt.submitted else ""
        chosen.append(
            replace(
                attempt,
                notes=[f"Attempt {number} of {len(attempts)}{when}, was graded: {why}.", *attempt.notes],
            )
        )
        unread = ", and one of them could not be graded" if None in scores.get(who, []) else ""
        told.append(f"{submission.label} {number} of {len(attempts)}{unread}")
    warnings = [f'The attempt that counts (attempt = "{terms.habits.attempt}"): {"; ".join(told)}.'] * bool(
        told
    )
    if strangers := [who for who in terms.attempts if who not in owners]:
        warnings.append(f"Given an attempt in the course file, and not in this class: {listed(strangers)}.")
    return replace(found, submissions=chosen, warnings=[*found.warnings, *warnings])


def _attempts(submission: Submission) -> list[Submission]:
    """Each with all that is known of the student."""
    return [
        replace(
            submission,
            entries=own.entries,
            kept=own.kept,
            is_graded=own.is_graded,
            submitted=own.submitted,
            flagged_late=own.flagged_late,
            feedback_name=own.feedback_name,
            doubt=own.doubt,
            notes=own.notes,
            alternatives=[],
        )
        for own in submission.alternatives
    ] or [submission]


def _place(
    attempts: Sequence[Submission], scores: Sequence[float | None], course: Course, terms: Terms, most: float
) -> int:
    places, days = range(len(attempts)), [days_late(attempt, course, terms) for attempt in attempts]
    match terms.habits.attempt:
        case "first":
            return 0
        case "on_time":
            return max((place for place in places if days[place] == 0), default=0)
        case "best":
            late = course.late or LatePolicy()
            left = [
                -1 if x is None else x - late.penalty(d or 0, x, most)
                for x, d in zip(scores, days, strict=True)
            ]
            return max(places, key=lambda place: (round(left[place], 6), days[place] == 0, place))
    return places[-1]
