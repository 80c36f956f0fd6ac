"""`course list` and `course status`, over the book's assignments and an instructor's own."""

import json
from collections.abc import Sequence
from pathlib import Path

from course.catalog import Listing, listings, using
from course.student.own_checks import available, installed_own
from course.student.progress import progress


def every_listing(course_file: Path | None) -> list[Listing]:
    return [*listings(), *(load().listing for load in available(course_file).values())]


def as_json(found: Sequence[Listing]) -> str:
    fields = ("id", "points", "known_mistakes")
    rows = [
        {
            "id": x.id,
            "title": x.title,
            "exercises": [{f: getattr(e, f) for f in fields} for e in x.exercises],
            "questions": [{"id": q.id, "points": q.points} for q in x.questions],
        }
        for x in found
    ]
    return json.dumps(rows, indent=2)


def as_text(found: Sequence[Listing]) -> str:
    lines = []
    for assignment in found:
        lines.append(f"{assignment.id}  {assignment.title}  ({assignment.name}.ipynb)")
        for e in assignment.exercises:
            time = f"{e.minutes:>3} min" if e.minutes else ""
            lines.append(f"      {e.id:<32}{e.points:>3g} pt  {time:7}  {e.known_mistakes:>3} known mistakes")
        for number, q in enumerate(assignment.questions, start=1):
            lines.append(f"      {q.id:<32}{q.points:>3g} pt  written question {number}")
    return "\n".join(lines)


def status_report(course_file: Path | None) -> str:
    """With the handout of an instructor's own assignment, the book's are shown only once they are begun."""
    book = progress()
    reports = [book.report()] if not installed_own() else ["\n".join(book.table())] if book.done else []
    for load in available(course_file).values():
        with using(load()):
            reports.append(progress().report())
    return "\n\n".join(reports)
