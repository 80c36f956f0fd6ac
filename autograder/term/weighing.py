"""From a student's assignments to their share of the term."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Part:
    """`share` is the score over the maximum."""

    share: float
    weight: float


def mean(parts: Collection[Part]) -> float | None:
    weight = sum(part.weight for part in parts)
    return sum(part.share * part.weight for part in parts) / weight if weight else None


def to_drop(parts: Mapping[str, Part], count: int, never: Collection[str] = ()) -> set[str]:
    """Those whose loss helps most, which with unequal weights need not be the lowest shares. One always stays.

    Fewer than `count` go if the rest may not be dropped, and are worse.
    """
    weighed = [name for name, part in parts.items() if part.weight]
    choices = [name for name in weighed if name not in never]
    counts = range(max(0, min(count, len(choices), len(weighed) - 1)), -1, -1)
    return max((_best(parts, choices, n) for n in counts), key=lambda dropped: _mean_without(parts, dropped))


def _best(parts: Mapping[str, Part], choices: Collection[str], count: int) -> set[str]:
    """At the best mean m, the ones to drop are those with the least weight * (share - m). So guess m, drop by the
    guess, and take what is left as the next guess, until it stops rising (Dinkelbach's method).
    """
    dropped, best = set[str](), -1.0
    while True:
        attempt = set(
            sorted(choices, key=lambda name: parts[name].weight * (parts[name].share - best))[:count]
        )
        if (result := _mean_without(parts, attempt)) <= best:
            return dropped
        dropped, best = attempt, result


def _mean_without(parts: Mapping[str, Part], dropped: Collection[str]) -> float:
    return round(mean([part for name, part in parts.items() if name not in dropped]) or 0, 12)
