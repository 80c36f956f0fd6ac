"""An exam as files: a QTI 1.2 package for Canvas, a question bank for Moodle, or papers with a key."""

from collections.abc import Callable
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from autograder.releases.archives import zipped
from solutions.quizzes.markup import canvas_html, mathjax_html, mathml_html
from solutions.quizzes.questions import Quiz
from solutions.quizzes.variants import Variant, digest

Files = dict[str, bytes]

TEMPLATES = Environment(
    loader=PackageLoader("solutions.quizzes"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(canvas=canvas_html, mathjax=mathjax_html, mathml=mathml_html)
TEMPLATES.globals.update(letters=ascii_uppercase)


@dataclass(frozen=True)
class Group:
    """A student gets one variant of each group."""

    quiz: Quiz
    id: str
    variants: list[Variant]


@dataclass(frozen=True)
class Exam:
    name: str
    title: str
    groups: list[Group]


@dataclass(frozen=True)
class Paper:
    letter: str
    variants: list[Variant]

    @property
    def code(self) -> str:
        """Printed on the paper and on its key, so that the key of another run is not taken for it."""
        return digest(self.variants)[:6]


def canvas_files(exam: Exam) -> Files:
    # Canvas overwrites a quiz that has the same identifier, so only the same questions may have it.
    ident = f"quiz{digest(exam.title, [group.variants for group in exam.groups])[:24]}"
    templates = {
        "imsmanifest.xml": "canvas_manifest.xml",
        f"{ident}/{ident}.xml": "canvas_questions.xml",
        f"{ident}/assessment_meta.xml": "canvas_settings.xml",
    }
    files = {path: _rendered(template, exam=exam, ident=ident) for path, template in templates.items()}
    return {f"{exam.name}-canvas.zip": zipped(files)}


def moodle_files(exam: Exam) -> Files:
    return {f"{exam.name}-moodle.xml": _rendered("moodle.xml", exam=exam)}


def paper_files(exam: Exam) -> Files:
    versions = zip(*(group.variants for group in exam.groups), strict=True)
    papers = [Paper(ascii_uppercase[n], list(variants)) for n, variants in enumerate(versions)]
    files = {f"{exam.name}-exam-{p.letter}.html": _rendered("exam.html", exam=exam, paper=p) for p in papers}
    return files | {f"{exam.name}-key.html": _rendered("key.html", exam=exam, papers=papers)}


WRITERS: dict[str, Callable[[Exam], Files]] = {
    "canvas": canvas_files,
    "moodle": moodle_files,
    "paper": paper_files,
}


def _rendered(template: str, **values: Any) -> bytes:
    return TEMPLATES.get_template(template).render(values).encode()
