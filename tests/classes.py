"""Submissions for assignment 03, and grading them, for the tests of several packages."""

import csv
import io
import json
import zipfile
from functools import cache

from typer.testing import CliRunner

from autograder.authoring.notebooks import student_notebook
from autograder.grading.classroom import Options, grade_class
from autograder.intake.submissions import find_class
from course.cli import app
from solutions.assignments import load_assignment

ASSIGNMENT = load_assignment("03")
RIGHT = {exercise.id: exercise.source() for exercise in ASSIGNMENT.exercises}
SEED = "a-secret-seed"

_OWN_ASSIGNMENT = """import torch
from autograder.authoring import *
def double(x):
    return 2 * x
ASSIGNMENT = Assignment(
    exercises=[Exercise(double, examples=[torch.ones(2)])],
    questions=[Question("why", "Why double?", "Because.", {"Twice is more than once.": 2})],
)
"""
OWN = {
    "course.toml": 'format = 1\nseed = "s"\nassignment_folders = ["ours"]\n',
    "ours/hw/assignment.py": _OWN_ASSIGNMENT,
}


@cache
def notebook(**answers):
    """Right throughout, but for these answers."""
    return student_notebook(
        ASSIGNMENT, RIGHT | {name.replace("__", "-"): text for name, text in answers.items()}
    )


def script(**answers):
    return "\n\n".join([ASSIGNMENT.imports, *(RIGHT | answers).values()]) + "\n"


def of_cells(*cells):
    """A cell is its source, or a pair of its type and its source."""
    pairs = [("code", cell) if isinstance(cell, str) else cell for cell in cells]
    return json.dumps({"cells": [{"cell_type": kind, "source": source} for kind, source in pairs]})


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def grade(folder, out, time_limit=20, jobs=2, assignment=ASSIGNMENT, **options):
    results = grade_class(
        find_class(folder), assignment, SEED, out, time_limit, jobs, options=Options(**options)
    )
    return {student.student_id: student for student in results.students}


def course(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def edit(path, changes, **dialect):
    """`changes` maps the first cells of a row to new cells. A row that is not there is added."""
    rows = rows_of(path)
    for key, cells in changes.items():
        row = next((row for row in rows if tuple(row.values())[: len(key)] == key), None)
        if row is None:
            rows.append(row := dict(zip(rows[0], key, strict=False)))
        row.update(cells)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(k for row in rows for k in row)), **dialect)
        writer.writeheader()
        writer.writerows(rows)
