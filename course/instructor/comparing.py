"""`course similar`: from a class's download, and those of earlier terms, to pairs.csv and similar.html."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from autograder.authoring import Assignment
from autograder.budget import reading_budget
from autograder.errors import Unreadable, UserError
from autograder.files import write_atomically
from autograder.grading.classroom import packages_of
from autograder.grading.received import kept_documents
from autograder.grading.scheme import Scheme
from autograder.intake.answers import listed
from autograder.intake.documents import read_documents
from autograder.intake.submissions import Class, Submission, find_class
from autograder.isolation.paths import Confinement
from autograder.isolation.protections import check_protections, describe
from autograder.isolation.sandbox import Sandbox
from autograder.lms.roster import people_in, read_class_sheet, with_roster
from autograder.policy.course_file import Course
from autograder.policy.terms import public_scheme
from autograder.similarity.graded import Graded, is_graded
from autograder.similarity.outputs import run_for_wrong_outputs
from autograder.similarity.page import Heading, LeftOut, similar_page
from autograder.similarity.pairs import MAX_WORKS, Comparison
from autograder.similarity.works import Reader, Work
from course.catalog import KITS, stored_kits
from course.instructor.course_files import known_course
from course.instructor.own_folders import folders_of, nearest_course_file
from course.student.stand_ins import sources_before

Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]

RUN_UNASKED = 150  # Submissions. Running one takes ten times as long as all the rest.
_MAX_SAID = 20


@dataclass(frozen=True)
class Comparing:
    """One run. `earlier` are other terms' downloads, and `students` those whose pairs the page is to show."""

    submissions: Path
    assignment: Assignment
    out: Path
    say: Callable[[str], None]
    course_file: Path | None = None
    earlier: Sequence[Path] = ()
    students: Sequence[str] = ()
    layout: str | None = None
    roster: Path | None = None
    grades: Path | None = None
    runs_code: bool | None = None
    time_limit: float = 2
    jobs: int = 1
    left_out: list[LeftOut] = field(default_factory=list, init=False)

    def run(self, progress: Progress) -> Comparison:
        course = self._course()
        found, terms = self._class(course), self._earlier_terms(course)
        count = sum(len(each.submissions) for each in (found, *terms.values()))
        self._check(found, count)
        graded = self._graded()
        runs_code = not graded and count <= RUN_UNASKED if self.runs_code is None else self.runs_code
        self.out.mkdir(parents=True, exist_ok=True)
        number = self.assignment.id
        scheme = public_scheme(self.assignment, sources_before(number), stored_kits(number))
        reader = Reader(self.assignment, scheme)
        with ExitStack() as stack:
            # They start up while the files are read.
            jobs = range(min(self.jobs, count) if runs_code else 0)
            sandboxes = [stack.enter_context(closing(self._sandbox(course))) for _ in jobs]
            works = list(self._works(found, reader))
            earlier = [work for name, term in terms.items() for work in self._works(term, reader, name)]
            if sandboxes:
                notes = _run_code([*works, *earlier], scheme, sandboxes, progress)
            else:
                notes = _take_from(graded, works)
        notes = [*found.warnings, *notes]
        comparison = Comparison(works, earlier, reader)
        title = f"{self.assignment.heading}: similar work"
        heading = Heading(title, found.synthetic, self.left_out, notes, self.students)
        write_atomically(self.out / "pairs.csv", comparison.as_csv())
        write_atomically(self.out / "similar.html", similar_page(comparison, reader, heading))
        for line in [*notes, *self._summary(comparison)]:
            self.say(line)
        return comparison

    def _course(self) -> Course:
        """None is needed, and none is made."""
        if self.course_file and not self.course_file.is_file():
            raise UserError(f"There is no course file {self.course_file}.")
        path = self.course_file or nearest_course_file()
        return known_course(path) if path else Course("")

    def _find(self, place: Path, course: Course, layout: str | None = None) -> Class:
        assignment = self.assignment
        if is_graded(place):
            return Graded(place, assignment.id).as_class()
        chosen = course.terms(assignment.id).nbgrader_name
        names = [chosen] if chosen else [assignment.name, assignment.id, f"assignment{assignment.id}"]
        return find_class(place, self.out, layout, names)

    def _class(self, course: Course) -> Class:
        found, roster = self._find(self.submissions, course, self.layout), self.roster or course.roster
        if is_graded(self.submissions):  # Its names and groups are settled.
            return found
        own = {path.name for path in (course.path, roster) if path}
        found = replace(found, ignored=[name for name in found.ignored if name not in own])
        return with_roster(found, people_in(read_class_sheet(roster))) if roster else found

    def _earlier_terms(self, course: Course) -> dict[str, Class]:
        """Each goes by the name of its folder or zip, or by its path if another has that name."""
        places = list({place.resolve(): place for place in self.earlier}.items())
        if any(whole == self.submissions.resolve() for whole, _ in places):
            raise UserError(f"{self.submissions} is given both as the class and as an earlier term.")
        stems = [whole.stem for whole, _ in places]
        return {
            whole.stem if stems.count(whole.stem) == 1 else place.as_posix(): self._find(place, course)
            for whole, place in places
        }

    def _graded(self) -> Graded | None:
        if self.grades and self.runs_code:
            raise UserError("Wrong results come either from --grades or from --run. Give one of the two.")
        folder = self.grades or next(filter(is_graded, [self.submissions, self.out]), None)
        return Graded(folder, self.assignment.id) if folder else None

    def _check(self, found: Class, count: int) -> None:
        if count > MAX_WORKS:
            raise UserError(f"These are {count:,} submissions, and at most {MAX_WORKS:,} can be compared.")
        ids = [submission.student_id for submission in found.submissions]
        if unknown := [student for student in self.students if student not in ids]:
            raise UserError(f"No submission is from {unknown[0]}. The ids are {listed(ids)}.")

    def _sandbox(self, course: Course) -> Sandbox:
        hidden, imported = packages_of(self.assignment)
        private = [self.submissions, *self.earlier, self.out, KITS, *folders_of(course).values()]
        confinement = Confinement([*private, *filter(None, [course.path])], imported)
        return Sandbox(self.time_limit, hidden, confinement=confinement)

    def _works(self, found: Class, reader: Reader, term: str = "") -> Iterator[Work]:
        prefix, groups = f"{term}/" if term else "", dict[str, str]()
        for submission in found.submissions:
            who, label = prefix + submission.student_id, prefix + submission.label
            if submission.group and (member := groups.setdefault(submission.group, label)) != label:
                self.left_out.append(LeftOut(label, f"It is a group's work, and is compared as {member}."))
                continue
            try:
                yield _read(reader, submission, who, label)
            except Unreadable as error:
                self.left_out.append(LeftOut(label, str(error)[:2000]))
        self.left_out.extend(LeftOut(prefix + name, "It is not a submission.") for name in found.ignored)

    def _summary(self, comparison: Comparison) -> Iterator[str]:
        works, earlier = comparison.works, len(comparison.earlier)
        also = f", with {earlier} of earlier terms" if earlier else ""
        yield f"{self.assignment.heading}: {len(comparison.students)} compared{also}, {len(self.left_out)} not."
        yield from (f"  {entry.label}: {entry.reason}" for entry in self.left_out[:_MAX_SAID])
        if self.left_out[_MAX_SAID:]:
            yield "  The page lists the others."
        notable = list(filter(comparison.stands_out, comparison.pairs))
        yield f"Pairs that stand out: {len(notable)}. Read a pair before you conclude anything."
        for pair in notable[:_MAX_SAID]:
            yield f"  {pair.score:.2f}  {works[pair.first].label} and {works[pair.second].label}"
        for group in comparison.groups()[:_MAX_SAID]:
            yield f"A group of {len(group)} is alike: {listed([work.label for work in group])}"
        yield f"The pairs, most alike first: {self.out / 'pairs.csv'}"
        yield f"Side by side: {(self.out / 'similar.html').resolve().as_uri()}"


