"""A class's marks as data, and as grades.csv and results.json."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from autograder.errors import UserError
from autograder.files import replacing, write_atomically
from autograder.judging.verdict import Verdict
from autograder.lms.names import label_of
from autograder.lms.sheets import as_text, csv_text, number_text

FORMAT = 1
QUESTION = "question_"  # Before a question's id, in the headings of grades.csv.
NAME = "name"


@dataclass(frozen=True, slots=True)
class ExerciseMark:
    """`lines` are those pointed at, counted within their cell or .py file, and `quote` is the likeliest of them.

    Answers that share one of their `traits` first go wrong at the same value, or give the same wrong results.
    `unlisted` is a digest of wrong numbers that no known mistake explains. An earlier release left it None.
    """

    points: float
    status: str
    groups: dict[str, float]
    mistakes: list[str]
    lines: list[int] = field(default_factory=list)
    quote: str = ""
    traits: list[str] = field(default_factory=list)
    unlisted: str | None = None

    @classmethod
    def of(cls, verdict: Verdict) -> "ExerciseMark":
        groups = {group.name: group.max_points if group.passed else 0 for group in verdict.groups}
        traits = [verdict.behaviour] if verdict.behaviour else []
        mark = cls(verdict.points, verdict.status, groups, list(verdict.mistakes), traits=traits)
        mark = replace(mark, unlisted=_unlisted(verdict))
        if not (pointer := verdict.pointer):
            return mark
        place = [f"at {pointer.landmark:g}"] if pointer.landmark else []
        return replace(mark, lines=pointer.lines, quote=pointer.quote, traits=traits + place)


def _unlisted(verdict: Verdict) -> str:
    """Many different faults raise the same error, or give NaN, so those tell nothing."""
    kinds = [group.failure.fault.kind for group in verdict.groups if group.failure]
    is_explained = verdict.mistakes and not verdict.is_unexplained
    return (
        verdict.behaviour
        if kinds and kinds[0] in ("value", "gradient", "law", "shape") and not is_explained
        else ""
    )


@dataclass(frozen=True, slots=True)
class StudentMark:
    """`status` is graded, needs_review or missing. Work that needs review has a `reason` and no score.

    `exercises` is what the grader found. A person gave the `overrides`, the `written` points and the
    `comments`, and has yet to read the `unmarked` questions. `score` is the sum of it all, less the `penalty`.
    `notices` tell the instructor why a mark that stands may be worth a look. The answers to the `recheck`
    items have changed since they were marked. Missing work has a score, of 0, only if the course file says so.
    """

    student_id: str
    status: str
    score: float | None = None
    reason: str = ""
    exercises: dict[str, ExerciseMark] = field(default_factory=dict)
    file: str = ""
    repairs: list[str] = field(default_factory=list)
    name: str = ""
    aliases: list[str] = field(default_factory=list)
    submitted: str = ""
    days_late: float | None = 0  # None if the work may be late, and there is no telling by how much.
    penalty: float = 0
    overrides: dict[str, float] = field(default_factory=dict)
    written: dict[str, float] = field(default_factory=dict)
    unmarked: list[str] = field(default_factory=list)
    comments: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    recheck: list[str] = field(default_factory=list)
    excused_by: str = ""  # The gradebook or the course file.
    marks_digest: str | None = None  # Of the points that the sheets had for this student.
    has_time_left: bool = False  # Nothing has come, and an extension is still running.

    @property
    def is_excused(self) -> bool:
        return bool(self.excused_by)

    @property
    def parts(self) -> dict[str, float]:
        """The points that count for each exercise, or for `coding` in place of them all, and for each question."""
        if "coding" in self.overrides:
            return {"coding": self.overrides["coding"]} | self.written
        by_hand = {name: points for name, points in self.overrides.items() if name not in ("extra", "total")}
        return {name: mark.points for name, mark in self.exercises.items()} | by_hand | self.written

    @property
    def adjustment(self) -> float:
        """What `extra` or `total` adds to the parts less the penalty."""
        return (
            0 if self.score is None else round(self.score - sum(self.parts.values()) + self.penalty, 4) + 0.0
        )

    @property
    def label(self) -> str:
        return label_of(self.student_id, self.name)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "StudentMark":
        exercises = {name: ExerciseMark(**mark) for name, mark in content["exercises"].items()}
        return replace(cls(**content), exercises=exercises)


@dataclass(frozen=True)
class ClassResults:
    """`seed_digest` tells whether two runs drew the same cases, and does not give the seed away.

    `max_score` takes in the `question_points` once a written answer has been marked. `account` says what the run
    did to whom. `turns` is the order in which students are dealt to markers, which a late batch only adds to.
    """

    assignment: str
    title: str
    synthetic: bool
    seed_digest: str
    max_score: float
    max_points: dict[str, float]
    explanations: dict[str, dict[str, str]]
    ignored_files: list[str]
    students: list[StudentMark]
    question_points: dict[str, float] = field(default_factory=dict)
    layout: str = "plain"
    protections: dict[str, bool] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    account: list[str] = field(default_factory=list)
    course_file: str = ""
    full_credit: list[str] = field(default_factory=list)
    turns: list[str] = field(default_factory=list)
    disagreements: list[str] = field(default_factory=list)
    unread: int | None = None  # Written answers that wait for a mark. Earlier releases did not count them.
    terms_digest: str = ""  # Tells whether the course file has changed since.

    @property
    def counts_written(self) -> bool:
        return self.max_score > sum(self.max_points.values()) + 1e-6

    def with_status(self, status: str) -> list[StudentMark]:
        return [student for student in self.students if student.status == status]


def seed_digest(seed: str) -> str:
    return hashlib.sha256(seed.encode()).hexdigest()[:8]


def grades_table(results: ClassResults) -> list[list[str]]:
    """Columns for questions, lateness and names appear once there is something to put in them."""
    questions = list(results.question_points) if results.counts_written else []
    lateness = ["days_late", "penalty"] if any(student.days_late for student in results.students) else []
    rows = [["student_id", "status", "score", "max_score", *results.max_points]]
    rows[0] += [*(QUESTION + name for name in questions), *lateness]
    for student in results.students:
        points = {name: mark.points for name, mark in student.exercises.items()} | student.overrides
        numbers = [student.score, results.max_score, *map(points.get, results.max_points)]
        numbers += [*map(student.written.get, questions), *(getattr(student, name) for name in lateness)]
        rows.append([as_text(student.student_id), student.status, *map(number_text, numbers)])
    if any(student.label != student.student_id for student in results.students):
        for row, name in zip(rows, [NAME, *(student.name for student in results.students)], strict=True):
            row.append(as_text(name))
    return rows


def write_marks(results: ClassResults, out: Path) -> None:
    write_atomically(out / "grades.csv", csv_text(grades_table(results)))
    with replacing(out / "results.json") as file:
        for piece in json.JSONEncoder(indent=1, default=asdict).iterencode(
            {"format": FORMAT, **vars(results)}
        ):
            file.write(piece.encode())
        file.write(b"\n")


def read_results(path: Path) -> ClassResults:
    try:
        content = json.loads(path.read_bytes())
        if (version := content.pop("format")) != FORMAT:
            raise UserError(f"{path} has format {version}, and this grader reads format {FORMAT}.")
        return ClassResults(**content | {"students": list(map(StudentMark.from_json, content["students"]))})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(
            f"{path} is not a file of results ({error}). Move it, or grade into another folder."
        ) from error


def last_results(out: Path) -> ClassResults | None:
    return read_results(path) if (path := out / "results.json").exists() else None
