"""How much each pair of works has in common that the rest of the class does not.

In each aspect, the evidence is a product of three things: how nearly the two are the same, how few others come as
close, and how much there is to share. A pair's evidence is the sum over the aspects.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from autograder.similarity.works import Aspect, Kind, Work

_STRANGERS = 10  # Imagined classmates who share nothing, so that something can be rare in a class of two.
_AS_CLOSE = 0.9
_BY_THE_SMALLER = 0.8  # Between 0 and 1: how far a work may be padded and still be the same.
_BLOCK = 256  # Rows at a time, to bound the memory.
_HALF_WAY = 2.8  # So many short answers that nobody else has make a score of 0.5.


@dataclass(frozen=True)
class _Scale:
    """Shared features whose rarities add up to `ample` count in full. A higher `strictness` forgives less."""

    weight: float
    ample: float
    strictness: float


_SCALES = {
    Kind.STRUCTURE: _Scale(0.6, 30, 3),
    Kind.SPELLING: _Scale(0.45, 40, 4),
    Kind.OUTPUT: _Scale(2.0, 4, 1),
    Kind.WRITING: _Scale(1.0, 60, 2),
    Kind.COMMENTS: _Scale(1.0, 40, 1),
    Kind.NAMES: _Scale(0.5, 40, 3),
    Kind.OTHER_CODE: _Scale(0.7, 80, 2),
}


class Table:
    """Which works have which features, in one aspect."""

    def __init__(self, aspect: Aspect, works: Sequence[Work]) -> None:
        self._scale, nothing = _SCALES[aspect.kind], np.empty(0, np.int64)
        rows = [work.features.get(aspect, nothing) for work in works]
        self._features, columns = np.unique(np.concatenate(rows), return_inverse=True)
        starts = np.cumsum([0, *map(len, rows)])
        shape = len(rows), len(self._features)
        has = sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=shape)
        # To have no wrong output, or no comment, is an outcome too. To leave an exercise out is not.
        peers = Aspect(Kind.STRUCTURE, aspect.item) if aspect.kind is Kind.OUTPUT else aspect
        self._size = _STRANGERS + sum(
            peers in work.features if aspect.item else bool(work.id) for work in works
        )
        self._counts = np.bincount(columns, minlength=shape[1])
        rarity = np.log(self._size / np.maximum(self._counts - 1, 1)).clip(0).astype(np.float32)
        self._weighted, self._has = (has * rarity).tocsr(), has.T.tocsr()
        self._totals = np.maximum(self._weighted.sum(axis=1), 1e-6)

    def evidence(self, rows: Sequence[int], group: Sequence[int] = ()) -> np.ndarray:
        """For each of these works against every work, as seen from the first of the two.

        The members of a `group` do not make one another's likeness common.
        """
        shared = (self._weighted[rows] @ self._has).toarray()
        shared[np.arange(len(rows)), rows] = 0
        own_totals = self._totals[rows, None]
        smaller, larger = np.minimum(own_totals, self._totals), np.maximum(own_totals, self._totals)
        likeness = shared / larger * (larger / smaller) ** _BY_THE_SMALLER
        crowd, is_outside = np.ones_like(shared), np.ones(shared.shape[1], bool)
        is_outside[list(group)] = False
        for own, counts in zip(shared, crowd, strict=True):
            order = np.flatnonzero(own)
            ordered = own[order := order[np.argsort(own[order])]]
            outsiders = ordered[is_outside[order]]
            counts[order] = len(outsiders) - np.searchsorted(outsiders, _AS_CLOSE * ordered)
        crowd += ~is_outside
        amount = 2 * shared / (shared + self._scale.ample)
        rarity = np.log(self._size / crowd).clip(0)
        return self._scale.weight * likeness**self._scale.strictness * rarity * amount

    def holders(self, features: Sequence[int]) -> np.ndarray:
        """How many works have each of these features, which some work has."""
        return self._counts[np.searchsorted(self._features, features)]


class Ranking:
    """`ours` are the places of the works that stand for our solutions. Each aspect is taken from the closest."""

    def __init__(self, works: Sequence[Work], compared: int, ours: range) -> None:
        aspects = dict.fromkeys(aspect for work in works for aspect in work.features)
        self.tables = {aspect: Table(aspect, works) for aspect in aspects}
        self.between = np.zeros((compared, compared), np.float32)
        self.with_ours = np.zeros(compared, np.float32)
        for table in self.tables.values():
            for start in range(0, compared, _BLOCK):
                rows = range(start, min(start + _BLOCK, compared))
                evidence = table.evidence(rows)
                self.between[start : rows.stop] += evidence[:, :compared] / 2
                self.between[:, start : rows.stop] += evidence[:, :compared].T / 2
                self.with_ours[start : rows.stop] += evidence[:, ours].max(axis=1)

    def count_once(self, group: Sequence[int]) -> None:
        """Weighs the pairs inside a group again. Else the more who share one answer, the less it would show."""
        inside = np.zeros((len(group), len(group)), np.float32)
        for table in self.tables.values():
            for start in range(0, len(group), _BLOCK):
                inside[start : start + _BLOCK] += table.evidence(group[start : start + _BLOCK], group)[
                    :, group
                ]
        self.between[np.ix_(group, group)] = (inside + inside.T) / 2

    def score_of(self, evidence: float) -> float:
        """From 0 to 1. A larger class has closer pairs by chance, so it takes more evidence to score the same."""
        return float(evidence / (evidence + _HALF_WAY * np.log(len(self.between) + 2 * _STRANGERS)))
