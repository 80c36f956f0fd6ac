"""Commands for instructors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.progress import MofNCompleteColumn, Progress

from autograder.cores import usable_cores
from course.cli.options import TIME_LIMIT, AssignmentId, OwnCourse, TimeLimit
from course.cli.output import echo

Out = Annotated[Path, typer.Option(help="The folder to write to.")]
CourseFile = Annotated[Path, typer.Option(help="The course file, with the secret seed. Made if absent.")]

COURSE_FILE = Path("course.toml")
LAYOUTS = "plain, canvas, moodle, blackboard, brightspace or nbgrader"


class Target(StrEnum):
    student = "student"
    nbgrader = "nbgrader"
    gradescope = "gradescope"


def _lms(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Your LMS")


def _running(text: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Running students' code", **limits)


def grade(
    submissions: Annotated[
        Path, typer.Argument(help="An LMS download, or a folder or zip of ID.ipynb, ID.py, ID.zip or ID/.")
    ],
    assignment: AssignmentId,
    out: Out,
    course: CourseFile = COURSE_FILE,
    time_limit: TimeLimit = TIME_LIMIT,
    jobs: Annotated[int | None, _running("Submissions to run at once.", min=1, show_default="cores")] = None,
    gradebook: Annotated[
        Path | None, _lms("A Canvas export or Moodle worksheet, to fill in as upload.csv.")
    ] = None,
    column: Annotated[str | None, _lms("The gradebook's column for these grades.")] = None,
    overwrite: Annotated[bool, _lms("Replace grades that the gradebook already has.", "--overwrite")] = False,
    roster: Annotated[Path | None, _lms("Who is in the class, if no gradebook says so.")] = None,
    lms: Annotated[str | None, _lms(f"The layout, if it is not recognised: {LAYOUTS}.")] = None,
    nbgrader: Annotated[Path | None, _lms("An nbgrader course, whose gradebook gets the scores.")] = None,
    isolation: Annotated[bool, _running("Close files, the network and other processes to it.")] = True,
    require_isolation: Annotated[
        bool, _running("Stop if a protection is missing.", "--require-isolation")
    ] = False,
    memory_limit: Annotated[int, _running("Megabytes that one submission may take.", min=50)] = 1000,
    device: Annotated[str, _running("cpu, or a GPU such as cuda.")] = "cpu",
    spawn: Annotated[bool, _running("Start a new Python for each student, as on macOS.", "--spawn")] = False,
    fresh: Annotated[bool, _running("Also run the submissions that are unchanged.", "--fresh")] = False,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="These are the whole class: forget the folder's earlier batches."),
    ] = False,
) -> None:
    """Grade a class: grades.csv, results.json, report.html and a feedback page for each student.

    A late batch that is graded into the same folder joins it. Markers, attempts, zeros for missing work and
    holding the upload are set in the course file.
    """
    from autograder.grading.classroom import Options
    from autograder.isolation.sandbox import CAN_FORK
    from course.instructor.assignments import load
    from course.instructor.teaching import Grading

    options = Options(
        isolate=isolation,
        require_isolation=require_isolation,
        fork=CAN_FORK and not spawn,
        device=device,
        memory_limit=memory_limit * 1_000_000,
        fresh=fresh,
        say=_say,
    )
    grading = Grading(
        submissions,
        load(assignment, course),
        out,
        course_file=course,
        time_limit=time_limit,
        jobs=jobs or usable_cores(),
        options=options,
        layout=lms,
        roster=roster,
        gradebook=gradebook,
        column=column,
        overwrite=overwrite,
        nbgrader=nbgrader,
        is_whole_class=replace,
    )
    try:
        grading.run(_progress_bar)
    except KeyboardInterrupt:
        typer.echo("Interrupted. Run the same command to resume.", err=True)
        raise typer.Exit(130) from None


def totals(
    folders: Annotated[list[Path], typer.Argument(help="The --out folder of each assignment.")],
    out: Out,
    course: Annotated[
        Path | None,
        typer.Option(
            help="The course file, with the weights and the other rules.",
            show_default="course.toml, or the one they were graded with",
        ),
    ] = None,
    gradebook: Annotated[Path | None, _lms("An export of the gradebook, to fill in as upload.csv.")] = None,
    column: Annotated[str | None, _lms("The gradebook's column for the totals.")] = None,
    overwrite: Annotated[bool, _lms("Replace totals that were entered by hand.", "--overwrite")] = False,
    roster: Annotated[Path | None, _lms("Who is in the class, with all their ids.")] = None,
    lms: Annotated[
        str | None,
        _lms("Without a gradebook, write upload.csv for canvas, moodle, blackboard or brightspace."),
    ] = None,
) -> None:
    """Join a term's grades: totals.csv, a page of who is falling behind, and an upload."""
    from course.instructor.totalling import Totalling

    for line in Totalling(folders, out, course, gradebook, column, overwrite, roster, lms).run():
        _say(line)


