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

    At the best mean m, the ones to drop are those with the least weight * (share - m). So guess m, drop by the
    guess, and take what is left as the next guess, until it stops rising (Dinkelbach's method).
    """
    weighed = [name for name, part in parts.items() if part.weight]
    choices = [name for name in weighed if name not in never]
    count, dropped, best = min(count, len(choices), len(weighed) - 1), set[str](), None
    while count > 0:
        guess = best or 0
        attempt = set(
            sorted(choices, key=lambda name: parts[name].weight * (parts[name].share - guess))[:count]
        )
        result = mean([part for name, part in parts.items() if name not in attempt]) or 0
        if best is not None and result <= best + 1e-12:
            break
        dropped, best = attempt, result
    # With others that may not be dropped, dropping a good one would do harm.
    if best is not None and best < (mean(parts.values()) or 0) - 1e-12:
        return to_drop(parts, count - 1, never)
    return dropped
