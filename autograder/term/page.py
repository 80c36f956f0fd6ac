"""The page of who is falling behind, and the same in a few lines for the terminal."""

import os
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from urllib.parse import quote

from autograder.policy.course_file import Course
from autograder.reports.html import page_name, render
from autograder.term.cells import Cell, State
from autograder.term.joining import Term
from autograder.term.standings import Standing

_MAX_SHOWN = 20


def behind(term: Term) -> list[Standing]:
    return sorted((s for s in term.standings if s.worries), key=lambda standing: standing.share or 0)


def rules(term: Term, course: Course) -> str:
    policy = course.totals
    weights = ", ".join(f"{column.assignment}: {column.weight:g}" for column in term.columns)
    said = [f"The weights are {weights}." if policy.weights else "Each assignment weighs its points."]
    if policy.drop_lowest:
        never = f", and never {' or '.join(policy.never_drop)}" * bool(policy.never_drop)
        said.append(
            f"The lowest {'is' if policy.drop_lowest == 1 else f'{policy.drop_lowest} are'} dropped{never}."
        )
    if policy.late_days:
        said.append(f"Each student has {policy.late_days} late day{'s' * (policy.late_days != 1)}.")
    return " ".join([*said, f"Missing work counts as 0. Totals are out of {term.max_total:g}."])


def term_page(term: Term, course: Course, out: Path) -> str:
    pages = {folder.path: (folder.path / "feedback").resolve() for folder in term.folders}
    ways = {path: Path(os.path.relpath(folder, out.resolve())).as_posix() for path, folder in pages.items()}

    def link(cell: Cell) -> str:
        if not (cell.folder and cell.student) or cell.student.status == "missing":
            return ""
        name = page_name(cell.student.student_id)
        return quote(f"{ways[cell.folder.path]}/{name}") if (pages[cell.folder.path] / name).exists() else ""

    shares = [standing.share for standing in term.standings if standing.share is not None]
    return render(
        "totals.html",
        results=term,
        behind=behind(term),
        rules=rules(term, course),
        median=median(shares) if shares else None,
        policy=course.totals,
        link=link,
    )


def summary(term: Term, course: Course) -> Iterator[str]:
    waiting = [standing for standing in term.standings if standing.is_pending]
    names = ", ".join(column.assignment for column in term.columns)
    yield f"Assignments {names}: {len(term.standings)} students, {len(waiting)} of them with no total yet."
    yield f"  {rules(term, course)}"
    for standing in waiting[:_MAX_SHOWN]:
        causes = " ".join(f"{name}: {standing.cells[name].note}" for name in standing.having(State.pending))
        yield f"  No total for {standing.person.label}. {causes}"
    if waiting[_MAX_SHOWN:]:
        yield "  The page lists the others."
    for heading, state in (("Missing, and counted as 0", State.missing), ("Excused", State.excused)):
        if who := [f"{s.person.label} {', '.join(own)}" for s in term.standings if (own := s.having(state))]:
            yield f"  {heading}: {'; '.join(who)}."
    for standing in term.standings:
        for name, cell in standing.cells.items():
            if cell.state == State.graded and cell.note:
                yield f"  {standing.person.label}, {name}: {cell.note}"
    yield from (f"  {warning}" for warning in term.warnings)
