"""The built pages as one document, in reading order, with everything unfolded."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from bs4 import BeautifulSoup, Tag

_FOR_THE_SCREEN = """script, img.only-dark, .headerlink, .to-slides, .toctree-wrapper, .sd-summary-state-marker,
    details.hide > summary"""


@dataclass(frozen=True)
class Heading:
    title: str
    anchor: str


@dataclass
class Chapter:
    heading: Heading
    html: str
    sections: list[Heading] = field(default_factory=list)


@dataclass
class Part:
    """The chapters under one caption of the site's menu. The front page has none."""

    title: str
    chapters: list[Chapter] = field(default_factory=list)


def bound(pages: Path) -> list[Part]:
    """Folded solutions go to the back, where the eye does not fall on them."""
    menu = _menu(pages)
    names = {name for own in menu.values() for name in own}
    parts, solutions = [], Chapter(Heading("Solutions", "solutions"), "")
    for title, own in menu.items():
        parts.append(Part(title))
        for name in own:
            article = _read(pages / f"{name}.html").select("article")[0]
            _for_paper(article, pages / f"{name}.html", names)
            heading, *sections = map(_heading, article.select("section > :is(h1, h2)"))
            _move_solutions(article, heading, solutions)
            parts[-1].chapters.append(
                Chapter(Heading(heading.title, name), article.decode_contents(), sections)
            )
    if solutions.html:
        solutions.html = f"<h1>Solutions</h1>{solutions.html}"
        parts[-1].chapters.append(solutions)
    return parts


def _read(page: Path) -> BeautifulSoup:
    return BeautifulSoup(page.read_bytes(), "html.parser")


def _menu(pages: Path) -> dict[str, list[str]]:
    front = _read(pages / "index.html")
    if not front.select("article"):  # In a preview, the index only leads on to its one page.
        return {
            "": [page.stem for page in sorted(pages.glob("*.html")) if _read(page).select("section > h1")]
        }
    menu = {"": ["index"]}
    for caption in front.select(".bd-docs-nav .caption"):
        links = caption.find_next_siblings("ul")[0].select("a.internal")
        menu[caption.get_text()] = [Path(str(link["href"])).stem for link in links]
    return menu


def _for_paper(article: Tag, source: Path, names: set[str]) -> None:
    """Pages share ids such as `summary`, so each gets its page's name in front."""
    name = source.stem
    for tag in article.select(_FOR_THE_SCREEN):
        tag.decompose()
    for picture in article.select("img[src]"):
        picture["src"] = urljoin(source.resolve().as_uri(), str(picture["src"]))
    for fold in article.select("details"):
        fold["open"] = ""
    # A label before a heading could stay behind on the page before, and take the section's number with it.
    for label in article.select("section > span[id]:empty"):
        label.find_next_siblings(re.compile(r"h\d"))[0].insert(0, label.extract())
    for tag in article.select("[id]"):
        tag["id"] = f"{name}--{tag['id']}"
    for link in article.select("a[href]"):
        url = urlsplit(str(link["href"]))
        if url.scheme:
            continue
        page = unquote(url.path).removesuffix(".html") or name
        if page in names:
            link["href"] = f"#{page}--{url.fragment}" if url.fragment else f"#{page}"
        else:  # A download, whose address would be a path on the machine that printed it.
            link.unwrap()
    for term in article.select("#glossary--glossary dt a[href^='#']"):
        term.insert_after(Tag(name="a", attrs={"href": str(term["href"]), "class": "page-number"}))


def _heading(tag: Tag) -> Heading:
    return Heading(tag.get_text(), str(tag.find_parents("section")[0]["id"]))


def _move_solutions(article: Tag, chapter: Heading, solutions: Chapter) -> None:
    for fold in article.select(".assignment details"):
        anchor = f"solutions--{chapter.anchor}"
        title = Tag(name="h2", attrs={"id": anchor})
        title.string = chapter.title
        solutions.sections.append(Heading(chapter.title, anchor))
        solutions.html += str(title) + "".join(map(str, fold.select(".highlight")))
        pointer = f'<p>The solutions are on page <a href="#{anchor}" class="page-number"></a>.</p>'
        fold.replace_with(BeautifulSoup(pointer, "html.parser"))
