"""`course grade` is run dozens of times here, so one sandbox serves them all, and marks each program once."""

from functools import cache
from types import SimpleNamespace

import pytest

from autograder.grading import classroom
from autograder.isolation.sandbox import Sandbox
from tests.classes import ASSIGNMENT, SEED, course, rows_of, write


@pytest.fixture(scope="session")
def shortcuts():
    sandbox, verdicts, schemes = Sandbox(20, ["solutions"]), {}, {}
    mark, secret_scheme = classroom.mark, classroom.secret_scheme

    handout = classroom.handed_out(ASSIGNMENT)

    class Lent:
        hidden_packages = ["solutions"]
        forks = False

        def __init__(self, *settings):
            pass

        def close(self):
            pass

    def scheme_once(assignment, seed, terms, *rest):
        if (key := (assignment.id, seed, repr(terms.exercises))) not in schemes:
            schemes[key] = secret_scheme(assignment, seed, terms, *rest)
        return schemes[key]

    def mark_once(statements, scheme, lent, *rest):
        if (key := (id(scheme), *(statement.source for statement in statements))) not in verdicts:
            verdicts[key] = mark(statements, scheme, sandbox, *rest)
        return verdicts[key]

    yield {
        "Sandbox": Lent,
        "mark": mark_once,
        "secret_scheme": scheme_once,
        "rehearse": lambda *arguments: None,
        "_protections": lambda *arguments: {},
        "handed_out": lambda assignment: handout,
        "wire": SimpleNamespace(dumps=lambda scheme: str(id(scheme))),
        "engine_digest": cache(classroom.engine_digest),
    }
    sandbox.close()


class Week:
    """A course in the current folder, whose assignment 03 is graded into out/."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"
        self.settings("")

    def settings(self, text):
        self.write({"course.toml": f'format = 1\nseed = "{SEED}"\ntimezone = "UTC"\n{text}\n'})

    def write(self, files):
        write(self.folder, files)

    def grade(self, download="in", *options, status=0):
        result = course("grade", download, "--assignment", "03", "--out", "out", *options)
        assert result.exit_code == status, (result.output, result.exception)
        return result.output

    def column(self, heading="score", file="grades.csv"):
        rows = rows_of(self.out / file)
        return {row.get("student_id", row.get("ID")): row[heading] for row in rows if row.get("ID") != ""}

    def read(self, name):
        return (self.out / name).read_text(encoding="utf-8")


@pytest.fixture
def week(shortcuts, tmp_path, monkeypatch):
    for name, shortcut in shortcuts.items():
        monkeypatch.setattr(classroom, name, shortcut)
    monkeypatch.chdir(tmp_path)
    return Week(tmp_path)
