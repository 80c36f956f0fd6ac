"""Joining a download to the work that a folder already has. What a student sends again is another attempt."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from autograder.budget import reading_budget
from autograder.errors import Unreadable, UserError
from autograder.grading.journal import Journal
from autograder.grading.received import Attempt, Received, Sender
from autograder.grading.results import ClassResults
from autograder.intake.answers import listed
from autograder.intake.documents import read_documents
from autograder.intake.strays import Syllabus
from autograder.intake.submissions import Class, Submission
from autograder.lms.layouts import brightspace_ids, canvas_file_number
from autograder.lms.names import is_same_person
from autograder.marks.entries import Students

_OUTDATED = (
    "This was graded before the points or the seed changed, and the folder has no copy of it. Grade the download "
    "that has it again."
)


@dataclass(frozen=True)
class Joined:
    """`senders` is what the folder should remember once the class is graded.

    The `displaced` students sent other work than an earlier release graded, of which there is no copy.
    """

    found: Class
    senders: list[Sender]
    displaced: list[str] = field(default_factory=list)


class Batch:
    """One run's download. `basis` says what is graded, and for how much."""

    def __init__(self, source: Path, out: Path, syllabus: Syllabus, basis: str) -> None:
        self.source, self._is_folder = str(source.resolve()), source.is_dir()
        self.received, self._journal, self.syllabus, self.basis = Received(out), Journal(out), syllabus, basis
        self._strays: set[str] = set()

    def join(self, found: Class, previous: ClassResults | None, has_roster: bool) -> Joined:
        """Without `previous` results, the batch is the whole class."""
        is_same_class = previous and previous.assignment == self.syllabus.assignment
        earlier = self.received.senders(previous) if previous and is_same_class else []
        layout = previous.layout if previous and earlier and found.layout == "plain" else found.layout
        found = _under_known_ids(found, earlier)
        now = {s.student_id: [(self._attempt(a, s), a) for a in _attempts_of(s)] for s in found.submissions}
        if earlier and len(self._strays) == len(now) > 1:
            raise UserError(f"Nothing was added to this folder. {next(iter(now.values()))[-1][0].doubt}")
        before = {sender.student_id: sender for sender in self._still_wanted(earlier, found, has_roster)}
        people = {s.student_id: s for s in (*found.missing, *found.submissions)}
        is_addition = any(sender.attempts and who not in now for who, sender in before.items())
        for who, sender in before.items():
            if sender.attempts or (is_addition and not has_roster):
                people[who] = _known_before(people.get(who), sender, has_roster, layout)
        submissions, missing, senders = [], [], []
        for who, person in sorted(people.items()):
            files = dict(now.get(who, []))
            attempts = self._merged(before[who].attempts if who in before else [], list(files))
            senders.append(
                Sender(
                    who, person.name, person.aliases, person.extension, person.has_unread_extension, attempts
                )
            )
            if attempts:
                submissions.append(self._submission(person, attempts, files))
            else:
                missing.append(person)
        lost = _displaced(before, {who: [attempt for attempt, _ in own] for who, own in now.items()})
        displaced = [people[who].label for who in lost]
        kept = [s for s in submissions if s.student_id not in now]
        warnings = [*found.warnings, *self._warnings(kept, now, displaced)]
        synthetic = found.synthetic or bool(previous and previous.synthetic and is_addition)
        joined = Class(submissions, found.ignored, synthetic, layout, missing, warnings)
        return Joined(joined, senders, displaced)

    def _warnings(self, kept: Sequence[Submission], now: Collection[str], displaced: list[str]) -> list[str]:
        warnings = []
        if displaced:
            warnings.append(
                f"This REPLACES work of which the folder has no copy, for: {listed(displaced)}. If you grade the "
                "earlier download again, and it has no times, it counts as their later attempt."
            )
        if kept:
            warnings.append(
                f"Kept from earlier runs, though not in this batch: {listed([s.label for s in kept])}. "
                "With --replace, a batch is the whole class."
            )
        if len(self._strays) > max(1, len(now) / 2):
            warnings.append(
                f"{len(self._strays)} of {len(now)} are OF ANOTHER ASSIGNMENT. Is --assignment right?"
            )
        return warnings

    def _attempt(self, files: Submission, owner: Submission) -> Attempt:
        content, doubt = "", owner.doubt
        try:
            with reading_budget():
                documents, others = read_documents(files.entries)
            content = self.received.keep(documents, others)
            if stray := self.syllabus.doubt_about(documents):
                self._strays.add(owner.student_id)
            doubt = doubt or stray
        except Unreadable as error:
            doubt = doubt or str(error)[:2000]
        except (ValueError, RecursionError, MemoryError) as error:
            doubt = doubt or f"The grader could not make sense of this work ({type(error).__name__})."
        return Attempt(
            self.source, content, files.submitted, files.flagged_late, files.feedback_name, owner.group, doubt
        )

    def _still_wanted(self, earlier: Sequence[Sender], found: Class, has_roster: bool) -> list[Sender]:
        """Without the files that were taken out of this very folder, or that turn out to be somebody else's."""
        present = {s.student_id for s in found.submissions}
        from_here = {s.student_id for s in earlier if any(a.source == self.source for a in s.attempts)}
        was_edited = self._is_folder and 2 * len(from_here & present) >= len(from_here)
        owners: dict[str, set[str]] = {}
        for submission in found.submissions:
            owners.setdefault(submission.feedback_name, set()).add(submission.student_id)

        def is_gone(who: str, attempt: Attempt) -> bool:
            was_removed = was_edited and attempt.source == self.source and who not in present
            is_refiled = attempt.feedback_name and who not in owners.get(attempt.feedback_name, {who})
            return was_removed or bool(is_refiled and (has_roster or not attempt.group))

        left = {s.student_id: [a for a in s.attempts if not is_gone(s.student_id, a)] for s in earlier}
        return [
            replace(s, attempts=left[s.student_id]) for s in earlier if left[s.student_id] or not s.attempts
        ]

    def _merged(self, earlier: Sequence[Attempt], now: Sequence[Attempt]) -> list[Attempt]:
        """One that is seen again keeps its place, so that grading an old batch again undoes no resubmission."""
        attempts, new = [], list(now)
        for old in earlier:
            if again := next((a for a in now if _is_again(old, a, now)), None):
                if again in new:
                    # A worksheet has only the time of the last attempt, whichever download it is given with.
                    is_later = again.submitted and any(
                        a.submitted == again.submitted for a in earlier if a != old
                    )
                    attempts.append(old if is_later else again)
                    new.remove(again)
            elif not any(_is_mended(old, attempt) for attempt in now):
                attempts.append(old)
        return attempts + new

    def _submission(
        self, person: Submission, attempts: list[Attempt], files: dict[Attempt, Submission]
    ) -> Submission:
        if len(attempts) == 1 and files:
            return replace(person, doubt=attempts[0].doubt, alternatives=[])
        if all(attempt.submitted for attempt in attempts):
            attempts = sorted(
                attempts, key=lambda attempt: attempt.submitted.timestamp() if attempt.submitted else 0
            )
        feedback_name = next((a.feedback_name for a in reversed(attempts) if a.feedback_name), "")
        alternatives = []
        for attempt in attempts:
            is_graded = bool(attempt.basis == self.basis and self._journal.read(person.student_id))
            alternatives.append(
                replace(
                    person,
                    entries=files[attempt].entries if attempt in files else [],
                    kept=None if attempt in files else self.received.path_of(attempt.content),
                    is_graded=is_graded,
                    submitted=attempt.submitted or (None if files else person.submitted),
                    flagged_late=attempt.flagged_late,
                    feedback_name=attempt.feedback_name or feedback_name,
                    group=attempt.group,
                    notes=[f"This is the work of the group {attempt.group}."] if attempt.group else [],
                    doubt=_OUTDATED if attempt.basis and not is_graded else attempt.doubt,
                    attempts=len(attempts),
                    alternatives=[],
                )
            )
        return replace(alternatives[-1], alternatives=alternatives if alternatives[1:] else [])


