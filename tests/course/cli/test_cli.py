import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from autograder.authoring.notebooks import student_notebook
from course.cli import app
from solutions.assignments import load_assignment
from tests.support import ROOT


def course(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_list():
    (row,) = [row for row in json.loads(course("list", "--json").stdout) if row["id"] == "03"]
    mistakes = len(load_assignment("03").exercises[0].mistakes)
    assert row["exercises"][0] == {"id": "softmax", "points": 2, "known_mistakes": mistakes}
    assert "03  Self-attention" in course("list").stdout


def test_check_passes_the_worked_notebook():
    result = course("check", ROOT / "solutions" / "notebooks" / "04_heads_and_masks.ipynb")
    assert result.exit_code == 0 and "Many heads, and masks: 10 / 10" in result.stdout


def test_check_needs_no_solutions_and_exits_with_1_on_a_failure(tmp_path):
    assignment = load_assignment("03")
    (tmp_path / "mine.ipynb").write_text(
        student_notebook(assignment, {"softmax": assignment.exercises[0].source()})
    )
    program = "import sys; sys.modules['solutions'] = None; from course.cli import app; app()"
    result = subprocess.run(
        [sys.executable, "-c", program, "check", "mine.ipynb"], capture_output=True, text=True
    )
    assert result.returncode == 1
    assert "softmax: passed" in result.stdout and "AttentionHead: not started" in result.stdout


def test_a_regrade_gives_the_same_results(tmp_path):
    assert course("sample", "--assignment", "04", "--out", "class", "--students", 4).exit_code == 0
    for out in ("first", "second"):
        result = course("grade", "class", "--assignment", "04", "--out", out, "--jobs", 1)
        assert result.exit_code == 0 and "3 graded, 1 to review" in result.stdout
    assert (tmp_path / "first/results.json").read_text() == (tmp_path / "second/results.json").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("check absent.ipynb", "absent.ipynb does not exist"),
        ("check notes.txt", "neither a notebook"),
        ("check other.py", "defines no exercise"),
        ("grade absent --assignment 03 --out out", "absent does not exist"),
        ("grade notes.txt --assignment 03 --out out", "neither a folder nor a zip"),
        ("grade . --assignment 99 --out out", "no assignment '99'"),
        ("grade . --assignment 03 --out .", "cannot go into the folder of the submissions"),
        ("grade . --assignment 03 --out notes.txt", "notes.txt"),
        ("sample --assignment 03 --out .", "already holds other files"),
        ("book --chapter 99", "no chapter '99'"),
    ],
)
def test_bad_input_gets_one_sentence_with_the_cause(tmp_path, arguments, cause):
    (tmp_path / "notes.txt").write_text("notes")
    (tmp_path / "other.py").write_text("x = 1")
    result = course(*arguments.split())
    assert result.exit_code == 2 and cause in result.stderr
    assert (tmp_path / "notes.txt").read_text() == "notes"


def test_check_says_when_the_file_is_another_assignment_s():
    result = course("check", ROOT / "exercises" / "04_heads_and_masks.ipynb", "--assignment", "03")
    assert result.exit_code == 1 and "looks like assignment 04" in " ".join(result.stdout.split())
