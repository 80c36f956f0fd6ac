"""Finding each student's work in a folder or a zip."""

import zipfile
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from autograder.budget import reading_budget
from autograder.errors import Unreadable, UserError
from autograder.intake.documents import read_document, read_documents
from autograder.intake.entries import (
    BROKEN_ZIP,
    MAX_BYTES,
    MAX_DEPTH,
    Entry,
    is_folder,
    name_of,
    open_zip,
    suffix_of,
    visible,
)
from autograder.lms.layouts import LAYOUTS, Upload, is_paperwork, recognise, uploads_in
from autograder.lms.names import label_of

__all__ = [
    "MAX_BYTES",
    "MAX_DEPTH",
    "SYNTHETIC_MARKER",
    "Class",
    "Submission",
    "Unreadable",
    "find_class",
    "read_cells",
]

SYNTHETIC_MARKER = "SYNTHETIC.txt"


@dataclass(frozen=True)
class Submission:
    """`notes` are for the feedback. `aliases` are the student's other ids, and `doubt` is a cause for review.

    `filed_as` is the name in the download, and `group` the group whose work it is. An `extension` is the LMS's.
    `alternatives` are all their attempts with code, oldest first, while the choice among them is open. Work of an
    earlier batch has no `entries`: it is `kept` in that file, or else `is_graded` and known by its record alone.
    """

    student_id: str
    entries: list[Entry]
    name: str = ""
    submitted: datetime | None = None
    flagged_late: bool = False
    feedback_name: str = ""
    notes: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    doubt: str = ""
    attempts: int = 1
    filed_as: str = ""
    group: str = ""
    extension: datetime | None = None
    has_unread_extension: bool = False
    extra_days: float = 0
    is_excused: bool = False
    alternatives: list["Submission"] = field(default_factory=list)
    kept: Path | None = None
    is_graded: bool = False

    @property
    def label(self) -> str:
        return label_of(self.student_id, self.name)

    def candidates(self) -> dict[str, list[str]]:
        """The code cells of each notebook or script in the submission, by file name."""
        return {document.name: document.code for document in read_documents(self.entries)[0]}


@dataclass(frozen=True)
class Class:
    """`missing` are the students on the roster who sent nothing, as submissions without files."""

    submissions: list[Submission]
    ignored: list[str]
    synthetic: bool
    layout: str = "plain"
    missing: list[Submission] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def find_class(
    place: Path,
    excluding: Path | None = None,
    layout: str | None = None,
    assignment_names: Collection[str] = (),
) -> Class:
    """In the plain layout, `ID.ipynb`, `ID.py`, `ID.zip` and `ID/` each belong to student ID.

    `excluding` is the output folder. `assignment_names` are what an nbgrader course may call the assignment.
    """
    if layout is not None and layout not in LAYOUTS:
        raise UserError(f"There is no layout {layout!r}. Choose from {', '.join(LAYOUTS)}.")
    folder_name, entries = _top(place, assignment_names)
    if excluding and excluding.resolve() == place.resolve():
        raise UserError("The results cannot go into the folder of the submissions itself. Choose another.")
    out = excluding and excluding.resolve()
    entries = [e for e in entries if not (isinstance(e, Path) and e.parent.resolve() / e.name == out)]
    layout = layout or recognise(folder_name, entries, assignment_names)
    by_student: dict[str, list[Upload]] = {}
    for upload in uploads_in(entries, layout, assignment_names):
        by_student.setdefault(upload.student_id, []).append(upload)
    if not by_student:
        raise UserError(
            f"{place} holds no submissions. Expected an LMS download, or ID.ipynb, ID.py, ID.zip or a folder ID."
        )
    taken = {id(entry) for uploads in by_student.values() for upload in uploads for entry in upload.entries}
    ignored = [name_of(e) for e in entries if id(e) not in taken and not is_paperwork(e, layout)]
    return Class(
        [_submission(by_student[student]) for student in sorted(by_student)],
        [name for name in ignored if name != SYNTHETIC_MARKER],
        SYNTHETIC_MARKER in ignored,
        layout,
    )


def read_cells(file: Entry) -> list[str]:
    return read_document(file).code


def _top(place: Path, assignment_names: Collection[str]) -> tuple[str, list[Entry]]:
    """The folder that holds the class, which may be wrapped in another or be part of an nbgrader course."""
    if not place.exists():
        raise UserError(f"{place} does not exist.")
    if not (place.is_dir() or (place.is_file() and zipfile.is_zipfile(place))):
        cut = " It may have been cut short: download it again." if place.suffix == ".zip" else ""
        raise UserError(f"{place} is neither a folder nor a zip of submissions.{cut}")
    try:
        name, entries = place.resolve().name, visible(place if place.is_dir() else open_zip(place))
    except BROKEN_ZIP as error:
        raise UserError(f"{place} is a damaged zip ({error}). Download it again.") from error
    if len(entries) == 1 and is_folder(only := entries[0]):
        # Zipping a folder wraps everything in that folder, and so does unzipping a download.
        inner = recognise(only.name, visible(only), assignment_names)
        is_zipped = not place.is_dir() and recognise(name, entries, assignment_names) == "plain"
        if inner != "plain" or (is_zipped and not _is_one_student(only, assignment_names)):
            name, entries = only.name, visible(only)
    folders = {entry.name: entry for entry in entries if is_folder(entry)}
    if "submitted" in folders and {"source", "release", "nbgrader_config.py"} & {e.name for e in entries}:
        name, entries = "submitted", visible(folders["submitted"])
    return name, entries


def _is_one_student(folder: Entry, assignment_names: Collection[str]) -> bool:
    """All the work in it is named after the assignment, and not after anybody."""
    names = {upload.student_id for upload in uploads_in(visible(folder), "plain", assignment_names)}
    return bool(names) and all(name in assignment_names and not name.isdecimal() for name in names)


def _submission(uploads: list[Upload]) -> Submission:
    """Of several attempts, the latest one that holds any code counts."""
    times = sorted({str(upload.submitted) for upload in uploads if upload.submitted})
    if len(times) < 2 or not all(upload.submitted for upload in uploads):
        return replace(_attempt(uploads), attempts=max(1, len(times)))
    attempts = [_attempt([upload for upload in uploads if str(upload.submitted) == time]) for time in times]
    with_code = [attempt for attempt in attempts if _holds_code(attempt.entries)]
    latest = (with_code or attempts)[-1]
    note = f"Of {len(times)} attempts, the latest with code in it was graded: that of {latest.submitted}."
    return replace(latest, notes=[note], attempts=len(times), alternatives=with_code)


def _attempt(uploads: list[Upload]) -> Submission:
    first = next((u for u in uploads if any(suffix_of(entry.name) for entry in u.entries)), uploads[0])
    return Submission(
        first.student_id,
        [entry for upload in uploads for entry in upload.entries],
        name := next((upload.name for upload in uploads if upload.name), ""),
        first.submitted,
        any(upload.flagged_late for upload in uploads),
        next((upload.feedback_name for upload in [first, *uploads] if upload.feedback_name), ""),
        filed_as=name,
    )


def _holds_code(entries: list[Entry]) -> bool:
    """Damaged code counts, so that it is reviewed and not passed over."""
    try:
        with reading_budget():
            return bool(read_documents(entries)[0])
    except Unreadable:
        return True
