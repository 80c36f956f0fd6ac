"""Which submission is whose. Where a download and a roster disagree, the work is nobody's, and needs review."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from autograder.errors import UserError
from autograder.intake.submissions import Class, Submission
from autograder.lms.names import canvas_key, is_same_person, moodle_key, moodle_keys, name_key
from autograder.lms.people import Person, participant_column, people_in, read_class_sheet, whole
from autograder.lms.sheets import id_key
from autograder.lms.times import parse_time

__all__ = ["Index", "Person", "participant_column", "people_in", "read_class_sheet", "whole", "with_roster"]

_MAILBOX, _NAME, _GROUP = -1, -2, -3  # Beside the numbers of the columns of ids.


class Index:
    """Finds the person that a submission is from. `seen` are the class's ids, which tell what kind they are."""

    def __init__(self, people: Sequence[Person], seen: Iterable[str]) -> None:
        self._known: dict[tuple[int, str], list[Person]] = {}
        for person in people:
            keys = [(column, id_key(text)) for column, text in enumerate(person.ids) if text]
            keys += [(_MAILBOX, id_key(text.partition("@")[0])) for text in person.ids if "@" in text]
            keys += [(_NAME, name_key(person.name)), *((_GROUP, key) for key in moodle_keys(person.group))]
            for key in dict.fromkeys(keys):
                if key[1] and all(other.ids != person.ids for other in self._known.get(key, [])):
                    self._known.setdefault(key, []).append(person)
        self._has_names = any(person.name for person in people)
        own = {id_key(text) for text in seen}
        columns = [*range(len(people[0].ids)), _MAILBOX]
        self.columns = sorted(columns, key=lambda column: -sum((column, key) in self._known for key in own))

    def find(self, ids: Sequence[str], name: str, layout: str) -> Person | None:
        """Whoever has the most of these ids. One student's number may be another's in another column."""
        if layout == "brightspace" and name and self._has_names:  # Its downloads hold no id that it exports.
            if len(named := self._known.get((_NAME, name_key(name)), [])) == 1:
                return named[0]
            ids = ids[1:]
        scores, people = Counter[int](), {}
        for rank, column in enumerate(self.columns):
            for text in ids:
                for person in self._known.get((column, id_key(text)), []):
                    scores[person.row] += 1000 - 2 * rank + (text in person.ids)
                    people[person.row] = person
        best = scores.most_common(2)
        return people[best[0][0]] if best and (len(best) == 1 or best[0][1] > best[1][1]) else None

    def members(self, group: str) -> list[Person]:
        """Of every group that Moodle would file under this name."""
        return self._known.get((_GROUP, moodle_key(group)), [])


def with_roster(found: Class, people: list[Person]) -> Class:
    """Give names and times to the submissions, a team's work to each member, and list who sent nothing."""
    people = _with_groups(people, found) if found.layout == "moodle" else people
    matcher, present, strangers = _Matcher(found, people), dict[int, Submission](), []
    for submission in found.submissions:
        for owner, own in matcher.owners(submission):
            if owner is None:
                strangers.append(own)
            else:
                present[owner.row] = _merged(present[owner.row], own) if owner.row in present else own
    if not present:
        raise UserError(
            "No submission is from anyone on the roster. "
            + (
                strangers[0].doubt
                or f"The submissions have ids such as {strangers[0].student_id}, and the roster such as "
                f"{people[0].ids[0]}."
            )
        )
    ignored = []
    for name in found.ignored:  # Somebody who sent the wrong kind of file is not absent.
        stem = name.rpartition(".")[0]
        if (person := matcher.index.find([stem], "", "plain")) and person.row not in present:
            doubt = f"There is no .ipynb or .py file in it, only {name}."
            present[person.row] = _known_as(Submission(stem, [], doubt=doubt), person)
        else:
            ignored.append(name)
    submissions = sorted([*present.values(), *strangers], key=lambda submission: submission.student_id)
    taken, missing = {s.student_id for s in submissions}, {}
    seen = {tuple(person.ids) for person in people if person.row in present}
    absent = [
        person for person in people if tuple(person.ids) not in seen
    ]  # One in two sections has two rows.
    for person in absent:
        student_id = matcher.id_of(person)
        student_id += " (on the roster)" if student_id in taken else ""
        missing[student_id] = _known_as(Submission(student_id, []), person)
    there = [(person, present[person.row]) for person in people if person.row in present]
    return replace(
        found,
        submissions=submissions,
        ignored=ignored,
        missing=list(missing.values()),
        warnings=list(dict.fromkeys([*found.warnings, *_warnings(there, absent, strangers, found.layout)])),
    )


def _with_groups(people: list[Person], found: Class) -> list[Person]:
    """In a worksheet of any language, the groups are in the column that has the names of the download's folders."""
    if any(person.group for person in people) or len(people[0].cells) < 3:
        return people
    names = {moodle_key(submission.filed_as) for submission in found.submissions}
    columns = zip(*(person.cells for person in people), strict=True)
    counts = [len(names & {key for cell in column for key in moodle_keys(cell)}) for column in columns]
    best = counts.index(max(counts))  # The first two hold the participants' numbers and names.
    return people if best < 2 else [replace(person, group=person.cells[best].strip()) for person in people]


