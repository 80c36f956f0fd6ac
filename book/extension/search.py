"""What the search page looks through: the glossary's terms, and the text of every section.

Sphinx's own index knows only which page a word is on, and takes its excerpts from the page's source text, solutions and
all. This one is a script, so it also works when the book is opened as a file.
"""

import json
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup, Tag
from sphinx.application import Sphinx

from book.extension.plain_maths import plain_maths
from book.extension.terms import terms

_LEFT_OUT = """.assignment details, .sd-summary-content:not(:has(.mistakes)), .mistakes a, .verdict, .cell_output,
    .recorded, .quiz, .to-slides, .toctree-wrapper, .headerlink, .caption-number, div.math, script, style"""
_BLOCKS = "p, dt, dd, summary, tr, pre"


def add_search_page(app: Sphinx, config: Any) -> None:
    config.templates_path = [*config.templates_path, str(Path(__file__).with_name("templates"))]
    config.html_static_path = [*config.html_static_path, str(Path(__file__).with_name("static"))]


def write_search_data(app: Sphinx, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    out, sections = Path(app.outdir), []
    homes: dict[tuple[str, Any], list[str]] = {}
    for page in sorted(app.env.found_docs - {"glossary"}):
        article = BeautifulSoup((out / f"{page}.html").read_bytes(), "html.parser").select_one("article")
        assert article
        _tidy(article)
        for section in article.select("section"):
            sections.append(_section(page, section))
            homes |= {(page, tag["id"]): sections[-1]["place"] for tag in section.select("[id^='term-']")}
    found = [
        {
            "names": term.names,
            "entry": term.entry,
            "link": f"{term.page}.html#{term.anchor}",
            "place": homes[term.page, term.anchor],
            "definition": term.definition,
        }
        for term in terms(app.env)
    ]
    content = json.dumps({"terms": found, "sections": sections}, ensure_ascii=False, separators=(",", ":"))
    (out / "searchdata.js").write_text(f"const SEARCH_DATA = {content};\n", encoding="utf-8")


def _tidy(article: Tag) -> None:
    """No folded answer is left, and no TeX."""
    for tag in article.select(_LEFT_OUT):
        tag.extract()
    for formula in article.select("span.math"):
        formula.string = plain_maths(formula.get_text().removeprefix("\\(").removesuffix("\\)"))


def _section(page: str, section: Tag) -> dict[str, Any]:
    """Its own paragraphs, rows and listings, without those of the sections within it."""
    whole = (section.find_parents("section") or [section])[-1]
    title, chapter = (_text(tag.select("h1, h2, h3, h4")[0]) for tag in (section, whole))
    blocks = [
        block
        for block in section.select(_BLOCKS)
        if block.find_parent("section") is section and not block.find_parent(_BLOCKS.split(", "))
    ]
    return {
        "link": f"{page}.html#{section['id']}",
        "title": title,
        "place": [chapter] if section is whole else [chapter, title],
        "prose": [text for block in blocks if block.name != "pre" and (text := _text(block))],
        "code": [_text(block) for block in blocks if block.name == "pre"],
    }


def _text(tag: Tag) -> str:
    cells = tag.select("td, th") if tag.name == "tr" else [tag]
    return " · ".join(text for cell in cells if (text := " ".join(cell.get_text().split())))
