"""similar.html: the closest pairs side by side, with what they share marked."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
from networkx.utils import UnionFind

from autograder.reports.html import render
from autograder.similarity.features import Span, comment_spans, phrase_spans
from autograder.similarity.pairs import NOTABLE, Comparison, Pair
from autograder.similarity.works import Aspect, Kind, Reader, Work

MOST_SHOWN, FEWEST_SHOWN = 100, 20  # Pairs side by side, in each of the page's lists.
_RARE = 0.05  # Of the class.
_WORTH_NAMING = 1.0  # Evidence.
_UNMARKED, _COMMON, _UNUSUAL = range(3)
_DOCSTRING = re.compile(r'(?<=:\n) +("""[^"]*""")\n')


@dataclass(frozen=True)
class Run:
    text: str
    level: int


@dataclass(frozen=True)
class Section:
    """`same_output` counts the works that give the pair's wrong results, if the two give the same."""

    title: str
    is_code: bool
    evidence: float
    sides: list[list[Run]]
    same_output: int


@dataclass(frozen=True)
class View:
    score: float
    works: list[Work]
    reasons: list[str]
    sections: list[Section]
    notices: list[str]


@dataclass(frozen=True)
class Listing:
    title: str
    views: list[View]
    unshown: list[Pair]


@dataclass(frozen=True)
class LeftOut:
    label: str
    reason: str


@dataclass(frozen=True)
class Heading:
    """What the page says of the run. `chosen` are the students whose pairs are shown, if not everybody's."""

    title: str
    synthetic: bool
    left_out: Sequence[LeftOut] = ()
    notes: Sequence[str] = ()
    chosen: Sequence[str] = field(default_factory=list)


def similar_page(comparison: Comparison, reader: Reader, heading: Heading) -> str:
    works, pairs = comparison.works, comparison.pairs
    if heading.chosen:
        pairs = [
            p for p in pairs if works[p.first].id in heading.chosen or works[p.second].id in heading.chosen
        ]
    others = {
        "Within the class": comparison.students,
        "Against our solutions": comparison.ours,
        "Against earlier terms": comparison.earlier,
    }
    viewer, listings = _Viewer(comparison, reader), []
    for title, places in others.items():
        if places:
            own = [pair for pair in pairs if pair.second in places]
            shown = dict.fromkeys((own if heading.chosen else _worth_showing(own, comparison))[:MOST_SHOWN])
            unshown = [p for p in own if p not in shown and comparison.stands_out(p)]
            listings.append(Listing(title, list(map(viewer.view, shown)), unshown))
    return render("similar.html", results=heading, comparison=comparison, listings=listings, notable=NOTABLE)


def _worth_showing(pairs: Sequence[Pair], comparison: Comparison) -> list[Pair]:
    """Ten works that are all alike make 45 pairs, and nine of those show as much."""
    linked, shown = UnionFind(), list[Pair]()
    for pair in pairs:
        is_notable = comparison.stands_out(pair)
        if linked[pair.first] != linked[pair.second] and (is_notable or len(shown) < FEWEST_SHOWN):
            shown.append(pair)
        if is_notable:
            linked.union(pair.first, pair.second)
    return shown


class _Viewer:
    def __init__(self, comparison: Comparison, reader: Reader) -> None:
        self.comparison, self.reader, self.tables = comparison, reader, comparison.ranking.tables
        self._questions = {q.id: n for n, q in enumerate(reader.assignment.questions, start=1)}
        self._given = "".join(exercise.untouched() for exercise in reader.assignment.exercises)
        self._few = max(3, _RARE * (len(comparison.students) + len(comparison.earlier)))

    def view(self, pair: Pair) -> View:
        works, ours = self.comparison.works, self.comparison.ours
        first, candidates = works[pair.first], ours if pair.second in ours else [pair.second]
        evidence, sections = dict[Aspect, float](), []
        for aspect in (aspect for aspect in first.features if aspect.kind is not Kind.SPELLING):
            found = self.tables[aspect].evidence([pair.first])[0, candidates]
            if aspect.kind is Kind.STRUCTURE:
                found += self.tables[Aspect(Kind.SPELLING, aspect.item)].evidence([pair.first])[0, candidates]
            evidence[aspect], second = float(found.max()), works[candidates[int(found.argmax())]]
            if aspect in first.texts and aspect in second.texts:
                sections.append(self._section(aspect, first, second, evidence[aspect]))
        named = sorted((a for a in evidence if evidence[a] >= _WORTH_NAMING), key=lambda a: -evidence[a])
        sections.sort(key=lambda section: (not section.same_output, -section.evidence))
        notices = first.notices if pair.second in ours else []
        return View(pair.score, [first, works[pair.second]], list(map(self._title, named)), sections, notices)

    def _title(self, aspect: Aspect) -> str:
        match aspect.kind:
            case Kind.STRUCTURE:
                return f"`{aspect.item}`"
            case Kind.OUTPUT:
                return f"the wrong results of `{aspect.item}`"
            case Kind.WRITING:
                return f"question {self._questions[aspect.item]}"
        return aspect.kind.value

    def _section(self, aspect: Aspect, first: Work, second: Work, evidence: float) -> Section:
        levels, sides = self._levels(aspect, first, second), []
        comments = self._levels(Aspect(Kind.COMMENTS), first, second)
        for text in (first.texts[aspect], second.texts[aspect]):
            if aspect.kind is Kind.STRUCTURE:
                text = _DOCSTRING.sub(lambda m: "" if m[1] in self._given else m[0], text)
                spans = [*self.reader.spans(aspect.item, text), *comment_spans(text)]
                sides.append(_runs(text, spans, levels | comments))
            else:
                sides.append(_runs(text, phrase_spans(text), levels))
        output = Aspect(Kind.OUTPUT, aspect.item)
        same = _shared(output, first, second) if aspect.kind is Kind.STRUCTURE else []
        holders = int(self.tables[output].holders(same)[0]) if same else 0
        return Section(self._title(aspect), aspect.kind is not Kind.WRITING, evidence, sides, holders)

    def _levels(self, aspect: Aspect, first: Work, second: Work) -> dict[int, int]:
        if not (shared := _shared(aspect, first, second)):
            return {}
        counts = zip(shared, self.tables[aspect].holders(shared), strict=True)
        return {feature: _UNUSUAL if count <= self._few else _COMMON for feature, count in counts}


def _shared(aspect: Aspect, first: Work, second: Work) -> list[int]:
    if aspect not in first.features or aspect not in second.features:
        return []
    return np.intersect1d(first.features[aspect], second.features[aspect]).tolist()


def _runs(text: str, spans: Sequence[Span], levels: Mapping[int, int]) -> list[Run]:
    """An inner span is painted last, so that a part which differs shows inside one that matches."""
    painted = [_UNMARKED] * len(text)
    for span in sorted(spans, key=lambda span: span.start - span.end):
        level = max((levels.get(feature, _UNMARKED) for feature in span.features), default=_UNMARKED)
        painted[span.start : span.end] = [level] * (span.end - span.start)
    groups = groupby(zip(painted, text, strict=False), key=lambda pair: pair[0])
    return [Run("".join(character for _, character in group), level) for level, group in groups]
