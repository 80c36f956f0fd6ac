"""`course book --pdf`: the bound pages, printed by a browser."""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from jinja2 import Environment, FileSystemLoader
from playwright.sync_api import Error, Page, sync_playwright
from pypdf import PdfReader, PdfWriter
from pypdf.generic import IndirectObject

from autograder.errors import UserError
from book.paper.binding import Part, bound
from course.site.book import BOOK

_OLDEST_BROWSER = 131  # Earlier ones leave out the margins' page numbers, and say nothing.
_TYPESET = "MathJax.startup.promise.then(() => document.fonts.ready).then(() => null)"
_NUMBER = """(pages) => document.querySelectorAll("a.page-number").forEach((link) => {
    link.textContent = pages[link.hash.slice(1)] + 1;
})"""


def print_book(pages: Path, browser: str, out: Path) -> None:
    parts = bound(pages)
    template = Environment(loader=FileSystemLoader(BOOK / "paper"), autoescape=True).get_template("book.html")
    html = template.render(parts=parts, site=pages.resolve().as_uri(), paper=(BOOK / "paper").as_uri())
    try:
        with TemporaryDirectory() as scratch, sync_playwright() as playwright:
            (document := Path(scratch) / "book.html").write_text(html, encoding="utf-8")
            chromium = playwright.chromium.launch(executable_path=browser)
            if int(chromium.version.partition(".")[0]) < _OLDEST_BROWSER:
                raise UserError(
                    f"{browser} is version {chromium.version}. The PDF needs {_OLDEST_BROWSER} or later."
                )
            page = chromium.new_page(offline=True)
            page.emulate_media(media="print")
            page.goto(document.as_uri(), timeout=0)
            page.evaluate(_TYPESET)
            printed = _numbered(page)
    except Error as error:
        raise UserError(f"{browser} could not print the book: {error.message.splitlines()[0]}") from error
    _with_bookmarks(printed, parts).write(out)


def _numbered(page: Page) -> PdfReader:
    """A browser cannot say on which page a heading falls. So it prints a draft, and the draft says."""
    draft = _printed(page)
    page.evaluate(_NUMBER, _places(draft))
    final = _printed(page)
    if _places(final) != _places(draft):
        raise UserError("Writing in the page numbers moved the pages. Give `.page-number` a fixed width.")
    return final


def _printed(page: Page) -> PdfReader:
    return PdfReader(BytesIO(page.pdf(prefer_css_page_size=True, print_background=True)))


def _places(pdf: PdfReader) -> dict[str, int]:
    """The page, counted from 0, of each anchor that something links to."""
    return {
        name.lstrip("/"): pdf.get_destination_page_number(place) or 0
        for name, place in pdf.named_destinations.items()
    }


def _with_bookmarks(pdf: PdfReader, parts: list[Part]) -> PdfWriter:
    writer, places = PdfWriter(pdf, incremental=True), _places(pdf)

    def mark(
        title: str, anchor: str, parent: IndirectObject | None = None, is_open: bool = False
    ) -> IndirectObject:
        return writer.add_outline_item(
            title=title, page_number=places[anchor], parent=parent, is_open=is_open
        )

    mark("Contents", "contents")
    for part in parts:
        parent = mark(part.title, part.chapters[0].heading.anchor, is_open=True) if part.title else None
        for chapter in part.chapters:
            own = mark(chapter.heading.title, chapter.heading.anchor, parent)
            for section in chapter.sections:
                mark(section.title, section.anchor, own)
    writer.page_mode = "/UseOutlines"
    return writer
