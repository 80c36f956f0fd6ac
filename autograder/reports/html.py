"""A verdict for a notebook, a feedback page for a student, and pages for the instructor."""

import base64
import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from autograder.grading.journal import Record
from autograder.grading.results import ClassResults, StudentMark
from autograder.isolation.protections import PROTECTIONS
from autograder.judging.verdict import Verdict
from autograder.lms.sheets import number_text
from autograder.reports import pointing, views
from autograder.reports.statistics import summarise

if TYPE_CHECKING:
    from autograder.authoring import Question
    from autograder.authoring.sections import Section
    from autograder.reports.marking import Desk

_UNFIT_FOR_FILES = r'[/\\\x00-\x1f:*?"<>|]' if os.name == "nt" else r"[/\0]"


def page_name(student_id: str) -> str:
    """ID.html, unless no file can be called that."""
    safe = re.sub(_UNFIT_FOR_FILES, "_", student_id).encode()[:200].decode(errors="ignore")
    mark = "" if safe == student_id else f"-{hashlib.sha256(student_id.encode()).hexdigest()[:8]}"
    return f"{safe}{mark}.html"


def prose_html(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "prose": prose_html,
    "number": lambda number: f"{round(number, 2):g}",
    "exact": number_text,
    "page": page_name,
}
_TEMPLATES.globals |= {"views": views, "pointing": pointing, "PROTECTIONS": PROTECTIONS}


def verdict_html(verdict: Verdict) -> str:
    return _TEMPLATES.get_template("verdict.html").render(verdict=verdict)


@dataclass(frozen=True)
class Answered:
    """A question under its number in the notebook. The `answer` is empty if blank, and None if it was not found."""

    id: str
    number: int
    prompt: Markup
    answer: Markup | None


@dataclass(frozen=True)
class _Script:
    source: Markup

    @property
    def hash(self) -> str:
        """The page runs this script and no other."""
        return "sha256-" + base64.b64encode(hashlib.sha256(self.source.encode()).digest()).decode()


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(**values)


def student_page(
    results: ClassResults,
    student: StudentMark,
    verdicts: Sequence[str],
    questions: Sequence[Answered] = (),
    has_marks: bool = True,
) -> str:
    """`verdicts` come from `verdict_html`. A group's page may leave out the marks given by hand."""
    shown = list(map(Markup, verdicts))
    return render(
        "feedback.html",
        results=results,
        student=student,
        verdicts=shown,
        questions=questions,
        has_marks=has_marks,
    )


def class_page(
    results: ClassResults, sections: "Mapping[str, Mapping[str, Section]] | None" = None, book: str = ""
) -> str:
    """`book` is the address of the built book, into which `sections` lead."""
    book = book.removesuffix("index.html").rstrip("/") + "/" if book else ""
    names = {student.student_id: student.name for student in results.students}
    return render(
        "class.html", results=results, summary=summarise(results, sections or {}), book=book, names=names
    )


def written_page(
    results: ClassResults,
    questions: "Sequence[Question]",
    answers: Mapping[str, Mapping[str, str | None]],
    record_of: Callable[[str], Record] | None = None,
    desk: "Desk | None" = None,
    numbers: Mapping[str, int] | None = None,
) -> Iterator[str]:
    """`record_of` gives a student's pictures and other prose, one student at a time.

    Without a `desk`, the page is only for reading. `numbers` are those of the questions in the notebook.
    """
    # A notebook's checks should not wait for these.
    from autograder.reports.marking import Desk
    from autograder.reports.writing import writing_html

    source = resources.files(__package__).joinpath("templates/marking.js").read_text(encoding="utf-8")
    return _TEMPLATES.get_template("written.html").generate(
        results=results,
        questions=questions,
        answers=answers,
        record_of=record_of or (lambda who: Record(StudentMark(who, "graded"))),
        writing=writing_html,
        desk=desk or Desk(results),
        script=_Script(Markup(source)) if desk else None,
        numbers=numbers or {},
    )
