"""The Sphinx extension that ties the pages to the code. docs/writing-a-chapter.md lists what it adds."""

import os
from pathlib import Path
from typing import Any

import matplotlib
from docutils import nodes
from sphinx.application import Sphinx

from book.extension.assignments import AssignmentBox, Diagnosis
from book.extension.drawings import Drawing
from book.extension.getting import GetTheCourse
from book.extension.mistakes import Mistakes
from book.extension.quizzes import QuizBox, add_quiz_scripts
from book.extension.results import Recorded, ResultRole
from book.extension.search import add_search_page, write_search_data
from book.extension.slides import link_to_slides, write_slides
from book.extension.terms import also, index_terms
from book.extension.widgets import STATIC, Widget, add_scripts
from course.plots.style import PALETTE


def _coloured(
    name: str, raw: str, text: str, *rest: Any, **options: Any
) -> tuple[list[nodes.Node], list[Any]]:
    return [nodes.inline(raw, text, classes=[name])], []


def _drop_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """The theme adds its scripts twice, which throws an error on every page, and they load from a CDN."""
    for kind in ("script_files", "css_files"):
        files = context.get(kind, [])
        files[:] = [f for f in files if "thebe" not in f"{f.filename}{f.attributes.get('body', '')}".lower()]


def _preview(app: Sphinx, config: Any) -> None:
    if os.environ.get("COURSE_PREVIEW") == "1":
        config.suppress_warnings = [*config.suppress_warnings, "myst.xref_missing", "ref.doc"]


def _colours(app: Sphinx) -> None:
    """The figures' palette, as CSS variables."""
    rules = [
        f"{selector} {{ {' '.join(f'--{name}: {pair[n]};' for name, pair in PALETTE.items())} }}\n"
        for n, selector in enumerate([":root", 'html[data-theme="dark"]'])
    ]
    (folder := Path(app.outdir) / "_static").mkdir(parents=True, exist_ok=True)
    (folder / "colours.css").write_text("".join(rules))
    app.add_css_file("colours.css")
    app.config.html_static_path.append(str(STATIC))


def setup(app: Sphinx) -> dict[str, Any]:
    matplotlib.use("agg")
    app.add_directive("drawing", Drawing)
    app.add_directive("widget", Widget)
    app.add_directive("recorded", Recorded)
    app.add_directive("assignment", AssignmentBox)
    app.add_directive("diagnosis", Diagnosis)
    app.add_directive("quiz", QuizBox)
    app.add_directive("mistakes", Mistakes)
    app.add_directive("get-the-course", GetTheCourse)
    app.add_role("result", ResultRole())
    app.add_role("also", also)
    for name in "qkv":
        app.add_role(name, _coloured)
    app.connect("config-inited", _preview)
    app.connect("config-inited", add_search_page)
    app.connect("builder-inited", _colours)
    app.connect("env-updated", index_terms)
    app.connect("build-finished", write_search_data)
    app.connect("doctree-resolved", link_to_slides)
    app.connect("build-finished", write_slides)
    app.connect("html-page-context", add_scripts)
    app.connect("html-page-context", add_quiz_scripts)
    app.connect("html-page-context", _drop_thebe, priority=900)
    return {"parallel_read_safe": True}
