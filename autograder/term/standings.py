"""Each student's cells and total, under the course file's [totals]."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from autograder.errors import UserError
from autograder.policy.course_file import Course
from autograder.policy.habits import Accommodation
from autograder.term.cells import Cell, State, with_lateness_settled
from autograder.term.folders import Folder
from autograder.term.identity import Identity
from autograder.term.weighing import Part, mean, to_drop

_RECENT, _FALL = (
    2,
    0.2,
)  # The last two scores, and how far below the earlier ones they must be to be pointed out.


@dataclass(frozen=True)
class Column:
    assignment: str
    title: str
    max_score: float
    weight: float


@dataclass(frozen=True)
class Standing:
    """`share` is of all that is settled. It is final only if nothing is pending. `worries` are for the page."""

    person: Identity
    cells: dict[str, Cell]
    share: float | None
    late_days_left: int
    worries: list[str]
    is_pending: bool

    @property
    def final(self) -> float | None:
        return None if self.is_pending else self.share

    def having(self, state: State) -> list[str]:
        return [name for name, cell in self.cells.items() if cell.state == state]


def columns_of(folders: Sequence[Folder], course: Course) -> list[Column]:
    """In the order of the deadlines if all have one, and else in that of the ids."""
    weights, columns = course.totals.weights, dict[str, Column]()
    for folder in folders:
        name, most = folder.assignment, folder.results.max_score
        if weights and name not in weights:
            raise UserError(
                f"{course.path} has `weights`, and none for {name}, the assignment of {folder.path}."
            )
        if name in columns and abs(columns[name].max_score - most) > 1e-6:
            raise UserError(
                f"{folder.path} has assignment {name} out of {most:g}, and another folder out of "
                f"{columns[name].max_score:g}. Are the written answers marked in only one of them?"
            )
        columns[name] = Column(name, folder.results.title, most, weights.get(name, most))
    if not any(column.weight for column in columns.values()):
        raise UserError(f"{course.path} gives each of these assignments a weight of 0.")
    dues = {name: due for name in sorted(columns) if (due := course.terms(name).due)}
    return [
        columns[name] for name in [*sorted(dues, key=dues.__getitem__), *sorted(columns.keys() - dues.keys())]
    ]


def max_total(columns: Sequence[Column], course: Course) -> float:
    """The same for everybody, so that totals can be compared whatever was dropped or excused."""
    policy = course.totals
    if policy.weights:
        return 100
    lightest = sorted(column.weight for column in columns if column.assignment not in policy.never_drop)
    return sum(column.weight for column in columns) - sum(
        lightest[: min(policy.drop_lowest, len(columns) - 1)]
    )


def standing_of(
    person: Identity, cells: Mapping[str, Cell], columns: Sequence[Column], course: Course, own: Accommodation
) -> Standing:
    """Late days that went to work which is dropped anyway are given to the next that can use them."""
    first = _standing(person, cells, columns, course, own, ())
    wasted = [name for name, cell in first.cells.items() if cell.is_dropped and cell.late_days]
    second = _standing(person, cells, columns, course, own, wasted) if wasted else first
    return second if (second.share or 0) >= (first.share or 0) else first


def _standing(
    person: Identity,
    cells: Mapping[str, Cell],
    columns: Sequence[Column],
    course: Course,
    own: Accommodation,
    unspent: Collection[str],
) -> Standing:
    policy, settled = course.totals, {}
    budget = policy.late_days if own.late_days is None else own.late_days
    for column in columns:
        cell = with_lateness_settled(
            cells[column.assignment],
            course,
            own.extra_days,
            budget if column.weight and column.assignment not in unspent else 0,
        )
        settled[column.assignment], budget = cell, budget - cell.late_days
    parts = {
        column.assignment: Part(score / column.max_score, column.weight)
        for column in columns
        if (score := settled[column.assignment].score) is not None
    }
    is_pending = any(settled[c.assignment].state == State.pending and c.weight for c in columns)
    dropped = to_drop(
        parts, policy.drop_lowest if own.drop_lowest is None else own.drop_lowest, policy.never_drop
    )
    share = mean([part for name, part in parts.items() if name not in dropped])
    settled |= {name: replace(settled[name], is_dropped=True) for name in dropped if not is_pending}
    return Standing(
        person, settled, share, budget, _worries(settled, parts, share, policy.behind_below), is_pending
    )


def _worries(
    cells: Mapping[str, Cell], parts: Mapping[str, Part], share: float | None, below: float
) -> list[str]:
    """Work that is dropped still tells of how a student is doing."""
    worries, shares = [], [part.share for part in parts.values()]
    if share is not None and round(100 * share, 2) < below:
        worries.append(f"Below {below:g}%")
    missing = [name for name, cell in cells.items() if cell.state == State.missing]
    if missing[1:] or missing == [*cells][-1:]:
        worries.append(f"Missing {', '.join(missing)}")
    if shares[_RECENT:]:
        before, lately = fmean(shares[:-_RECENT]), shares[-_RECENT:]
        if max(lately) < before and before - fmean(lately) >= _FALL:
            worries.append(f"Down from {before:.0%} to {fmean(lately):.0%} in the last two")
    return worries