def _attempts_of(submission: Submission) -> list[Submission]:
    """The last is the submission itself, which may have a roster's time, and files under another id."""
    return [*submission.alternatives[:-1], submission]


def _is_again(old: Attempt, new: Attempt, batch: Sequence[Attempt]) -> bool:
    """The same cells, unless they were handed in once more at another time."""
    if (old.content, old.content or old.doubt) != (new.content, new.content or new.doubt):
        return False
    if _is_another_upload(old, new):
        return False
    if old.submitted and new.submitted and old.submitted != new.submitted:
        return old.source == new.source and len(batch) == 1
    return old.flagged_late == new.flagged_late or old.source == new.source


def _is_mended(old: Attempt, new: Attempt) -> bool:
    """Changed where it lay. Of work that has no copy, nothing tells whether it is the same."""
    place = old.source, old.submitted, old.flagged_late
    is_in_place = place == (new.source, new.submitted, new.flagged_late)
    return bool(old.basis) or (is_in_place and not _is_another_upload(old, new))


def _is_another_upload(old: Attempt, new: Attempt) -> bool:
    """Canvas gives no times, and calls every download submissions.zip."""
    before, now = canvas_file_number(old.feedback_name), canvas_file_number(new.feedback_name)
    return bool(before and now) and before != now


