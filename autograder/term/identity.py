"""One person for each student, across lists that call them by other ids, or by a name alone.

Two entries of one list are never the same person, unless the course file says so. Whoever may be somebody else
is left apart, and told who.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from autograder.errors import UserError
from autograder.lms.names import is_same_person, label_of, name_key
from autograder.lms.sheets import id_key
from autograder.policy.course_file import assignment_id


@dataclass(frozen=True, eq=False)
class Entry:
    """One student of list number `source`, which is a folder of that `assignment`, or else a roster.

    `local_ids` are all that they are called there, and `ids` those that last, the main one first.
    """

    source: int
    assignment: str
    local_ids: Sequence[str]
    ids: Sequence[str]
    name: str = ""
    place: int = 0

    @property
    def handle(self) -> str:
        """How the course file can name this very entry."""
        return f"{self.assignment}:{self.local_ids[0]}" if self.assignment else self.local_ids[0]


@dataclass(eq=False)
class Identity:
    """`maybe` are the others who may be the same person. Nothing but a name joins those who are `by_name`."""

    entries: list[Entry]
    maybe: list["Identity"] = field(default_factory=list)
    by_name: bool = False
    student_id: str = ""

    @property
    def sources(self) -> set[int]:
        return {entry.source for entry in self.entries}

    @property
    def ids(self) -> list[str]:
        """Those of the folders come before a roster's."""
        entries = sorted(self.entries, key=lambda entry: (not entry.assignment, entry.source))
        return list(dict.fromkeys(text for entry in entries for text in entry.ids))

    @property
    def name(self) -> str:
        """A download's names are run together, so one with a space is better."""
        names = [entry.name for entry in sorted(self.entries, key=lambda entry: entry.source) if entry.name]
        return max(names, key=lambda name: " " in name, default="")

    @property
    def label(self) -> str:
        return label_of(self.student_id, self.name)


class Register:
    def __init__(self, entries: Sequence[Entry], same: Sequence[Sequence[str]] = ()) -> None:
        self._entries, self._of = entries, {entry: Identity([entry]) for entry in entries}
        for names in same:
            self._join_named(names)
        self._join_by(lambda entry: entry.ids[:1], str)
        self._join_by(lambda entry: entry.ids[:1], id_key)
        self._join_by(lambda entry: entry.ids, id_key, check_names=True)
        mailboxes = Counter(_mailbox(key) for key in {id_key(x) for e in entries for x in e.ids if "@" in x})
        self._join_by(lambda e: [x for x in e.ids if mailboxes[_mailbox(x)] == 1], _mailbox, check_names=True)
        self._join_by_name()
        self._name_everybody()
        self._doubt()

    @cached_property
    def people(self) -> list[Identity]:
        return list(dict.fromkeys(self._of.values()))

    def find(self, who: str, setting: str, assignment: str = "") -> Identity | None:
        """By an id, by a name, or as in 03:101. A setting of one `assignment` may use its numbers as they are."""
        found = {self._of[entry] for entry in self._named(f"{assignment}:{who}") or self._named(who)}
        if len(found) > 1:
            handles = ", ".join(sorted(f'"{person.entries[0].handle}"' for person in found))
            raise UserError(
                f"In the course file's `{setting}`, {who} could be any of {handles}. Use one of those."
            )
        return found.pop() if found else None

    def _named(self, who: str) -> list[Entry]:
        assignment, _, local = who.partition(":")
        tests: list[Callable[[Entry], bool]] = [
            lambda e: (
                bool(e.assignment) and e.assignment == assignment_id(assignment) and local in e.local_ids
            ),
            lambda e: who in e.ids[:1],
            lambda e: id_key(who) in map(id_key, e.ids),
            lambda e: id_key(who) in map(_mailbox, e.ids),
            lambda e: bool(e.name) and name_key(e.name) == name_key(who),
        ]
        return next((found for test in tests if (found := list(filter(test, self._entries)))), [])

    def _join_named(self, names: Sequence[str]) -> None:
        """An id that no folder has yet is passed over, as the file is written for the whole term."""
        entries = []
        for who in names:
            if _has_twins(found := self._named(who)):
                handles = ", ".join(f'"{entry.handle}"' for entry in found)
                raise UserError(
                    f"In the course file's `same_student`, {who} could be any of {handles}. Use those."
                )
            entries += found
        for entry in entries[1:]:
            self._merge(self._of[entries[0]], self._of[entry])

    def _join_by(
        self,
        ids_of: Callable[[Entry], Iterable[str]],
        key_of: Callable[[str], str],
        check_names: bool = False,
    ) -> None:
        """One student's number may be another's in another column, so a number needs names that agree."""
        holders: dict[str, dict[Entry, None]] = {}
        for entry in self._entries:
            for text in ids_of(entry):
                holders.setdefault(key_of(text), {})[entry] = None
        for key, (first, *others) in holders.items():
            if _has_twins([first, *others]):
                continue
            for entry in others:
                one, other = self._of[first], self._of[entry]
                is_at_odds = check_names and key.isdecimal() and _names_differ(one, other)
                if not (one.sources & other.sources or is_at_odds):
                    self._merge(one, other)

    def _join_by_name(self) -> None:
        """Only for those without a lasting id, and only if nobody else anywhere has the name."""
        bearers: dict[str, dict[Identity, None]] = {}
        for entry in self._entries:
            for key in {name_key(text) for text in (entry.name, *entry.ids) if not text.isdecimal()} - {""}:
                bearers.setdefault(key, {})[self._of[entry]] = None
        for namesakes in bearers.values():
            first, *others = people = list(dict.fromkeys(self._of[person.entries[0]] for person in namesakes))
            is_apart = sum(len(p.sources) for p in people) == len(set().union(*(p.sources for p in people)))
            if others and is_apart and sum(bool(person.ids) for person in people) <= 1:
                for other in others:
                    self._merge(first, other)
                first.by_name = True

    def _merge(self, one: Identity, other: Identity) -> None:
        if one is not other:
            one.entries += other.entries
            self._of |= dict.fromkeys(other.entries, one)

    def _name_everybody(self) -> None:
        wanted = {p: (p.ids or [p.name or p.entries[0].handle])[0] for p in self.people}
        counts = Counter(wanted.values())
        for person, text in wanted.items():
            person.student_id = text if counts[text] == 1 else person.entries[0].handle

    def _doubt(self) -> None:
        count = len({entry.source for entry in self._entries})
        partial = [_Likeness(person) for person in self.people if len(person.sources) < count]
        for one in partial:
            one.person.maybe = [other.person for other in partial if one.may_be(other)]


class _Likeness:
    def __init__(self, person: Identity) -> None:
        self.person, self.sources, self.name = person, person.sources, person.name
        self.keys = {_mailbox(text) for text in person.ids}

    def may_be(self, other: "_Likeness") -> bool:
        if self.sources & other.sources:
            return False
        if self.name and other.name:
            return is_same_person(self.name, other.name) or bool(self.keys & other.keys)
        return not (self.keys and other.keys) or bool(self.keys & other.keys)


def _mailbox(text: str) -> str:
    return id_key(text.partition("@")[0])


def _has_twins(entries: Sequence[Entry]) -> bool:
    return len({entry.source for entry in entries}) < len(entries)


def _names_differ(one: Identity, other: Identity) -> bool:
    return bool(one.name and other.name) and not is_same_person(one.name, other.name)
