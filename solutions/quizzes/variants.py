"""Drawing the variants of a question from a seed."""

import hashlib
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, permutations
from typing import Any

import torch

from autograder.errors import AuthoringError
from solutions.quizzes.answers import Answer, answer_of
from solutions.quizzes.questions import Calculation, Choice, Option, Problem

OPTIONS = 4
MOST_VARIANTS = 60
PAGE_VARIANTS = 24

_PAGE_SHARE = 4  # One in so many of a calculation's sets of numbers belongs to the page, and to no exam.
_MOST_DRAWS = 20_000
_VERBATIM = r"(`[^`]*`|\$[^$]*\$)"
_VECTOR = re.compile(rf"{_VERBATIM}|\([-\w]+(?:, [-\w]+)+\)")
_HYPHEN = re.compile(rf"{_VERBATIM}|(?<![\w)])-(?=\d)")


@dataclass(frozen=True)
class ChoiceVariant:
    prompt: str
    options: list[Option]

    kind = "choice"

    @property
    def right(self) -> int:
        return next(place for place, option in enumerate(self.options) if option.is_right)


@dataclass(frozen=True)
class CalculationVariant:
    given: dict[str, Any]
    prompt: str
    answer: Answer
    working: str
    slip: Answer
    slip_reason: str

    @property
    def kind(self) -> str:
        return self.answer.kind


Variant = ChoiceVariant | CalculationVariant


def page_variants(question: Choice | Calculation) -> list[Variant]:
    count = OPTIONS if isinstance(question, Choice) else PAGE_VARIANTS
    return _variants(question, "page", count, is_public=True)


def exam_variants(question: Choice | Calculation, seed: str, count: int) -> list[Variant]:
    """All different, and none with numbers that a page can have. Asking for more keeps the first ones."""
    return _variants(question, seed, count, is_public=False)


def digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()


def _variants(question: Choice | Calculation, seed: str, count: int, is_public: bool) -> list[Variant]:
    luck = random.Random(digest(seed, question.id, getattr(question, "prompt", "")))
    stream = (
        _choices(question, luck) if isinstance(question, Choice) else _problems(question, luck, is_public)
    )
    # Making a module draws its weights, which must not move anybody else's random stream.
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        variants: list[Variant] = list(islice(stream, count))
    if len(variants) < count:
        raise AuthoringError(f"The question {question.id} has only {len(variants)} variants of {count}.")
    return variants


def _choices(choice: Choice, luck: random.Random) -> Iterator[Variant]:
    """The right option's place is left to luck alone, so that no version says anything about another."""
    orders = list(permutations([choice.right, *choice.wrong], OPTIONS))
    luck.shuffle(orders)
    return (ChoiceVariant(choice.prompt, list(order)) for order in orders if choice.right in order)


def _problems(calculation: Calculation, luck: random.Random, is_public: bool) -> Iterator[Variant]:
    seen = set()
    for _ in range(_MOST_DRAWS):
        given = {name: luck.choice(values) for name, values in calculation.ranges.items()}
        mark = int(digest(given), 16)
        if mark in seen or (mark % _PAGE_SHARE == 0) != is_public:
            continue
        seen.add(mark)
        if problem := calculation.solve(**given):
            variant = _filled(problem, given, calculation.decimals)
            if not variant.answer.is_near(variant.slip):  # Otherwise the misconception would earn the point.
                yield variant


def _filled(problem: Problem, given: dict[str, Any], decimals: int) -> CalculationVariant:
    return CalculationVariant(
        given=given,
        prompt=_tidied(problem.prompt),
        answer=answer_of(problem.answer, decimals),
        working=_tidied(problem.working),
        slip=answer_of(problem.slip.value, decimals),
        slip_reason=problem.slip.reason,
    )


def _tidied(text: str) -> str:
    """Negative numbers get a minus sign, and no line breaks within a vector or a shape."""
    whole = _VECTOR.sub(lambda found: found[1] or found[0].replace(" ", "\N{NO-BREAK SPACE}"), text)
    return _HYPHEN.sub(lambda found: found[1] or "−", whole)