def _displaced(before: Mapping[str, Sender], now: Mapping[str, Sequence[Attempt]]) -> list[str]:
    """A batch that has most of those students may be the download that was graded, given again."""
    uncopied = {who: a for who, sender in before.items() for a in sender.attempts if a.basis}
    is_few = 2 * len(uncopied.keys() & now.keys()) < len(uncopied)

    def is_other(old: Attempt, new: Attempt) -> bool:
        if old.submitted and new.submitted:
            return old.submitted != new.submitted
        return is_few or _is_another_upload(old, new)

    return [who for who, old in uncopied.items() if who in now and all(is_other(old, a) for a in now[who])]


def numbered_as_before(found: Class, out: Path, previous: ClassResults | None) -> Class:
    """One student's Brightspace download does not show which of its two numbers is theirs. Earlier batches do."""
    if not previous or found.layout != "brightspace":
        return found
    earlier = [attempt for sender in Received(out).senders(previous) for attempt in sender.attempts]
    works: list[Attempt | Submission] = [*earlier, *found.submissions]
    ids = brightspace_ids(work.feedback_name for work in works)
    renumbered = [replace(s, student_id=ids.get(s.feedback_name, s.student_id)) for s in found.submissions]
    return replace(found, submissions=renumbered) if len(renumbered) == 1 else found


def _under_known_ids(found: Class, earlier: Sequence[Sender]) -> Class:
    """A file that came by mail may bear a login, where the download had the LMS's number."""
    ids = {sender.student_id: sender.aliases for sender in earlier}
    known, taken = Students(ids, ids), {s.student_id for s in (*found.submissions, *found.missing)}

    def renamed(submission: Submission) -> Submission:
        if found.layout == "moodle":
            return submission
        who = known.find(submission.student_id)
        who = who or next((alias for alias in submission.aliases if alias in ids), None)
        if who is None or who in taken or (found.layout != "plain" and submission.feedback_name):
            return submission
        taken.add(who)
        return replace(
            submission, student_id=who, aliases=[*dict.fromkeys([*submission.aliases, submission.student_id])]
        )

    return replace(
        found, submissions=[*map(renamed, found.submissions)], missing=[*map(renamed, found.missing)]
    )


def _known_before(person: Submission | None, sender: Sender, has_roster: bool, layout: str) -> Submission:
    """What this run does not say of a student is as it was."""
    before = Submission(
        sender.student_id,
        [],
        sender.name,
        aliases=sender.aliases,
        extension=sender.extension,
        has_unread_extension=sender.has_unread_extension,
    )
    if person is None:
        return before
    names = person.name, sender.name
    is_blind = not all(
        re.search(r"[\s\d]", name) for name in names
    )  # Blind marking calls everybody by one word.
    if layout == "moodle" and not is_blind and not is_same_person(*names):
        raise UserError(
            f"Participant {sender.student_id} was {sender.name} in this folder, and is now {person.name}. Are the "
            "download and the worksheet this assignment's? If so, --replace forgets the earlier batches."
        )
    if has_roster:
        return person
    return replace(
        person,
        name=sender.name or person.name,
        aliases=[*dict.fromkeys([*sender.aliases, *person.aliases])],
        extension=sender.extension,
        has_unread_extension=sender.has_unread_extension,
    )
