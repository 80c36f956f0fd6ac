"""Joining a term's folders, a roster and a gradebook into one table."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import networkx

from autograder.errors import UserError
from autograder.grading.results import ClassResults, seed_digest
from autograder.intake.answers import listed
from autograder.lms.gradebooks import Gradebook, excused_in, read_gradebook
from autograder.lms.lasting import lasting_ids
from autograder.lms.names import name_key
from autograder.lms.people import Person
from autograder.policy.course_file import Course
from autograder.policy.habits import Accommodation
from autograder.term.cells import Cell, State, cell_of, pending, without_work
from autograder.term.folders import Folder, title_of
from autograder.term.identity import Entry, Identity, Register
from autograder.term.standings import Column, Standing, columns_of, max_total, standing_of

ROSTER, GRADEBOOK = -2, -1  # Beside the folders' numbers.


@dataclass(frozen=True)
class Term:
    folders: Sequence[Folder]
    columns: list[Column]
    standings: list[Standing]
    max_total: float
    warnings: list[str]
    title: str = "The term's totals"

    @property
    def synthetic(self) -> bool:
        return any(folder.results.synthetic for folder in self.folders)

    def total(self, standing: Standing) -> float | None:
        return None if standing.final is None else round(standing.final * self.max_total, 2)


def join_term(
    folders: Sequence[Folder], course: Course, roster: Sequence[Person] = (), book: Gradebook | None = None
) -> Term:
    columns = columns_of(folders, course)
    order = [column.assignment for column in columns]
    folders = sorted(folders, key=lambda folder: (order.index(folder.assignment), folder.path))
    entries = [*_listed(roster, ROSTER), *_listed(book.people if book else (), GRADEBOOK)]
    entries += [entry for number, folder in enumerate(folders) for entry in _graded(folder, number)]
    table = _Table(folders, course, Register(entries, course.totals.same_student), book)
    standings = []
    for person in sorted(table.people, key=lambda person: person.student_id.casefold()):
        own = table.accommodations.get(person, Accommodation())
        cells = {name: table.cell(person, name, own.extra_days) for name in order}
        standings.append(standing_of(person, cells, columns, course, own))
    warnings = [*table.warnings(bool(roster)), *_about_folders(folders, course)]
    return Term(folders, columns, standings, max_total(columns, course), warnings)


def _listed(people: Sequence[Person], source: int) -> list[Entry]:
    """One who is in two sections has two rows."""
    rows = {tuple(filter(None, person.ids)): person for person in reversed(people)}
    return [
        Entry(source, "", ids, lasting_ids(ids[0], ids, "moodle" if p.cells else "plain"), p.name, p.row)
        for ids, p in rows.items()
    ]


def _graded(folder: Folder, number: int) -> Iterator[Entry]:
    students, layout = folder.results.students, folder.results.layout
    names = {name_key(student.name) for student in students}
    is_blind = (
        len(students) > 1 == len(names) and " " not in names.pop()
    )  # Everybody is called "Participant".
    for place, s in enumerate(students):
        ids = lasting_ids(s.student_id, s.aliases, layout)
        yield Entry(
            number, folder.assignment, [s.student_id, *s.aliases], ids, "" if is_blind else s.name, place
        )


class _Table:
    def __init__(
        self, folders: Sequence[Folder], course: Course, register: Register, book: Gradebook | None
    ) -> None:
        self.folders, self.course, self.register = folders, course, register
        self.people = [person for person in register.people if person.sources != {GRADEBOOK}]
        self.strangers: list[str] = []
        self.accommodations = {
            person: own
            for who, own in course.accommodations.items()
            if (person := self._find(who, "accommodations"))
        }
        self.excused = {
            (person, name)
            for name in {folder.assignment for folder in folders}
            for who in course.terms(name).excused
            if (person := self._find(who, "excused", name))
        }
        for folder in folders:
            rows = _excused_rows(book.sheet.path, folder, course) if book else set()
            self.excused |= {
                (person, folder.assignment)
                for person in self.people
                if any(entry.source == GRADEBOOK and entry.place in rows for entry in person.entries)
            }
        self.circles = self._circles()

    def cell(self, person: Identity, assignment: str, extra_days: float) -> Cell:
        own = [(self.folders[e.source], e.place) for e in person.entries if e.assignment == assignment]
        found = [(folder, folder.results.students[place]) for folder, place in own]
        if (person, assignment) in self.excused or any(
            s.student_id in folder.excused or (s.is_excused and not self.course.path) for folder, s in found
        ):
            return Cell(State.excused)
        if len(works := [(folder, s) for folder, s in found if s.status != "missing"]) > 1:
            places = " and ".join(f"{s.student_id} in {folder.path}" for folder, s in works)
            return pending(f"It was graded twice, as {places}.")
        if found:
            return cell_of(*(works or found)[0], self.course, extra_days)
        others = [e for other in person.maybe for e in other.entries if e.assignment == assignment]
        if others:
            handles = listed([f'"{entry.handle}"' for entry in others])
            return pending(f'Is "{person.entries[-1].handle}" the same student as {handles}?')
        if not any({assignment, person.entries[0].assignment} <= circle for circle in self.circles):
            return pending("The folders have no student in common, so their ids may be of two kinds.")
        cell = without_work(assignment, self.course, extra_days, person.ids)
        return replace(cell, note=cell.note or "The folder has no row for this student.")

    def warnings(self, has_roster: bool) -> Iterator[str]:
        if self.circles[1:] or any(person.maybe for person in self.people):
            yield (
                "Where it is not clear WHO IS WHO, no total is given. Give a --roster with each student's ids and "
                'name, or list one student\'s ids under [totals], as in same_student = [["03:101", "04:117"]].'
            )
        if by_name := [person.label for person in self.people if person.by_name]:
            yield (
                f"Joined by name alone, as a folder has no lasting id for them: {listed(by_name)}. Moodle's worksheet "
                "gives their e-mail addresses."
            )
        once = [p for p in self.people if len(p.entries) == 1 and p.entries[0].assignment and not p.maybe]
        if once and len(self.circles) == 1 and len({folder.assignment for folder in self.folders}) > 1:
            yield (
                "In one folder only. If that is somebody else's id, mistyped, join them with `same_student` under "
                f"[totals]: {listed([f'{p.label} in {p.entries[0].assignment}' for p in once])}."
            )
        if has_roster and (
            unlisted := [person.label for person in self.people if ROSTER not in person.sources]
        ):
            yield f"Not on the roster: {', '.join(unlisted)}."
        if absent := [person.label for person in self.register.people if person.sources == {GRADEBOOK}]:
            yield f"In the gradebook and in no folder, and so without a total: {listed(absent)}."
        if self.strangers:
            yield f"Named in the course file, and not in this class: {listed(self.strangers)}."

    def _find(self, who: str, setting: str, assignment: str = "") -> Identity | None:
        if (person := self.register.find(who, setting, assignment)) is None:
            self.strangers.append(f"{who} ({setting})")
        return person

    def _circles(self) -> list[set[str]]:
        """The assignments that are linked by students, directly or through a roster. There should be one such set."""
        graph = networkx.Graph()
        for person in self.people:
            networkx.add_path(graph, {entry.assignment for entry in person.entries})
        return list(networkx.connected_components(graph))


def _excused_rows(gradebook: Path, folder: Folder, course: Course) -> set[int]:
    """A gradebook of the whole course has a column for each assignment, if it can be told which."""
    with suppress(UserError):
        book = read_gradebook(
            gradebook, course.terms(folder.assignment).column, folder.assignment, title_of(folder.results)
        )
        if book.sheet.header[book.column] != "Grade":
            return {person.row for person in excused_in(book)}
    return set()


def _about_folders(folders: Sequence[Folder], course: Course) -> Iterator[str]:
    names = {folder.assignment for folder in folders}
    unmarked = {
        f.assignment for f in folders if f.lacks_written and not course.terms(f.assignment).habits.hold_upload
    }
    if unmarked:
        yield f"The WRITTEN ANSWERS of {', '.join(sorted(unmarked))} ARE NOT MARKED, so only the code counts there."
    for folder in folders:
        results = folder.results
        if changed := [student.label for student in results.students if student.recheck]:
            yield f"In {folder.assignment}, marks count whose answers have changed since, for: {listed(changed)}."
        if above := [s.label for s in results.students if (s.score or 0) > results.max_score + 1e-6]:
            yield f"Above the maximum of {folder.assignment}, and counted as it is: {listed(above)}."
        if course.seed and results.seed_digest not in ("", seed_digest(course.seed)):
            yield f"{folder.path} was graded with ANOTHER COURSE FILE than {course.path}."
        elif course.seed and results.seed_digest and _is_outdated(results, course):
            yield (
                f"{course.path} has CHANGED SINCE {folder.path} WAS GRADED, in its points, full credit, deadlines, "
                "late policy or attempts. That counts only once you grade it again."
            )
    if absent := [name for name in (*course.totals.weights, *course.totals.never_drop) if name not in names]:
        yield f"Named under [totals], and left out as no folder has them: {', '.join(dict.fromkeys(absent))}."
    if course.totals.late_days and not course.late:
        yield "The course file gives `late_days`, and has no [late] penalty for them to undo."


def _is_outdated(results: ClassResults, course: Course) -> bool:
    """An earlier release kept no digest, and knew no full credit."""
    if results.terms_digest:
        return results.terms_digest != course.terms_digest(results.assignment)
    return set(results.full_credit) != set(course.terms(results.assignment).full_credit)
