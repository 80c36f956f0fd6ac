"""`course totals`: from the term's graded folders to the totals, their page and the upload."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import UserError
from autograder.files import keep_copy, write_atomically
from autograder.lms.gradebooks import Gradebook, read_gradebook
from autograder.lms.people import people_in, read_class_sheet
from autograder.lms.sheets import as_text
from autograder.lms.uploads import Uploads
from autograder.policy.course_file import Course, read_course
from autograder.term.folders import Folder, read_folder
from autograder.term.joining import Term, join_term
from autograder.term.page import behind, summary, term_page
from autograder.term.tables import SYSTEMS, details_table, filled_gradebook, import_file, totals_table
from course.instructor.course_files import DEFAULT

_COLUMN = "Term total"


@dataclass(frozen=True)
class Totalling:
    """It changes nothing in the folders, and writes nothing until all of them have been read."""

    folders: Sequence[Path]
    out: Path
    course_file: Path | None = None
    gradebook: Path | None = None
    column: str | None = None
    overwrite: bool = False
    roster: Path | None = None
    lms: str | None = None

    def run(self) -> list[str]:
        """Returns what to tell the instructor."""
        if self.lms and self.lms not in SYSTEMS:
            raise UserError(f"There is no upload for {self.lms!r}. Choose from {', '.join(SYSTEMS)}.")
        folders = self._folders()
        course = self._course(folders)
        column, roster = self.column or course.totals.column, self.roster or course.roster
        book = self._gradebook(column)
        term = join_term(folders, course, people_in(read_class_sheet(roster)) if roster else (), book)
        uploads = Uploads(self.out)
        upload = (
            filled_gradebook(term, book, self.overwrite, uploads) if book else self._import_file(term, column)
        )
        lines = [f"The course file: {course.path or 'none'}", *summary(term, course)]
        if course.unknown:
            lines.append(
                f"  Ignored in the course file, as no setting has these names: {', '.join(course.unknown)}."
            )
        lines += self._write("totals.csv", totals_table(term), "The totals")
        lines += self._write("details.csv", details_table(term), "How each was reached")
        if upload:
            uploads.save()
            lines += [
                *self._write("upload.csv", upload[0], "To upload"),
                *(f"  {note}" for note in upload[1]),
            ]
        elif (self.out / "upload.csv").exists():
            lines.append(
                f"{self.out / 'upload.csv'} is from an earlier run. Give --gradebook or --lms to bring it up to date."
            )
        write_atomically(page := self.out / "totals.html", term_page(term, course, self.out))
        return [*lines, f"Who is falling behind ({len(behind(term))}): {page.resolve().as_uri()}"]

    def _folders(self) -> list[Folder]:
        """A pattern such as grades/* takes in the last totals too."""
        if (self.out / "results.json").exists() or (self.out / "grades.csv").exists():
            raise UserError(
                f"{self.out} holds an assignment's grades. Give the totals an --out of their own."
            )
        paths = {path.resolve(): path for path in self.folders if path.resolve() != self.out.resolve()}
        if not paths:
            raise UserError("Name the --out folder of each assignment, beside the --out of the totals.")
        return [read_folder(path) for path in paths.values()]

    def _course(self, folders: Sequence[Folder]) -> Course:
        """No course file is made here, as nothing is drawn from its seed."""
        if self.course_file:
            return read_course(self.course_file)
        used = {Path(folder.results.course_file) for folder in folders if folder.results.course_file}
        found = [DEFAULT] if DEFAULT.exists() else sorted(path for path in used if path.exists())
        courses = [read_course(path) for path in found]
        if any(_rules_of(course) != _rules_of(courses[0]) for course in courses):
            raise UserError(
                f"The folders were graded with {' and '.join(map(str, found))}. Say which with --course."
            )
        return courses[0] if courses else Course("")

    def _gradebook(self, column: str) -> Gradebook | None:
        if not self.gradebook:
            return None
        if self.gradebook.resolve() == (self.out / "upload.csv").resolve():
            raise UserError(f"{self.gradebook} would be replaced by this run. Give the LMS's own export.")
        sheet = read_class_sheet(self.gradebook)
        if not column and sheet.column("Grade") is None:
            raise UserError(
                f"Say with --column, or with `column` under [totals], which column of {self.gradebook} takes the "
                f"totals: {'; '.join(sheet.header)}. Make one in the LMS if there is none, and export it again."
            )
        return read_gradebook(self.gradebook, column or "Grade", "", "")

    def _import_file(self, term: Term, column: str) -> tuple[str, list[str]] | None:
        systems = (
            {self.lms} if self.lms else {folder.results.layout for folder in term.folders} & set(SYSTEMS)
        )
        return import_file(term, systems.pop(), as_text(column or _COLUMN)) if len(systems) == 1 else None

    def _write(self, name: str, text: str, what: str) -> list[str]:
        """A sheet may have been typed in since it was written, so the one that it replaces is kept."""
        path, lines = self.out / name, [f"{what}: {self.out / name}"]
        if path.exists() and (before := path.read_bytes()) != text.encode(errors="replace"):
            keep_copy(self.out, name, before)
        write_atomically(path, text)
        return lines


def _rules_of(course: Course) -> object:
    return (
        course.totals,
        course.late,
        course.accommodations,
        {n: t.excused for n, t in course.assignments.items() if t.excused},
    )
