"""The instructor's course file: the secret seed, what counts and for how much, and the deadlines."""

import difflib
import hashlib
import json
import os
import re
import secrets
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any, TypeVar

from autograder.errors import UserError
from autograder.policy.habits import Accommodation, Habits, TermPolicy
from autograder.policy.lateness import LatePolicy
from autograder.policy.schema import (
    AssignmentTable,
    CourseTable,
    HabitsTable,
    LateTable,
    TotalsTable,
    validated,
)
from autograder.policy.toml_slips import explained

FORMAT = 1

_EXAMPLE = """
# All that follows is optional. Take the # from the lines that you want.
#
# timezone = "America/New_York"
# roster = "roster.csv"
# book = "https://example.edu/transformers/"   # Where the class report's links lead.
# assignment_folders = ["our-assignments"]     # Assignments of your own, from `course new`.
#
# These hold for every assignment. Under an assignment's heading, they hold for that one.
# missing_is_zero = true
# hold_upload = true          # No upload until the written answers are marked.
# attempt = "on_time"         # Or "latest", "first" or "best".
# markers = ["ta1", "ta2"]    # Each gets a page and a sheet of their own.
# split = "student"           # Or "question", or "none" for everybody to mark everything.
# hide_names = true           # From those who mark.
#
# [late]
# percent_per_day = 10
# grace_minutes = 5
# zero_after_days = 5
#
# [assignments.03]
# due = 2027-03-01 23:59:00
# exercises = { softmax = 3, scaled_dot_product_attention = 5 }
# questions = ["scale"]
# column = "Homework 3"       # In the gradebook.
# full_credit = ["softmax"]
# excused = ["student05"]
#
# [assignments.03.extensions]
# student07 = 2027-03-04 23:59:00
# "student08@example.edu" = 2027-03-04
#
# [accommodations]
# student09 = { extra_days = 2 }
#
# [totals]
# weights = { 03 = 1, 04 = 1, 05 = 2 }
# drop_lowest = 1
# late_days = 3
"""

_TOP = ("format", "seed", *CourseTable.model_fields)
_EASILY_MISSPELT = ["assignments", "assignment_folders", "timezone", "extensions"]
_EASILY_MISSPELT += ["accommodations", "totals", "missing_is_zero", "hold_upload", "hide_names"]
_PUBLIC_SEEDS = ("", "made for you", "a long secret text")

Value = TypeVar("Value")
Choice = dict[str, float | None]  # What counts, with its points or None for the usual ones.


@dataclass(frozen=True)
class Terms:
    """One assignment's settings. Without a choice of `exercises` or `questions`, all of them count."""

    due: datetime | None = None
    exercises: Choice | None = None
    questions: Choice | None = None
    extensions: dict[str, datetime] = field(default_factory=dict)
    nbgrader_name: str = ""
    column: str = ""
    full_credit: list[str] = field(default_factory=list)
    excused: list[str] = field(default_factory=list)
    attempts: dict[str, int] = field(default_factory=dict)
    habits: Habits = field(default_factory=Habits)


@dataclass(frozen=True)
class Course:
    """`unknown` holds top-level keys that mean nothing here. They are allowed, as notes of the owner's."""

    seed: str
    timezone: tzinfo | None = None
    roster: Path | None = None
    book: str = ""
    late: LatePolicy | None = None
    assignments: dict[str, Terms] = field(default_factory=dict)
    unknown: list[str] = field(default_factory=list)
    path: Path | None = field(default=None, compare=False)
    assignment_folders: list[Path] = field(default_factory=list)
    habits: Habits = field(default_factory=Habits)
    accommodations: dict[str, Accommodation] = field(default_factory=dict)
    totals: TermPolicy = field(default_factory=TermPolicy)

    def terms(self, assignment: str) -> Terms:
        return self.assignments.get(assignment, Terms(habits=self.habits))

    def terms_digest(self, assignment: str) -> str:
        """Of the settings that only `course grade` applies."""
        own = self.terms(assignment)
        late = asdict(self.late) if self.late else None
        settings = [late, own.due, own.extensions, own.exercises, own.questions, sorted(own.full_credit)]
        text = json.dumps([*settings, own.attempts, own.habits.attempt], default=str, sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:8]


