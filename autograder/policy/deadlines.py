"""When each student's work was due, and whether the course file's dates can be meant."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from autograder.errors import UserError
from autograder.intake.answers import listed
from autograder.intake.submissions import Class, Submission
from autograder.lms.lasting import lasting_ids
from autograder.lms.names import name_key
from autograder.lms.sheets import id_key
from autograder.policy.course_file import Course, Terms
from autograder.policy.lateness import LatePolicy

_FAR = timedelta(days=120)  # Longer than any term lets work be late, and shorter than a slip in the year.


def days_late(submission: Submission, course: Course, terms: Terms) -> float | None:
    """None if the work may be late, and there is no telling by how much."""
    if not submission.submitted or not terms.due:
        return None if submission.flagged_late else 0
    due = max([terms.due, *_extensions(submission, course, terms)])
    days = (course.late or LatePolicy()).days_late(_zoned(submission.submitted, course, terms), due)
    return None if days and submission.has_unread_extension else days


def accommodated(found: Class, course: Course) -> Class:
    """Give each student their standing extra days, and say which accommodations fit nobody."""
    everyone, days, strangers = [*found.submissions, *found.missing], dict[str, float](), []
    for who, own in course.accommodations.items():
        owners = _called(who, everyone, lambda s: lasting_ids(s.student_id, s.aliases, found.layout))
        if len(owners) > 1:
            raise UserError(
                f"The accommodation of {who} could be for {listed([s.label for s in owners])}. Use another id."
            )
        days |= {s.student_id: max(own.extra_days, days.get(s.student_id, 0)) for s in owners}
        strangers += [who] if own.extra_days and not owners else []
    hint = " A participant's number holds for one assignment only: use the e-mail address or the name."
    warning = f"Given an accommodation, and not in this class: {listed(strangers)}.{hint * (found.layout == 'moodle')}"
    return replace(
        found,
        submissions=[replace(s, extra_days=days.get(s.student_id, 0)) for s in found.submissions],
        missing=[replace(s, extra_days=days.get(s.student_id, 0)) for s in found.missing],
        warnings=found.warnings + [warning] * bool(strangers),
    )


def has_time_left(submission: Submission, course: Course, terms: Terms) -> bool:
    """Whether an extension or an accommodation is still running, or may be."""
    now = datetime.now(UTC)
    return submission.has_unread_extension or any(due > now for due in _extensions(submission, course, terms))


def named_by(setting: str, names: Collection[str], found: Class) -> dict[str, str]:
    """The id in this class of each of those that a setting of the assignment names, if they are in it."""
    owners = {}
    for who in names:
        fitting = _called(who, [*found.submissions, *found.missing], lambda s: [s.student_id, *s.aliases])
        if len(fitting) > 1:
            raise UserError(
                f"The {setting} of {who} could be for {listed([s.label for s in fitting])}. Use another of their ids."
            )
        if fitting:
            owners[who] = fitting[0].student_id
    return owners


def check_deadlines(found: Class, course: Course, terms: Terms, excepted: Collection[str] = ()) -> None:
    """Stop at dates that cannot be meant. A person has counted the days of the `excepted` students."""
    for who in terms.extensions:
        if len(owners := [s.label for s in (*found.submissions, *found.missing) if _is_for(who, s)]) > 1:
            raise UserError(
                f"The extension of {who} could be for {listed(owners)}. Use another of their ids."
            )
    timed = [s for s in _bound_by_due(found, course, terms) if s.student_id not in excepted]
    if not (course.late and terms.due and timed):
        return
    ruined = sum(course.late.penalty(days_late(s, course, terms) or 0, 1, 1) >= 1 for s in timed)
    first = min(_zoned(s.submitted, course, terms) for s in timed if s.submitted)
    if first - terms.due > _FAR or (ruined >= 3 and ruined > 0.8 * len(timed)):
        raise UserError(
            f"Nothing was graded: `due` is {terms.due:%Y-%m-%d %H:%M}, the first submission is of {first:%Y-%m-%d}, "
            f"and {ruined} of {len(timed)} would get 0 for lateness. Is its year or its month wrong? If not, "
            "grade once without [late], and give each of them a `days_late` row in marks.csv."
        )


def about_deadlines(found: Class, course: Course, terms: Terms) -> Iterator[str]:
    if course.late and not terms.due:
        yield "The course file has a late policy, and no `due` for this assignment. Nobody's days late are counted."
    untimed = [s.label for s in found.submissions if not s.submitted]
    if terms.due and untimed and found.layout != "canvas":
        yield (
            f"No time of submission can be read, so NO LATE PENALTY is given, for: {listed(untimed)}. Times may "
            "be in English words or like 2027-03-01 23:59. Give them in a `submitted_at` column of the roster."
        )
    if terms.due and (timed := _bound_by_due(found, course, terms)):
        if len(timed) > 1 and all(days_late(s, course, terms) for s in timed):
            yield f"EVERYBODY IS LATE. Is `due` right? It is {terms.due:%Y-%m-%d %H:%M}."
        if terms.due - max(_zoned(s.submitted, course, terms) for s in timed if s.submitted) > _FAR:
            yield f"`due` is {terms.due:%Y-%m-%d}, months after the last submission. Is its year right?"
    again = [s.label for s in found.submissions if s.attempts > 1 and days_late(s, course, terms)]
    if again and terms.habits.attempt == "latest" and not terms.attempts:
        yield f"Late with the last of several attempts, which is the one that was graded: {listed(again)}."
    if terms.due and (
        granted := [f"{s.label} ({s.extension:%Y-%m-%d})" for s in found.submissions if s.extension]
    ):
        yield f"The extensions in the worksheet count, for: {', '.join(granted)}."
    if unread := [s.label for s in found.submissions if s.has_unread_extension and s.submitted]:
        yield f"The worksheet seems to grant an extension, to a date that cannot be read, for: {listed(unread)}."
    if far := [who for who, when in terms.extensions.items() if terms.due and when - terms.due > _FAR]:
        yield f"Given an extension of more than {_FAR.days} days: {listed(far)}. Is its year right?"
    if course.late and 0 < (rate := course.late.percent_per_day) < 1:
        yield f"A day late costs {rate:g}%. For {100 * rate:g}%, write percent_per_day = {100 * rate:g}."
    everyone = [*found.submissions, *found.missing]
    if strangers := [who for who in terms.extensions if not any(_is_for(who, s) for s in everyone)]:
        yield f"Given an extension, and not in this class: {listed(strangers)}."
    if longer := [f"{s.label} {s.extra_days:g}" for s in found.submissions if s.extra_days and terms.due]:
        yield f"Extra days, by a standing accommodation (a `days_late` row counts as typed): {', '.join(longer)}."


def _bound_by_due(found: Class, course: Course, terms: Terms) -> list[Submission]:
    return [s for s in found.submissions if s.submitted and not _extensions(s, course, terms)]


def _extensions(submission: Submission, course: Course, terms: Terms) -> list[datetime]:
    own = [when for who, when in terms.extensions.items() if _is_for(who, submission)]
    own += [terms.due + timedelta(days=submission.extra_days)] if terms.due and submission.extra_days else []
    return own + ([_zoned(submission.extension, course, terms)] if submission.extension else [])


def _called(
    who: str, everyone: Sequence[Submission], ids_of: Callable[[Submission], list[str]]
) -> list[Submission]:
    """By an id, or else by the start of an address, or else by name."""
    return (
        [s for s in everyone if id_key(who) in map(id_key, ids_of(s))]
        or [s for s in everyone if id_key(who) in (id_key(text.partition("@")[0]) for text in ids_of(s))]
        or [s for s in everyone if s.name and name_key(s.name) == name_key(who)]
    )


def _is_for(who: str, submission: Submission) -> bool:
    return id_key(who) in map(id_key, (submission.student_id, *submission.aliases))


def _zoned(time: datetime, course: Course, terms: Terms) -> datetime:
    return time.replace(tzinfo=time.tzinfo or course.timezone or (terms.due.tzinfo if terms.due else UTC))
