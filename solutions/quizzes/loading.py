"""Reading the chapters' quizzes."""

import importlib
import re
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from autograder.errors import UserError
from course.catalog import listing, listings
from solutions.quizzes import chapters
from solutions.quizzes.questions import Calculation, Choice, Option, Quiz


@cache
def load_quiz(chapter: str) -> Quiz:
    found = listing(chapter)
    tables = tomllib.loads((files(chapters) / f"ch{found.id}.toml").read_text("utf-8"))
    module = importlib.import_module(f"{chapters.__name__}.ch{found.id}")
    calculations = [value for value in vars(module).values() if isinstance(value, Calculation)]
    return Quiz(found.id, found.title, [*(_choice(*pair) for pair in tables.items()), *calculations])


def chapters_named(texts: Sequence[str]) -> list[str]:
    """In the book's order. Each text is a chapter, a range such as 03-06, or a list of those with commas."""
    known, chosen = [each.id for each in listings()], set()
    for text in map(str.strip, ",".join(texts).split(",")):
        ends = [_chapter(end) for end in re.split(r"\s*[-–]\s*(?=\d)", text)]
        if len(ends) > 2 or ends[0] > ends[-1]:
            raise UserError(
                f"{text!r} is not a range of chapters. Write the first and the last, as in 03-06."
            )
        chosen |= {chapter for chapter in known if ends[0] <= chapter <= ends[-1]}
    return sorted(chosen)


def _chapter(name: str) -> str:
    try:
        return listing(name).id
    except UserError:
        first, *_, last = listings()
        raise UserError(f"There is no chapter {name!r}. The chapters are {first.id} to {last.id}.") from None


def _choice(name: str, table: dict[str, Any]) -> Choice:
    wrong = [Option(**option) for option in table["wrong"]]
    return Choice(name, table["prompt"], Option(**table["right"], is_right=True), wrong)
