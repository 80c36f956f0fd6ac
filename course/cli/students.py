"""Commands for readers and students. None of them needs `solutions`, but for building the book."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from course.cli.options import TIME_LIMIT, OwnCourse, SomeAssignment, TimeLimit
from course.site.book import book_server, build_book
from course.site.printer import find_printer
from course.student import overview
from course.student.starting import begin


def list_assignments(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False, course: OwnCourse = None
) -> None:
    """List the assignments, with their exercises and written questions."""
    found = overview.every_listing(course)
    print(overview.as_json(found) if as_json else overview.as_text(found))


def start(
    folder: Annotated[
        Path | None,
        typer.Argument(help="Where your work goes.", show_default="where you last worked, or coursework"),
    ] = None,
    assignment: Annotated[str | None, typer.Option(help="Open this one.", show_default="the next")] = None,
    lab: Annotated[bool, typer.Option(help="Then open JupyterLab.")] = True,
    lab_option: Annotated[
        list[str] | None, typer.Option(help="For JupyterLab, such as --no-browser.")
    ] = None,
) -> None:
    """Copy the notebooks into a folder of your own, and open JupyterLab. Your work is never overwritten."""
    raise typer.Exit(
        begin(folder, assignment, (lab_option or []) if lab else None, partial(print, flush=True))
    )


def status(course: OwnCourse = None) -> None:
    """Show which exercises you have passed, and what to do next."""
    print(overview.status_report(course))


def check(
    notebook: Annotated[Path, typer.Argument(help="A saved notebook, or a .py file.")],
    assignment: SomeAssignment = None,
    time_limit: TimeLimit = TIME_LIMIT,
    course: OwnCourse = None,
    rubric: Annotated[
        bool, typer.Option("--rubric", help="Show the rubric of each question that you have answered.")
    ] = False,
) -> None:
    """Run the public checks on a notebook. Exits with 1 if a graded exercise fails."""
    from course.student.file_report import report_on

    text, passed = report_on(notebook, time_limit, assignment, course, rubric)
    print(text)
    raise typer.Exit(0 if passed else 1)


def book(
    serve: Annotated[bool, typer.Option("--serve", help="Then serve the pages on this machine.")] = False,
    solutions: Annotated[bool, typer.Option(help="Include the folded solutions.")] = True,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port for --serve.")] = 8000,
    chapter: Annotated[str | None, typer.Option(help="Preview one chapter or page, under build.")] = None,
    out: Annotated[Path | None, typer.Option(help="Build into OUT/_build/html.")] = None,
    pdf: Annotated[bool, typer.Option("--pdf", help="Also print it, to _build/course.pdf.")] = False,
) -> None:
    """Build the book and its slides into book/_build/html."""
    printer = find_printer() if pdf else None
    print("Building the book, and running the code in its pages...", flush=True)
    pages = build_book(solutions, chapter, out)
    print(f"The book: {(pages / 'index.html').as_uri()}")
    if printer:
        print("Printing it...", flush=True)
        print(f"The PDF: {printer(pages)}")
    if serve:
        with book_server(pages, port) as server, suppress(KeyboardInterrupt):
            print(f"Serving it at http://127.0.0.1:{server.server_port}/ until you press Ctrl+C.", flush=True)
            server.serve_forever()
