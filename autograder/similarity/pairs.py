"""From the works of a class to its pairs, most alike first, and to the groups that they form."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np

from autograder.lms.sheets import as_text, csv_text
from autograder.similarity.ranking import Ranking
from autograder.similarity.works import Aspect, Kind, Reader, Work

MAX_WORKS = 10_000
PARTNERS = 10  # Kept for each student, so that one large group cannot crowd out the others.
NOTABLE, _IN_A_GROUP = 0.5, 0.45
_LEAST = 0.001
_FEW = 3  # Works with the same wrong results.
_OUR_COMMENTS = 10  # Phrases.


@dataclass(frozen=True)
class Pair:
    """`first` and `second` are places among the works. The first is always of this class."""

    first: int
    second: int
    score: float


class Comparison:
    """`works` holds the class, then earlier terms, then our solutions, then what anybody might write."""

    def __init__(self, students: Sequence[Work], earlier: Sequence[Work], reader: Reader) -> None:
        ours, compared = reader.ours(), len(students) + len(earlier)
        self.students, self.earlier = range(len(students)), range(len(students), compared)
        self.ours = range(compared, compared + len(ours))
        self.works = [*students, *earlier, *ours, *reader.expected()]
        self.ranking = Ranking(self.works, compared, self.ours)
        self.links = _links(self._within_and_earlier())
        self._groups = sorted(
            sorted(group) for group in nx.connected_components(self.links) if len(group) > 2
        )
        for group in self._groups:
            self.ranking.count_once(group)
        found = self._within_and_earlier() | {pair for s in self.students if (pair := self._with_ours(s))}
        self.pairs = sorted(found, key=lambda pair: (-pair.score, pair.first, pair.second))

    def as_csv(self) -> str:
        rows = [
            [as_text(self.works[pair.first].id), as_text(self.works[pair.second].id), f"{pair.score:.4f}"]
            for pair in self.pairs
        ]
        return csv_text([["student_a", "student_b", "score"], *rows])

    def stands_out(self, pair: Pair) -> bool:
        is_linked = pair.score >= NOTABLE or self.links.has_edge(pair.first, pair.second)
        return is_linked or pair.second in self.ours or self._share_a_rare_output(pair)

    def _share_a_rare_output(self, pair: Pair) -> bool:
        first, second = self.works[pair.first].features, self.works[pair.second].features
        return any(
            np.array_equal(own, second[aspect])
            and self.ranking.tables[aspect].holders(own.tolist())[0] <= _FEW
            for aspect, own in first.items()
            if aspect.kind is Kind.OUTPUT and aspect in second
        )

    def groups(self) -> list[list[Work]]:
        """Three or more works that are linked, directly or through one another."""
        return [[self.works[place] for place in group] for group in self._groups]

    def _within_and_earlier(self) -> set[Pair]:
        return {pair for student in self.students for pair in self._partners(student)}

    def _partners(self, student: int) -> list[Pair]:
        between, pairs = self.ranking.between, []
        for other in np.argsort(-between[student], kind="stable")[:PARTNERS].tolist():
            first, second = sorted([student, other])
            pairs.append(Pair(first, second, self.ranking.score_of(between[first, second])))
        return [pair for pair in pairs if pair.score >= _LEAST]

    def _with_ours(self, student: int) -> Pair | None:
        """Right code may equal ours by nature. Our words do not, however many in the class have them."""
        work, score = self.works[student], self.ranking.score_of(self.ranking.with_ours[student])
        own, ours = (
            w.features.get(Aspect(Kind.COMMENTS), np.empty(0)) for w in (work, self.works[self.ours[0]])
        )
        has_our_words = work.notices or len(np.intersect1d(own, ours)) >= _OUR_COMMENTS
        if not (has_our_words or score >= NOTABLE):
            return None
        return Pair(student, self.ours[0], max(score, NOTABLE) if work.notices else score)


def _links(pairs: Collection[Pair]) -> nx.Graph:
    """The pairs that stand out. What three or more share is less rare, so in a triangle a lower score will do."""
    links = nx.k_truss(nx.Graph([(p.first, p.second) for p in pairs if p.score >= _IN_A_GROUP]), 3)
    links.add_edges_from((p.first, p.second) for p in pairs if p.score >= NOTABLE)
    return links
