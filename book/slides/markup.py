"""The Markdown of a deck: CommonMark with tables, maths, roles, and lines such as `{drawing} ch03.mixing`."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.myst_role import myst_role_plugin

from book.quoting import quoted

_PART = re.compile(r"\{([A-Za-z]+)\}(?!`)\s*(.*)")
_NOTES = re.compile(r"notes?:", re.IGNORECASE)


def _part(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    found = _PART.fullmatch(state.src[state.bMarks[line] : state.eMarks[line]].strip())
    if found and not silent:
        token = state.push("part", "", 0)
        token.info, token.content, token.map = found[1].lower(), found[2], [line, line + 1]
        state.line = line + 1
    return bool(found)


def _notes(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Marks where the notes begin. What follows the word is their first paragraph."""
    found = _NOTES.match(state.src, state.bMarks[line] + state.tShift[line])
    if found and not silent:
        state.push("notes", "", 0).map = [line, line + 1]
        state.bMarks[line], state.tShift[line] = found.end(), 0
        paragraph(state, line, end, silent)
    return bool(found)


def _role(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    name, text = tokens[index].meta["name"], tokens[index].content
    if name == "result":
        return escape(quoted(text))
    if name in ("q", "k", "v"):
        return f'<span class="{name}">{escape(text)}</span>'
    raise LookupError(f"Slides have no role {{{name}}}. They have {{result}}, {{q}}, {{k}} and {{v}}.")


def _maths(tex: str, options: dict[str, Any]) -> str:
    return rf"\[{escape(tex)}\]" if options["display_mode"] else rf"\({escape(tex)}\)"


MARKDOWN = MarkdownIt("commonmark", {"html": False, "typographer": True}).enable(["table", "smartquotes"])
MARKDOWN.use(myst_role_plugin).use(dollarmath_plugin, allow_labels=False, allow_space=False, renderer=_maths)
MARKDOWN.add_render_rule("myst_role", _role)
for _name, _rule in [("part", _part), ("notes", _notes)]:
    # Neither needs an empty line before it.
    MARKDOWN.block.ruler.before("lheading", _name, _rule, {"alt": ["paragraph", "blockquote"]})
