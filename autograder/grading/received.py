"""What a graded folder remembers of the work that it was given, so that a later batch adds to it."""

import json
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from autograder.errors import Unreadable, UserError
from autograder.files import write_atomically
from autograder.grading.journal import digest
from autograder.grading.results import ClassResults
from autograder.intake.documents import Cell, Document
from autograder.reports.html import page_name

FORMAT = 1


@dataclass(frozen=True)
class Attempt:
    """`source` is the download that it came in, and `content` names the copy of its cells.

    Work that an earlier release graded has no copy. Its record holds while the `basis` is the same.
    """

    source: str
    content: str
    submitted: datetime | None = None
    flagged_late: bool = False
    feedback_name: str = ""
    group: str = ""
    doubt: str = ""
    basis: str = ""


@dataclass(frozen=True)
class Sender:
    """The `attempts` are in the order in which they reached this folder."""

    student_id: str
    name: str = ""
    aliases: list[str] = field(default_factory=list)
    extension: datetime | None = None
    has_unread_extension: bool = False
    attempts: list[Attempt] = field(default_factory=list)


_SENDERS = TypeAdapter(list[Sender])


def basis_of(seed_digest: str, points: dict[str, float]) -> str:
    return digest([seed_digest, *(f"{name} {most:g}" for name, most in points.items())])[:16]


class Received:
    def __init__(self, out: Path) -> None:
        self.out, self.folder = out, out / "received"
        self._index = self.folder / "index.json"

    def senders(self, previous: ClassResults) -> list[Sender]:
        if not self._index.exists():
            return self._from_results(previous)
        try:
            content = json.loads(self._index.read_bytes())
            if (version := content["format"]) != FORMAT:
                raise UserError(f"{self._index} has format {version}, and this grader reads format {FORMAT}.")
            return _SENDERS.validate_python(content["students"])
        except (ValidationError, ValueError, KeyError, TypeError) as error:
            raise UserError(
                f"{self._index} is damaged. Grade the whole class again, with --replace."
            ) from error

    def keep(self, documents: Sequence[Document], others: Sequence[str]) -> str:
        """Returns the name of the copy."""
        text = json.dumps({"format": FORMAT, "documents": [asdict(d) for d in documents], "others": others})
        if not (path := self.path_of(content := digest([text])[:24])).exists():
            write_atomically(path, text)
        return content

    def path_of(self, content: str) -> Path:
        return self.folder / "cells" / f"{content}.json"

    def save(self, senders: Iterable[Sender]) -> None:
        students = _SENDERS.dump_python(senders := list(senders), mode="json")
        write_atomically(self._index, json.dumps({"format": FORMAT, "students": students}))
        wanted = {attempt.content for sender in senders for attempt in sender.attempts}
        for path in self.folder.glob("cells/*.json"):
            if path.stem not in wanted:
                path.unlink()

    def _from_results(self, previous: ClassResults) -> list[Sender]:
        basis, names, senders = (
            basis_of(previous.seed_digest, previous.max_points),
            self._feedback_names(),
            [],
        )
        for student in previous.students:
            page = self.out / "feedback" / page_name(student.student_id)
            attempt = Attempt(
                "",
                "",
                datetime.fromisoformat(student.submitted) if student.submitted else None,
                flagged_late=not student.submitted and student.days_late != 0,
                feedback_name=names.get(digest([page.read_bytes()]), "") if page.exists() else "",
                basis=basis,
            )
            sender = Sender(student.student_id, student.name, student.aliases)
            senders.append(
                replace(sender, attempts=[attempt]) if student.exercises or student.reason else sender
            )
        return senders

    def _feedback_names(self) -> dict[str, str]:
        """By the digest of the page, as nothing else says what the LMS calls each student's feedback."""
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(self.out / "feedback.zip") as archive:
            return {digest([archive.read(name)]): name for name in archive.namelist()}
        return {}


def kept_documents(path: Path) -> tuple[list[Document], list[str]]:
    """The same as `read_documents` gave for the student's files."""
    try:
        content = json.loads(path.read_bytes())
        documents = [
            Document(**d | {"cells": [Cell(**c | {"passed": tuple(c["passed"])}) for c in d["cells"]]})
            for d in content["documents"]
        ]
        return documents, content["others"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Unreadable(
            "The copy of this work from an earlier batch is lost. Grade that batch again."
        ) from error
