"""Several people's marks for one answer. Where they differ, none counts until somebody decides who has seen them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from autograder.errors import UserError
from autograder.marks.entries import Mark, answer_id, shown
from autograder.marks.returns import MAIN, Given
from autograder.marks.sheet import MarkSheet

Answers = Mapping[str, Mapping[str, str | None]]  # By student and question.


@dataclass(frozen=True)
class Opinions:
    """All that was said of one item of one student's. The `stale` marks were given to an answer since replaced."""

    standing: list[Given] = field(default_factory=list)
    overruled: list[Given] = field(default_factory=list)
    stale: list[Given] = field(default_factory=list)
    taken_back: list[Given] = field(default_factory=list)

    @property
    def with_points(self) -> list[Given]:
        return [given for given in self.standing if given.mark.points is not None]

    @property
    def is_disputed(self) -> bool:
        return any(_differ(self.with_points[0], other) for other in self.with_points[1:])

    @property
    def mark(self) -> Mark:
        """A student sees no comment on a mark that is in dispute."""
        if self.is_disputed:
            return Mark(None)
        comments = dict.fromkeys(given.mark.comment for given in self.standing if given.mark.comment)
        return Mark(self.with_points[0].mark.points if self.with_points else None, "\n\n".join(comments))

    @property
    def everything(self) -> list[Given]:
        return [*self.standing, *self.overruled, *self.stale, *self.taken_back]

    def by(self, marker: str) -> "Opinions":
        """What one marker would find if nobody else had marked."""
        own = [given for given in (*self.standing, *self.overruled) if given.marker == marker]
        standing, stale = _unreplaced(own), [given for given in self.stale if given.marker == marker]
        return Opinions(standing, [given for given in own if given not in standing], stale, self.taken_back)


def merge(
    sheet: MarkSheet, returned: Sequence[Given], answers: Answers, limits: Mapping[str, float]
) -> dict[str, dict[str, Opinions]]:
    """By student and item, for each that has a mark outside marks.csv."""
    gathered: dict[tuple[str, str], list[Given]] = {}
    for given in returned:
        if place := sheet.place_of(given.student, given.item, given.mark, limits):
            gathered.setdefault(place, []).append(given)
    own, merged = sheet.marks(limits), dict[str, dict[str, Opinions]]()
    for (who, item), all_given in gathered.items():
        latest = [replace(g, mark=sheet.checked(who, item, g.mark, limits)) for g in _latest(all_given)]
        taken_back = [given for given in latest if given.mark.points is None and not given.mark.comment]
        latest = [given for given in latest if given not in taken_back]
        is_answer = item in answers.get(who, {})
        now = answer_id(shown(answers[who][item])) if is_answer else ""
        stale = [g for g in latest if now and g.mark.answer_id.split()[:1] not in ([], [now])]
        current = [given for given in latest if given not in stale]
        main = Given(who, item, own[who][item], MAIN) if item in own.get(who, {}) else None
        opinions = replace(_weighed(sheet, main, current), stale=stale, taken_back=taken_back)
        if opinions.is_disputed and not is_answer:
            places = " and ".join(given.mark.place for given in opinions.with_points)
            raise UserError(f"{places} give {who} different points for {item}.")
        if main and any(main.token in given.replaces for given in opinions.with_points):
            sheet.confirm(who, item)
        others = [g for g in current if g.mark.points is not None and g in _unreplaced(current)]
        if not main or main.mark.points is None or opinions.is_disputed or main in opinions.standing:
            is_challenged = bool(main and opinions.is_disputed and main in opinions.with_points)
            sheet.show_others(who, item, _words(others), main.mark.points if main and is_challenged else None)
        merged.setdefault(who, {})[item] = opinions
    return merged


def _latest(marks: Sequence[Given]) -> list[Given]:
    """Each sheet that a page saves repeats the ones before it."""
    last = {given.browser: given for given in sorted(marks, key=lambda given: given.marked_at)}
    times = {browser: given.marked_at for browser, given in last.items()}
    newest = [g for g in marks if not g.browser or g.marked_at == times[g.browser]]
    return list({(g.token, g.browser, g.mark.answer_id, g.mark.out_of): g for g in newest}.values())


def _weighed(sheet: MarkSheet, main: Given | None, others: Sequence[Given]) -> Opinions:
    everything = [main, *others] if main else list(others)
    standing = _unreplaced(everything)
    if main and main.mark.points is not None:
        seen = sheet.others_seen(main.student, main.item, main.mark.points).split("; ")
        if beaten := [g for g in standing if g is not main and g.words in seen and _differ(main, g)]:
            standing = [main, *(given for given in standing if given is not main and given not in beaten)]
    return Opinions(standing, [given for given in everything if given not in standing])


def _unreplaced(marks: Sequence[Given]) -> list[Given]:
    """Two that each replace the other both stand."""

    def replaces(new: Given, old: Given) -> bool:
        can = new.mark.points is not None or old.mark.points is None
        return can and new is not old and old.token in new.replaces and new.token not in old.replaces

    return [old for old in marks if not any(replaces(new, old) for new in marks)] or list(marks)


def _differ(one: Given, other: Given) -> bool:
    return abs((one.mark.points or 0) - (other.mark.points or 0)) > 0.006


def _words(marks: Sequence[Given]) -> str:
    return "; ".join(dict.fromkeys(given.words for given in marks))


def _told_apart(marks: Sequence[Given]) -> str:
    """One marker may have two sheets, and two people may have used one page."""
    if len({given.marker for given in marks}) == len(marks):
        return _words(marks)
    return "; ".join(f"{given.words} ({given.mark.place})" for given in marks)


def disagreements(merged: Mapping[str, Mapping[str, Opinions]], labels: Mapping[str, str]) -> list[str]:
    return [
        f"{labels[who]}, `{item}`: {_told_apart(opinions.with_points)}."
        for who, own in merged.items()
        for item, opinions in own.items()
        if opinions.is_disputed
    ]


def about_merging(merged: Mapping[str, Mapping[str, Opinions]], labels: Mapping[str, str]) -> Iterator[str]:
    settled, stale = [], []
    for who, own in merged.items():
        for item, opinions in own.items():
            if opinions.is_disputed:
                continue
            counting = opinions.with_points
            if not counting:
                stale += [f"{labels[who]} `{item}` ({g.mark.place})" for g in opinions.stale]
            elif losers := [
                given
                for given in opinions.overruled
                if given.mark.points is not None
                and given.marker != counting[0].marker
                and _differ(given, counting[0])
            ]:
                settled.append(f"{labels[who]} `{item}`: {_words(counting)}, where {_words(losers)}")
    if settled:
        yield f"Decided by somebody who saw the other marks: {'. '.join(settled)}."
    if stale:
        yield f"For an answer that has since changed, and NOT COUNTED until it is marked again: {', '.join(stale)}."
