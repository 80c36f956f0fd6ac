"""The term as sheets: totals.csv, details.csv, and the upload for an LMS."""

import re
from collections.abc import Sequence

from autograder.errors import UserError
from autograder.grading.results import ClassResults, StudentMark
from autograder.intake.answers import listed
from autograder.lms.gradebooks import Gradebook, filled
from autograder.lms.sheets import as_text, csv_text, number_text
from autograder.lms.uploads import Uploads
from autograder.term.cells import State
from autograder.term.identity import Identity
from autograder.term.joining import GRADEBOOK, Term
from autograder.term.standings import Standing

SYSTEMS = ("canvas", "moodle", "blackboard", "brightspace")


def totals_table(term: Term) -> str:
    """What is pending is empty. Names come last, if there are any."""
    has_names = any(s.person.label != s.person.student_id for s in term.standings)
    rows = [["student_id", *(as_text(c.assignment) for c in term.columns), "total", *["name"] * has_names]]
    for standing in term.standings:
        cells = ["EX" if c.state == State.excused else number_text(c.score) for c in standing.cells.values()]
        who, name = as_text(standing.person.student_id), as_text(standing.person.name)
        rows.append([who, *cells, number_text(term.total(standing)), *[name] * has_names])
    return csv_text(rows)


def details_table(term: Term) -> str:
    """A row for each student and assignment, with all that went into the total."""
    rows = [["student_id", "name", "assignment", "id_there", "state", "score", "max_score", "weight"]]
    rows[0] += ["dropped", "late_days_used", "note"]
    for standing in term.standings:
        for column, cell in zip(term.columns, standing.cells.values(), strict=True):
            there = cell.student.student_id if cell.student else ""
            texts = standing.person.student_id, standing.person.name, column.assignment, there, cell.state
            numbers = map(number_text, (cell.score, column.max_score, column.weight))
            rest = "yes" * cell.is_dropped, str(cell.late_days or ""), as_text(cell.note)
            rows.append([*map(as_text, texts), *numbers, *rest])
    return csv_text(rows)


def filled_gradebook(term: Term, book: Gradebook, overwrite: bool, uploads: Uploads) -> tuple[str, list[str]]:
    """The totals go in as percentages, or scaled to the column's points."""
    students = [
        StudentMark(s.person.student_id, "graded", _percent(s), name=s.person.name) for s in term.standings
    ]
    places = {
        standing.person.student_id: entry.place
        for standing in term.standings
        for entry in standing.person.entries
        if entry.source == GRADEBOOK
    }
    if not places:
        raise UserError(f"Nobody in {book.sheet.path} has an id or a name that the folders have.")
    return filled(
        book, ClassResults("", "", False, "", 100, {}, {}, [], students), overwrite, uploads, places
    )


def import_file(term: Term, system: str, column: str) -> tuple[str, list[str]]:
    """The least that the LMS imports. Whoever has no total is left out, as an empty cell would erase a grade."""
    ready = [(s, _id_in(system, s.person, term)) for s in term.standings if s.final is not None]
    grades = [(s.person, as_text(who), number_text(round(_percent(s) or 0, 2))) for s, who in ready if who]
    rows: Sequence[Sequence[str]]
    match system:
        case "canvas":
            is_number = all(who.isdecimal() for _, who, _ in grades)
            rows = [
                ["Student", "ID", "SIS Login ID", "Section", column],
                ["    Points Possible", "", "", "", "100"],
            ]
            rows += [
                [as_text(p.name), *((who, "") if is_number else ("", who)), "", x] for p, who, x in grades
            ]
        case "moodle":
            rows = [
                ["Email address", "Full name", column],
                *([who, as_text(p.name), x] for p, who, x in grades),
            ]
        case "blackboard":
            rows = [["Username", column], *([who, x] for _, who, x in grades)]
        case _:
            rows = [["Username", f"{column} Points Grade", "End-of-Line Indicator"]]
            rows += [[f"#{who}", x, "#"] for _, who, x in grades]
    notes = [f"{len(grades)} totals are in it, out of 100, under “{column}”."]
    if unknown := [standing.person.label for standing, who in ready if not who]:
        notes.append(
            f"Left out, as no id is known that {system.capitalize()} imports: {listed(unknown)}. Give its export as "
            "--gradebook."
        )
    return csv_text(rows), notes


def _percent(standing: Standing) -> float | None:
    return None if standing.final is None else 100 * standing.final


def _id_in(system: str, person: Identity, term: Term) -> str:
    """Canvas and Blackboard take the id of their downloads. The numbers in the others' downloads are of no use."""
    own = [
        e
        for e in person.entries
        if e.assignment and e.ids and term.folders[e.source].results.layout == system
    ]
    logins = [text for text in person.ids if "@" not in text and not text.isdecimal()]
    match system:
        case "moodle":
            choices = [text for text in person.ids if "@" in text]
        case "brightspace":
            choices = logins
        case "canvas":
            choices = [e.ids[0] for e in own if re.fullmatch(r"\d+", e.ids[0])] or logins
        case _:
            choices = [entry.ids[0] for entry in own] or logins or person.ids
    return choices[0] if choices else ""
