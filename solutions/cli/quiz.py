"""The command that writes a chapter's quiz for an LMS or for paper."""

from enum import StrEnum
from typing import Annotated

import typer

from course.cli.instructors import COURSE_FILE, CourseFile, Out
from course.cli.output import echo


class Destination(StrEnum):
    canvas = "canvas"
    moodle = "moodle"
    paper = "paper"


def quiz(
    chapter: Annotated[list[str], typer.Option(help="A number such as 03, or several: 03-06 or 03,05.")],
    to: Annotated[Destination, typer.Option(help="Where students will take it.", case_sensitive=False)],
    out: Out,
    course: CourseFile = COURSE_FILE,
    variants: Annotated[
        int | None, typer.Option(help="How many of each question.", show_default="20, or 4 on paper")
    ] = None,
    numbers_only: Annotated[
        bool, typer.Option("--numbers-only", help="Leave out the choices, whose answers are in the book.")
    ] = False,
) -> None:
    """Write many variants of a chapter's quiz: for Canvas, for Moodle, or as a printable exam with its key."""
    from solutions.quizzes.setting import write_quiz

    write_quiz(chapter, to, out, course, variants, numbers_only, echo)
