"""Settings that hold from week to week: how work is marked and returned, accommodations, and the term's total."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Habits:
    """Each may be set for the whole course, and again for one assignment."""

    attempt: str = "latest"
    missing_is_zero: bool = False
    hold_upload: bool = False
    hide_names: bool = False
    markers: list[str] = field(default_factory=list)
    split: str = "question"


@dataclass(frozen=True)
class Accommodation:
    """`extra_days` move every deadline. The others take the place of the term's own, unless they are None."""

    extra_days: float = 0
    late_days: int | None = None
    drop_lowest: int | None = None


@dataclass(frozen=True)
class TermPolicy:
    """Without `weights`, an assignment weighs its points. `same_student` lists ids that are one person's."""

    weights: Mapping[str, float] = field(default_factory=dict)
    drop_lowest: int = 0
    never_drop: list[str] = field(default_factory=list)
    late_days: int = 0
    behind_below: float = 60
    column: str = ""
    same_student: list[list[str]] = field(default_factory=list)
