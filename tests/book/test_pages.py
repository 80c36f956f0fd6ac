"""The built book, in a real browser."""

import re
from itertools import product
from urllib.parse import unquote, urlsplit

import pytest
from matplotlib.patches import FancyArrowPatch
from playwright.sync_api import expect

from autograder.authoring.sections import sections_of
from autograder.releases.audit import leaks
from book.figures import SMALLEST_TEXT, draw
from book.paper.binding import bound
from course.plots.style import WIDTH
from course.site.address import colab_link, repository_of
from course.site.book import BOOK, build_book
from solutions.assignments import load_assignments
from tests.support import ROOT

pytestmark = pytest.mark.xdist_group("book")

PAGES = sorted(path.stem for path in BOOK.glob("*.md"))
ASSIGNMENTS = load_assignments()

SURVEY = """() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const shown = (element) => element && element.offsetHeight > 0;
    const broken = (m) => !m.querySelector("mjx-container") || m.querySelector("mjx-merror, [style*='color: red']");
    const cut = (m) => m.querySelector("mjx-math")?.offsetWidth > m.clientWidth + 1;
    const look = document.documentElement.dataset.theme;
    const pictured = (f) => shown(f.querySelector(f.matches(".widget") ? ".board" : `img.only-${look}`));
    // Tall signs reach up to a tenth of an em above their formula's box.
    const shaved = (m) => [m.closest(".math"), m.parentElement].some((box) =>
        getComputedStyle(box).overflowY !== "visible"
        && m.getBoundingClientRect().top - box.getBoundingClientRect().top < 2);
    const hasMore = (box) => box.scrollWidth > box.clientWidth + 1;
    const saysSo = (box) => getComputedStyle(box).maskImage !== "none"
        && (!box.querySelector(":scope > table") || getComputedStyle(box, "::before").content.includes("Scroll"));
    return {
        shaved_formulas: all(".math mjx-math").filter(shown).filter(shaved).map((m) => m.parentElement.textContent),
        wrong_scroll_signs: all("article :is(div, pre, table, mjx-container)")
            .filter((box) => /auto|scroll/.test(getComputedStyle(box).overflowX))
            .filter((box) => shown(box) && hasMore(box) !== saysSo(box)).map((box) => box.textContent.slice(0, 60)),
        cut_solutions: all(".assignment pre").filter((pre) => innerWidth > 720 && hasMore(pre)).length,
        broken_formulas: all(".math").filter(broken).map((m) => m.textContent),
        broken_pictures: all("img").filter((i) => !i.alt || !i.naturalWidth).map((i) => i.src),
        empty_figures: all("figure.drawing").filter((f) => !pictured(f)).map((f) => f.id),
        wrong_theme: all(`img.only-${look === "dark" ? "light" : "dark"}`).filter(shown).map((i) => i.src),
        hidden_captions: all("figure").filter((f) => !shown(f.querySelector("figcaption"))).map((f) => f.id),
        cut_formulas: all(".math").filter(cut).map((m) => m.textContent),
        spilling: all(".board").filter((b) => b.scrollWidth > b.clientWidth).map((b) => b.parentElement.id),
        too_wide: document.documentElement.scrollWidth > innerWidth,
    };
}"""


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_whole_on_a_phone_and_a_desktop_in_both_themes(visit, name):
    page = visit(name)
    page.evaluate("window.MathJax?.startup?.promise")
    page.evaluate("document.querySelectorAll('article details').forEach((fold) => (fold.open = true))")
    for width, look in product((390, 1280), ("light", "dark")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=look)
        expect(page.locator("html")).to_have_attribute("data-theme", look)
        page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        assert {what: found for what, found in page.evaluate(SURVEY).items() if found} == {}, (width, look)
    assert page.locator("figure.drawing").count() >= (4 if name[:2].isdigit() else 0)


@pytest.mark.parametrize("width", [390, 1280])
def test_the_menu_and_the_search_lead_to_a_chapter(visit, width):
    page = visit("index", width)
    if width < 960:
        page.locator(".primary-toggle:visible").first.click()
    page.locator(".bd-docs-nav a:visible", has_text="Self-attention").click()
    expect(page.locator("article h1")).to_contain_text("Self-attention")
    page.locator("button.search-button__button:visible").first.click()
    page.locator("input[name=q]:visible").first.fill("nucleus")
    page.keyboard.press("Enter")
    page.locator("ul.search a[href^='11_generation']").first.click()
    expect(page.locator("article h1")).to_contain_text("Generation")


def test_no_pixel_of_a_formula_is_cut_off(visit):
    page = visit("10_gpt", 1280)
    page.evaluate("MathJax.startup.promise.then(() => document.fonts.ready).then(() => null)")
    formulas = page.locator("div.math").all()[:5]  # Which are cut depends on how each falls on the pixels.
    as_they_are = [formula.screenshot() for formula in formulas]
    page.add_style_tag(content="div.math, div.math mjx-container { overflow: visible !important; }")
    assert [n for n, formula in enumerate(formulas) if formula.screenshot() != as_they_are[n]] == []