def create_course_file(path: Path) -> None:
    """Only its owner can read the new file. An existing one is never replaced."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
        file.write("# Keep this file, and keep it from students: graded cases are drawn from its seed.\n")
        file.write(f'format = {FORMAT}\nseed = "{secrets.token_hex(16)}"\n{_EXAMPLE}')


def read_seed(path: Path) -> str:
    return _settings(path)["seed"]


def read_course(path: Path) -> Course:
    settings = _settings(path)
    try:
        _refuse_slips(unknown := [key for key in settings if key not in _TOP])
        table, zone = validated(settings)
        return Course(
            seed=settings["seed"],
            timezone=zone,
            roster=path.parent / table.roster if table.roster else None,
            book=_address(table.book, path),
            late=LatePolicy(**table.late.model_dump(exclude_unset=True)) if table.late else None,
            assignments={name: _terms(own, table) for name, own in _by_id(table.assignments).items()},
            unknown=unknown,
            path=path,
            assignment_folders=[path.parent / folder for folder in table.assignment_folders],
            habits=Habits(**table.habits()),
            accommodations={who: Accommodation(**dict(own)) for who, own in table.accommodations.items()},
            totals=_term_policy(table.totals),
        )
    except ValueError as error:
        raise UserError(f"{path}: {error}") from error


def _settings(path: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise UserError(f"The course file {path} cannot be read: {error}") from error
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"The course file {path} cannot be read: {explained(text, error)}") from error
    fresh = f'seed = "{secrets.token_hex(16)}"'
    if not isinstance(version := settings.get("format"), int):
        also = "" if "seed" in settings else f" It also needs a secret seed, such as this new one: {fresh}"
        raise UserError(f"{path} needs the line format = {FORMAT}.{also}")
    if version != FORMAT:
        raise UserError(f"{path} has format {version}, and this grader reads format {FORMAT}.")
    if not isinstance(seed := settings.get("seed"), str) or not seed:
        raise UserError(f"{path} needs a secret seed, such as this new one: {fresh}")
    if " ".join(re.findall(r"\w+", seed.casefold())) in _PUBLIC_SEEDS:
        raise UserError(
            f"{path} has the seed of an example, which students can read. Here is a new one: {fresh}"
        )
    return settings


def _refuse_slips(unknown: list[str]) -> None:
    """A misspelt or misplaced setting would change grades in silence."""
    settings = (
        *_TOP,
        *AssignmentTable.model_fields,
        *LateTable.model_fields,
        "drop_lowest",
        "late_days",
        "weights",
    )
    for key in unknown:
        name = re.sub(r"[\W\d_]+$", "", key.casefold())
        if name in settings or difflib.get_close_matches(name, _EASILY_MISSPELT, cutoff=0.9):
            raise ValueError(f"`{key}` means nothing in the top. The settings there are {', '.join(_TOP)}.")


def assignment_id(name: str) -> str:
    """3, 03 and 03_attention are all assignment 03. Any other name is an id as it stands."""
    return number.zfill(2) if (number := name.partition("_")[0]).isdecimal() else name


def _by_id(entries: Mapping[str, Value], kind: str = "headings") -> dict[str, Value]:
    found = {}
    for key, value in entries.items():
        if (name := assignment_id(key)) in found:
            raise ValueError(f"two {kind} are for assignment {name}. Keep one.")
        found[name] = value
    return found


def _terms(table: AssignmentTable, course: CourseTable) -> Terms:
    own = {key: value for key, value in table if key not in HabitsTable.model_fields}
    return Terms(**own, habits=Habits(**course.habits() | table.habits()))


def _term_policy(table: TotalsTable) -> TermPolicy:
    named: dict[str, Any] = {
        "weights": _by_id(table.weights, "weights"),
        "never_drop": [*map(assignment_id, table.never_drop)],
    }
    return TermPolicy(**dict(table) | named)


def _address(book: str, path: Path) -> str:
    return book if not book or "://" in book else (path.parent / book).resolve().as_uri()