def release(
    assignment: AssignmentId,
    to: Annotated[Target, typer.Option(help="Who or what it is for.")],
    out: Out,
    course: CourseFile = COURSE_FILE,
    earlier: Annotated[bool, typer.Option(help="Give students the answers to earlier assignments.")] = True,
    time_limit: TimeLimit = TIME_LIMIT,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a notebook that differs.")] = False,
    rubrics: Annotated[
        bool, typer.Option("--rubrics", help="Give students the written questions' rubrics.")
    ] = False,
) -> None:
    """Pack an assignment: a handout for students, an nbgrader source course, or a Gradescope zip."""
    from course.instructor import releasing

    notes = releasing.release(
        assignment,
        to,
        out,
        course,
        _say,
        time_limit=time_limit,
        earlier=earlier,
        overwrite=overwrite,
        rubrics=rubrics,
    )
    print("\n".join(notes))


def similar(
    submissions: Annotated[
        Path, typer.Argument(help="What `course grade` takes, or the folder that it wrote.")
    ],
    assignment: AssignmentId,
    out: Out,
    earlier: Annotated[
        list[Path] | None, typer.Option(help="An earlier term's submissions. Give it once for each term.")
    ] = None,
    grades: Annotated[
        Path | None, typer.Option(help="The class's graded folder, which has its wrong results already.")
    ] = None,
    student: Annotated[
        list[str] | None, typer.Option(help="Show only this student's pairs on the page. May be repeated.")
    ] = None,
    course: OwnCourse = None,
    roster: Annotated[Path | None, _lms("A roster or a gradebook, for names and groups.")] = None,
    lms: Annotated[str | None, _lms(f"The layout, if it is not recognised: {LAYOUTS}.")] = None,
    run: Annotated[
        bool | None,
        _running(
            "Run the answers, to compare their wrong results.", show_default="up to 150, without --grades"
        ),
    ] = None,
    time_limit: Annotated[float, _running("Seconds of CPU time for one exercise.", min=0.1)] = 2,
    jobs: Annotated[int | None, _running("Submissions to run at once.", min=1, show_default="cores")] = None,
) -> None:
    """Rank pairs of similar work, and show them side by side: pairs.csv and similar.html. No grade changes."""
    from course.instructor.assignments import load
    from course.instructor.comparing import Comparing

    Comparing(
        submissions,
        load(assignment, course),
        out,
        _say,
        course_file=course,
        earlier=earlier or (),
        students=student or (),
        layout=lms,
        roster=roster,
        grades=grades,
        runs_code=run,
        time_limit=time_limit,
        jobs=jobs or usable_cores(),
    ).run(partial(_progress_bar, task_name="Running"))


def sample(
    assignment: AssignmentId,
    out: Out,
    students: Annotated[int, typer.Option(min=1, help="The size of the class.")] = 24,
    lms: Annotated[str, typer.Option(help=f"Name the files as a download would: {LAYOUTS}.")] = "plain",
    course: OwnCourse = None,
) -> None:
    """Write a synthetic class, made from right variants and known mistakes, to try grading on."""
    from course.instructor.sampling import write_sample

    print("\n".join(write_sample(assignment, course, out, students, lms)))


def _say(line: str) -> None:
    """Names come from students, and must not start lines of their own."""
    echo(line.replace("\n", r"\n"))


@contextmanager
def _progress_bar(total: int, task_name: str = "Grading") -> Iterator[Callable[[], None]]:
    """It is drawn by hand, because a thread that drew it could hold a lock when the markers are forked."""
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, transient=True, auto_refresh=False) as bar:
        task = bar.add_task(task_name, total=total)
        yield lambda: bar.update(task, advance=1, refresh=True)