class _Matcher:
    def __init__(self, found: Class, people: Sequence[Person]) -> None:
        self.layout, self.people = found.layout, people
        self.index = Index(people, [submission.student_id for submission in found.submissions])
        self._folders = Counter(moodle_key(s.filed_as) for s in found.submissions if not s.aliases)
        self._has_groups = any(person.group for person in people)

    def id_of(self, person: Person) -> str:
        return person.ids[max(self.index.columns[0], 0)] or max(person.ids)

    def owners(self, submission: Submission) -> Sequence[tuple[Person | None, Submission]]:
        person = self.index.find([submission.student_id, *submission.aliases], submission.name, self.layout)
        if self.layout == "moodle" and submission.filed_as and not submission.aliases:
            return self._in_moodle(submission, person)
        if person is None:
            return [(None, submission)]
        submission, group = _known_as(submission, person), person.group
        if self.layout != "canvas" or not group or canvas_key(group) != canvas_key(submission.filed_as):
            return [(person, submission)]
        ids = {member.row: self.id_of(member) for member in self.people if member.group == group}
        ids[person.row] = submission.student_id
        return [(m, _for_member(submission, m, ids[m.row])) for m in self.people if m.row in ids]

    def _in_moodle(
        self, work: Submission, person: Person | None
    ) -> Sequence[tuple[Person | None, Submission]]:
        """A folder's number is a participant's or a group's, and only its name tells which."""
        name, number = work.filed_as, work.student_id
        if team := self.index.members(name):
            # A file that the instructor added bears a participant's number, though it is the group's too.
            added = [entry for entry in work.entries if "_assignsubmission_" not in entry.name]
            others = self.owners(Submission(number, added)) if added else []
            work = replace(work, entries=[entry for entry in work.entries if entry not in added], doubt="")
            if len({member.group for member in team}) > 1 or self._folders[moodle_key(name)] > 1:
                doubt = (
                    f"Moodle files several groups under the name “{name}”, so nothing says whose work is whose. "
                    "Rename the groups, and download again."
                )
                work = replace(work, entries=[], feedback_name="", doubt=doubt)
            return [*((member, _for_member(work, member, member.ids[0])) for member in team), *others]
        if person and self._is_own(name, person):
            return [(person, _known_as(work, person))]
        if person and not work.doubt:
            doubt = (
                f"The folder “{name}” has the number {number}, which the roster gives to "
                f"{person.name or 'a participant'}, and no group is called so. "
                "Is the roster this assignment's own worksheet?"
            )
            work = replace(work, student_id=f"{name} ({number})", doubt=doubt)
        return [(None, work)]

    def _is_own(self, name: str, person: Person) -> bool:
        is_blind = bool(person.cells) and moodle_key(person.cells[0]).rstrip("0123456789 ") == moodle_key(
            name
        )
        return is_blind or (is_same_person(name, person.name) if person.name else not self._has_groups)


def _warnings(
    there: Sequence[tuple[Person, Submission]],
    absent: Sequence[Person],
    strangers: Sequence[Submission],
    layout: str,
) -> Iterator[str]:
    if unknown := [submission.label for submission in strangers if not submission.doubt]:
        hint = " Its names must each fit one person." if layout == "brightspace" else ""
        yield f"Not found on the roster, and graded all the same: {', '.join(unknown)}.{hint}"
    if drafts := [own.label for p, own in there if p.is_draft]:
        yield f"Graded, though the worksheet has it as a DRAFT that was not submitted: {', '.join(drafts)}."
    short = {person.group for person in absent} - {""}
    if layout == "canvas" and (alone := [own.label for p, own in there if p.group in short]):
        yield f"Filed as one student's work, and so not credited to the rest of their group: {', '.join(alone)}."


def _known_as(submission: Submission, person: Person) -> Submission:
    extension = parse_time(person.extension)
    return replace(
        submission,
        name=person.name or submission.name,
        submitted=person.submitted or submission.submitted,
        aliases=list(dict.fromkeys(filter(None, [*submission.aliases, *person.ids]))),
        extension=extension or submission.extension,
        has_unread_extension=submission.has_unread_extension or bool(person.extension and not extension),
    )


def _merged(first: Submission, second: Submission) -> Submission:
    """One student's files under two of their ids. The id from the LMS's download is kept."""
    main, other = (second, first) if second.feedback_name and not first.feedback_name else (first, second)
    return replace(main, entries=[*main.entries, *other.entries], doubt=main.doubt and other.doubt)


def _for_member(submission: Submission, member: Person, student_id: str) -> Submission:
    """The name of the feedback stays the group's, which is how the LMS wants it back."""
    if student_id != submission.student_id:
        submission = replace(submission, student_id=student_id, aliases=[], name="")
    notes = [*submission.notes, f"This is the work of the group {member.group}."]
    return replace(_known_as(submission, member), group=member.group, notes=notes)
