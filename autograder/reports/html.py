"""A verdict for a notebook, a feedback page for a student, and pages for the instructor."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from autograder.grading.journal import Record
from autograder.grading.results import ClassResults, StudentMark
from autograder.isolation.protections import PROTECTIONS
from autograder.judging.verdict import Verdict
from autograder.reports import pointing, views
from autograder.reports.statistics import summarise

if TYPE_CHECKING:
    from autograder.authoring import Question
    from autograder.authoring.sections import Section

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
    "page": page_name,
}
_TEMPLATES.globals |= {"views": views, "pointing": pointing, "PROTECTIONS": PROTECTIONS}


def verdict_html(verdict: Verdict) -> str:
    return _TEMPLATES.get_template("verdict.html").render(verdict=verdict)


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(**values)


def student_page(results: ClassResults, student: StudentMark, verdicts: Sequence[str]) -> str:
    """`verdicts` come from `verdict_html`."""
    page = _TEMPLATES.get_template("feedback.html")
    return page.render(results=results, student=student, verdicts=list(map(Markup, verdicts)))


def class_page(
    results: ClassResults, sections: "Mapping[str, Mapping[str, Section]] | None" = None, book: str = ""
) -> str:
    """`book` is the address of the built book, into which `sections` lead."""
    book = book.removesuffix("index.html").rstrip("/") + "/" if book else ""
    page = _TEMPLATES.get_template("class.html")
    return page.render(results=results, summary=summarise(results, sections or {}), book=book)


def written_page(
    results: ClassResults,
    questions: "Sequence[Question]",
    answers: Mapping[str, Mapping[str, str | None]],
    record_of: Callable[[str], Record] | None = None,
) -> Iterator[str]:
    """`record_of` gives a student's pictures and other prose, one student at a time."""
    from autograder.reports.writing import (
        writing_html,
    )  # A notebook's checks should not wait for its imports.

    return _TEMPLATES.get_template("written.html").generate(
        results=results,
        questions=questions,
        answers=answers,
        record_of=record_of or (lambda who: Record(StudentMark(who, "graded"))),
        writing=writing_html,
    )