def _run_code(
    works: Sequence[Work], scheme: Scheme, sandboxes: Sequence[Sandbox], progress: Progress
) -> list[str]:
    """Returns what to tell the instructor, as `_take_from` does."""
    protections = check_protections(sandboxes[0])
    with progress(len(works)) as advance:
        run_for_wrong_outputs(works, scheme, sandboxes, advance)
    return [] if all(protections.values()) else describe(protections)


def _take_from(graded: Graded | None, works: Sequence[Work]) -> list[str]:
    if not graded:
        return [
            "Wrong results were NOT COMPARED. For those, name the graded folder with --grades, or add --run."
        ]
    stale = [work.label for work in works if not graded.add_wrong_outputs(work)]
    note = f"The graded folder has no wrong results for this very work of {listed(stale)}. Grade it, or use --run."
    return [note] if stale else []


def _read(reader: Reader, submission: Submission, who: str, label: str) -> Work:
    if not (submission.entries or submission.kept):
        raise Unreadable(submission.doubt or "It holds no file.")
    try:
        with reading_budget():
            kept = submission.kept
            documents, others = kept_documents(kept) if kept else read_documents(submission.entries)
        work = reader.read(who, label, documents, others)
    except (Unreadable, UserError, OSError):
        raise
    except Exception as error:  # As in grading, one strange file must not stop the class.
        raise Unreadable(f"No sense could be made of it ({type(error).__name__}).") from error
    if not (work.texts or work.notices):
        raise Unreadable("It has nothing but what was handed out.")
    return work
