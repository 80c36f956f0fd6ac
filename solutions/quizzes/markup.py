"""A quiz's Markdown as HTML, with its formulas in the form that each destination typesets."""

from collections.abc import Callable
from functools import cache
from urllib.parse import quote

from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin

from autograder.reports.writing import writing_html


def mathjax_html(text: str) -> str:
    """For the book and for Moodle, which both run MathJax."""
    return _markdown(_delimited).renderInline(text)


def canvas_html(text: str) -> str:
    """Formulas are written as Canvas's own equation editor writes them."""
    return _markdown(_equation_image).renderInline(text)


def mathml_html(text: str) -> Markup:
    """For paper: a browser draws MathML with no script."""
    return Markup(writing_html(text).strip().removeprefix("<p>").removesuffix("</p>"))


@cache
def _markdown(formula: Callable[[str], str]) -> MarkdownIt:
    markdown = MarkdownIt("commonmark", {"html": False}).use(dollarmath_plugin)
    markdown.add_render_rule("math_inline", lambda _, tokens, place, *rest: formula(tokens[place].content))
    return markdown


def _delimited(tex: str) -> str:
    return rf'<span class="math notranslate">\({escape(tex)}\)</span>'


def _equation_image(tex: str) -> str:
    address, text = quote(quote(tex, safe=""), safe=""), escape(tex)  # Canvas decodes the address twice.
    return (
        f'<img class="equation_image" title="{text}" src="/equation_images/{address}?scale=1" '
        f'alt="LaTeX: {text}" data-equation-content="{text}">'
    )
