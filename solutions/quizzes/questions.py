"""What an author writes: choices with their reasons, and calculations whose numbers are drawn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Option:
    text: str
    reason: str
    is_right: bool = False


@dataclass(frozen=True)
class Choice:
    id: str
    prompt: str
    right: Option
    wrong: list[Option]


@dataclass(frozen=True)
class Slip:
    """Where a known misconception leads."""

    value: float | Shape
    reason: str


@dataclass(frozen=True)
class Problem:
    """A calculation with its numbers filled in. Like all of a quiz's text, it is Markdown with $maths$."""

    prompt: str
    answer: float | Shape
    working: str
    slip: Slip


Solver = Callable[..., Problem | None]


@dataclass(frozen=True)
class Calculation:
    """`solve` takes one value from each of `ranges`. It returns None for values that make a poor question."""

    id: str
    solve: Solver
    ranges: Mapping[str, Sequence[Any]]
    decimals: int


@dataclass(frozen=True)
class Quiz:
    chapter: str
    title: str
    questions: list[Choice | Calculation]


def calculation(decimals: int = 0, **ranges: Sequence[Any]) -> Callable[[Solver], Calculation]:
    """With no `decimals`, the answer is a whole number or a shape, and must be exact."""
    return lambda solve: Calculation(solve.__name__.replace("_", "-"), solve, ranges, decimals)
