"""Landmarks: the values that right answers compute on their way, on a few small public cases."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from autograder.kit import Landmarks
from autograder.locating.data import NOTHING, agrees, is_same, kind_of
from autograder.locating.trace import Step, Trace

MAX_TURNS = 40  # Of one series.


class Chart:
    """One case's landmarks, for looking up."""

    def __init__(self, landmarks: Landmarks) -> None:
        self.landmarks = landmarks
        self._by_size: dict[Any, list[tuple[float, Any]]] = defaultdict(list)
        self._known: dict[int, tuple[Any, bool]] = {}
        for value in landmarks.values:
            self._by_size[_size(value)].append((weight(value), value))

    def holds(self, value: Any) -> bool:
        if value is NOTHING:
            return False
        if id(value) not in self._known:
            own = weight(value)
            near = (right for w, right in self._by_size[_size(value)] if abs(w - own) <= 1e-4 * abs(w))
            self._known[id(value)] = value, any(agrees(value, right) for right in near)
        return self._known[id(value)][1]

    def known(self, trace: Trace) -> set[Step]:
        """The steps whose values a right answer has too.

        A token or a count turns up in a loop sooner or later, so such values must also come in the same order.
        """
        found: set[Step] = set()
        plain = [series for _, series in self.series() if not isinstance(series[0], np.ndarray)]
        for site, steps in trace.of_site.items():
            if isinstance(steps[0].value, np.ndarray) or not site.is_whole or len(steps) > MAX_TURNS:
                found.update(step for step in steps if self.holds(step.value))
            else:
                found.update(steps[: max((_shared(steps, series) for series in plain), default=0)])
        for step in trace.steps:
            if step.site.is_variable and len(step.sources) == 1 and (made := step.sources[0]) not in found:
                found -= {step} if is_same(step.value, made.value) else set()
        return found

    def out_of_order(self, trace: Trace) -> Iterator[Step]:
        """In a loop, the first array that right answers have at another turn, after the same ones as theirs."""
        arrays = [series for _, series in self.series() if isinstance(series[0], np.ndarray) and series[1:]]
        for site, steps in trace.of_site.items():
            if site.is_whole and isinstance(steps[0].value, np.ndarray) and steps[1:]:
                shared = max((_shared(steps, series) for series in arrays), default=0)
                yield from (step for step in steps[shared : shared + 1] if shared and self.holds(step.value))

    def series(self) -> Iterator[tuple[int, list[Any]]]:
        """Each with a key, which stands for the same quantity in every case."""
        for key, numbers in self.landmarks.series.items():
            yield key, [self.landmarks.values[number] for number in numbers]

    def series_of(self, key: int) -> list[Any] | None:
        numbers = self.landmarks.series.get(self.landmarks.twins.get(key, key))
        return [self.landmarks.values[number] for number in numbers] if numbers else None


def _shared(steps: list[Step], series: list[Any]) -> int:
    """For how many turns they agree."""
    pairs = enumerate(zip(steps, series, strict=False))
    return next(
        (turn for turn, (step, right) in pairs if not is_same(step.value, right)),
        min(len(steps), len(series)),
    )


def weight(value: Any) -> float:
    """A number that does not depend on the layout."""
    if isinstance(value, np.ndarray):
        sizes = np.abs(value.astype(np.float64))
        return float(sizes.sum(where=sizes < 1e30))
    return 0.0


def _size(value: Any) -> tuple[str, int]:
    return kind_of(value), value.size if isinstance(value, np.ndarray) else 0


def digest(array: np.ndarray) -> list[float]:
    """Its size and two sums, of which the second depends on the order."""
    numbers = np.nan_to_num(array.astype(np.float64), nan=0, posinf=0, neginf=0).ravel()
    uneven = np.abs(numbers + 0.37) @ (1.5 + np.sin(np.arange(array.size) ** 2))
    return [array.size, *(float(f"{total:.7g}") for total in (weight(array), uneven))]


def same_digest(first: list[float], second: list[float]) -> bool:
    return all(abs(a - b) <= 3e-6 * abs(b) for a, b in zip(first, second, strict=True))