def test_on_a_phone_the_contents_close_and_show_the_section(visit):
    page = visit("07_the_whole_transformer")
    page.locator(".secondary-toggle:visible").first.click()
    page.locator("dialog[open] a", has_text="The real thing, counted").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("#the-real-thing-counted > h2")).to_be_in_viewport()


def test_on_a_phone_no_text_of_a_drawing_is_under_nine_pixels(visit):
    """The build refuses a drawing with text under `SMALLEST_TEXT` points."""
    picture = visit("07_the_whole_transformer", 375).locator("#ch07-cross-attention img:visible")
    assert SMALLEST_TEXT * picture.bounding_box()["width"] / (72 * WIDTH) >= 9


def test_a_table_s_fade_follows_the_scrolling(visit):
    table = visit("shapes_and_formulas").locator(".pst-scrollable-table-container").last
    expect(table).to_have_class("pst-scrollable-table-container more-right")
    table.evaluate("(box) => (box.scrollLeft = box.scrollWidth)")
    expect(table).to_have_class("pst-scrollable-table-container more-left")


def test_a_solution_is_copied_as_it_was_written(visit):
    page, assignment = visit("07_the_whole_transformer", 1280), ASSIGNMENTS[7]
    page.locator(".assignment summary").click()
    listings = page.locator(".assignment pre").all_inner_texts()
    assert listings == [exercise.source().strip("\n") for exercise in assignment.exercises]


def test_the_map_chains_only_part_one():
    with draw("front.course_map") as figure:
        (ax,) = figure.axes
        part_two = next(text for text in ax.texts if text.get_text().startswith("Part II"))
        arrows = [
            patch.get_path().vertices[0, 1] for patch in ax.patches if isinstance(patch, FancyArrowPatch)
        ]
    assert arrows and max(arrows) < part_two.get_position()[1]


def test_every_link_within_the_site_leads_somewhere(site, documents):
    anchors = {name: {tag["id"] for tag in page.select("[id]")} | {""} for name, page in documents.items()}
    broken = []
    for name, page in documents.items():
        for link in (urlsplit(tag["href"]) for tag in page.select("a[href]")):
            target = unquote(link.path) or name
            if not link.scheme and not (
                (site / target).is_file() and link.fragment in anchors.get(target, {""})
            ):
                broken.append(f"{name}: {link.geturl()}")
    assert broken == []


@pytest.mark.parametrize("assignment", ASSIGNMENTS, ids=lambda a: a.id)
def test_a_chapter_offers_its_notebook_and_colab_only_once_there_is_an_address(site, documents, assignment):
    box, notebook = (
        documents[f"{assignment.name}.html"].select_one(".assignment"),
        f"exercises/{assignment.name}.ipynb",
    )
    download, *others = [link["href"] for link in box.select("p a")]
    assert (site / download).read_bytes() == (ROOT / notebook).read_bytes()
    assert others == list(filter(None, [colab_link(notebook, repository_of(ROOT))]))


@pytest.mark.parametrize("assignment", ASSIGNMENTS, ids=lambda a: a.id)
def test_every_known_mistake_links_to_a_section_that_exists(documents, assignment):
    sections = sections_of(assignment)
    assert {name: set(own) for name, own in sections.items()} == {
        exercise.id: {"", *(mistake.id for mistake in exercise.mistakes)} for exercise in assignment.exercises
    }
    for link in {section.link for own in sections.values() for section in own.values()}:
        page, anchor = link.split("#")
        assert documents[page].find("section", id=anchor), link


def test_the_page_of_mistakes_has_them_all(documents):
    count = sum(len(exercise.mistakes) for assignment in ASSIGNMENTS for exercise in assignment.exercises)
    assert len(documents["common_mistakes.html"].select("dl.mistakes dd")) == count


def test_no_solution_stands_outside_its_fold(site, documents):
    """Those folds are all that `--no-solutions` has to leave out."""
    references = [exercise.reference for assignment in ASSIGNMENTS for exercise in assignment.exercises]
    folded, texts = [], {path.name: path.read_bytes() for path in (site / "_sources").iterdir()}
    for name, page in documents.items():
        text = page.get_text()
        for fold in page.select(".assignment details"):
            folded.append(fold.get_text().encode())
            text = text.replace(fold.get_text(), "")
        texts[name] = text.encode()
    assert leaks(texts, references) == []
    assert len(leaks({"folds": b"".join(folded)}, references)) > len(references) / 2, (
        "the audit sees real ones"
    )


def test_a_book_without_solutions_has_none(tmp_path):
    pages = build_book(solutions=False, chapter="04", out=tmp_path)
    text = (pages / "04_heads_and_masks.html").read_text(encoding="utf-8")
    assert "MultiHeadAttention" in text and "Solutions, for when" not in text
    assert [deck.name for deck in (pages / "slides").glob("*.html")] == ["04_heads_and_masks.html"]
    ((printed,),) = [part.chapters for part in bound(pages)]
    assert "MultiHeadAttention" in printed.html and "solutions are on page" not in printed.html
    traces = re.compile(rb"query_positions|key_posit|split_heads\(self\.query")
    assert not [file for file in pages.rglob("*.*") if file.is_file() and traces.search(file.read_bytes())]
