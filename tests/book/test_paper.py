"""The book on paper, read back by PDFium. Two chapters are printed, since all of them take over a minute."""

import re

import pypdfium2
import pytest
from typer.testing import CliRunner

from book.paper.binding import bound
from course.cli import app
from course.site.book import BOOK
from course.site.printer import find_printer

pytestmark = pytest.mark.xdist_group("book")

PRINTED = ["03_self_attention.html", "11_generation.html"]


def squeezed(text):
    return re.sub(r"\s", "", text)


def texts_of(pdf):
    """Only what lies on the paper."""
    return [page.get_textpage().get_text_bounded() for page in pdf]


def missing(article, selector, texts):
    """The lines of the chosen elements that are not in print. Formulas are left out, as they have no one spelling."""
    printed = squeezed("".join(texts))
    lines = [line for tag in article.select(selector) for line in re.split(r"\\\(.*?\\\)|\n", tag.get_text())]
    assert lines
    return [line for line in lines if squeezed(line) not in printed]


@pytest.fixture(scope="module")
def pdf(browser, site, tmp_path_factory):
    (pages := tmp_path_factory.mktemp("paper") / "the pages").mkdir()
    for name in ["_static", "_images", "genindex.html", "search.html", *PRINTED]:
        (pages / name).symlink_to(site / name)
    (pages / "index.html").write_text("")
    return pypdfium2.PdfDocument(find_printer()(pages))


@pytest.fixture(scope="module")
def texts(pdf):
    return texts_of(pdf)


def test_the_contents_the_bookmarks_and_the_page_numbers_agree(pdf, texts):
    assert "Ground Up" in texts[0]
    assert all(str(number) in text.split() for number, text in enumerate(texts[1:], 2))
    (_, *marks) = [(mark.get_title(), mark.get_dest().get_index()) for mark in pdf.get_toc()]
    assert {"03 · Self-attention", "Never compute a key twice", "Solutions"} <= {title for title, _ in marks}
    for title, index in marks:
        assert squeezed(title) in squeezed(texts[index]), title
        assert squeezed(f"{title}{index + 1}") in squeezed(texts[1]), title


@pytest.mark.parametrize("name", PRINTED)
def test_answers_code_and_solutions_are_whole(documents, texts, name):
    assert missing(documents[name], "#check-yourself details p, article pre, .quiz-key", texts) == []


def test_maths_is_typeset_and_a_figure_to_play_with_has_its_still(pdf, texts):
    assert not re.search(r"\\[a-z]{2}|\\[(\[]", "".join(texts))
    stills = [page for page, text in zip(pdf, texts, strict=True) if "A still of" in text]
    assert len(stills) == len(PRINTED)
    assert all(len(list(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_PATH]))) > 50 for page in stills)


def test_every_page_is_bound_and_every_link_stays_within_the_book(site):
    chapters = [chapter for part in bound(site) for chapter in part.chapters]
    own = {chapter.heading.anchor for chapter in chapters}
    assert own == {page.stem for page in BOOK.glob("*.md")} | {"solutions"}
    html = "".join(chapter.html for chapter in chapters)
    assert not re.search(r"<section[^>]*>\s*<span", html), "a label can be parted from its heading"
    anchors = own | set(re.findall(r' id="(.*?)"', html))
    links = re.findall(r'<a [^>]*href="(?!https?:)(.*?)"', html)
    assert links and [link for link in links if link.removeprefix("#") not in anchors] == []


def test_printing_one_page_keeps_the_answers_and_the_commands_and_no_solution(visit, documents):
    page, article = visit(PRINTED[1], 1280), documents[PRINTED[1]]
    page.evaluate("MathJax.startup.promise.then(() => null)")
    texts = texts_of(pypdfium2.PdfDocument(page.pdf(format="A5")))
    assert missing(article, "#check-yourself details p, .highlight-bash pre, .cell pre", texts) == []
    assert missing(article, ".assignment pre", texts)
    assert page.locator("#check-yourself details[open]").count() == 0


@pytest.mark.parametrize(("named", "message"), [("", "apt install chromium"), ("no-such", "'no-such'")])
def test_with_no_browser_it_says_so_before_it_builds(monkeypatch, tmp_path, named, message):
    monkeypatch.setenv("COURSE_BROWSER", named)
    monkeypatch.setattr("course.site.printer._BROWSERS", ["no-such"])
    result = CliRunner().invoke(app, ["book", "--pdf", "--out", str(tmp_path)])
    assert result.exit_code and message in " ".join(result.output.split())
    assert "Building" not in result.output
