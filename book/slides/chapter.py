"""What a deck can take from its chapter. It is read from the built page, so it is what the reader sees."""

import copy
import re
from dataclasses import dataclass
from pathlib import Path

from bs4 import BeautifulSoup, Tag

KINDS = ("drawing", "widget", "formula", "table", "summary")


@dataclass(frozen=True)
class Part:
    """`aspect` is a drawing's width over its height."""

    kind: str
    html: str
    caption: str = ""
    aspect: float | None = None


class Chapter:
    def __init__(self, page: Path) -> None:
        self.page = page
        self._tree = BeautifulSoup(page.read_bytes(), "html.parser")
        for mark in self._tree.select(".headerlink"):
            mark.decompose()
        self.number, _, self.title = self._tree.select("article h1")[0].get_text().rpartition(" · ")
        self.scripts = [tag["src"] for tag in self._tree.select("script[src^='_static/widgets/']")]

    def part(self, kind: str, name: str) -> Part:
        offered = self._offered(kind)
        if name not in offered:
            names = ", ".join(filter(None, offered)) or "none with a name"
            raise LookupError(f"The chapter has no {kind} {name!r}. It has {names}.")
        tag = copy.copy(offered[name])
        for unwanted in tag.select("img.only-dark"):
            unwanted.decompose()
        for link in tag.select("a[href]"):
            link.unwrap()
        del tag["id"]
        if kind == "formula":  # In the chapter, it may end a sentence.
            tag.string = re.sub(r"(?<!\\)[.,](?=\s*(\\end\{\w+\}\s*)*\\\]$)", "", tag.get_text().strip())
        if tag.name != "figure":
            return Part(kind, str(tag))
        caption = tag.select(".caption-text")[0].decode_contents()
        tag.select("figcaption")[0].decompose()
        picture = tag.select("img")[0]
        aspect = _aspect(self.page.parent / str(picture["src"])) if kind == "drawing" else None
        picture["src"] = f"../{picture['src']}"
        return Part(kind, str(tag), caption, aspect)

    def _offered(self, kind: str) -> dict[str, Tag]:
        select = self._tree.select
        if kind == "summary":
            return {"": points} if (points := self._tree.select_one("#summary > ul")) else {}
        if kind == "drawing":
            pictures = select("figure.drawing:not(.widget) img.only-light")
            return {
                Path(str(p["src"])).name.removesuffix("-light.svg"): p.find_parents("figure")[0]
                for p in pictures
            }
        selector, prefix = {
            "widget": ("figure.widget", "play-"),
            "formula": ("div.math", "formula-"),
            "table": ("table", "table-"),
        }[kind]
        return {str(tag["id"]).removeprefix(prefix): tag for tag in select(f"{selector}[id^='{prefix}']")}


def _aspect(drawing: Path) -> float:
    width, height = re.findall(r'viewBox="0 0 (\S+) (\S+)"', drawing.read_text(encoding="utf-8"))[0]
    return float(width) / float(height)
