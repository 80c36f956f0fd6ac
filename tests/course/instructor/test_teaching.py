"""`course grade`, from a download to the files to upload."""

import json
import os
import signal
import subprocess
import sys
import time
import zipfile

import psutil
import pytest

from tests.classes import course, notebook, rows_of, script, write, zipped

WRONG = "def softmax(x, dim=-1): return x"
COURSE = """format = 1
seed = "s"
timezone = "Europe/Berlin"
[late]
percent_per_day = 10
[assignments.03]
due = 2027-03-01 23:59:00
exercises = { basic_self_attention = 5, AttentionHead = 15 }
questions = []
extensions = { 103 = 2027-03-05 }
"""
WORKSHEET = """Identifier;Full name;Grade;Maximum Grade;Last modified (submission);Last modified (grade)
Participant 101;Student 01;;20,00;Monday, 1 March 2027, 11:00 PM;-
Participant 102;Student 02;;20,00;Wednesday, 3 March 2027, 9:00 AM;-
Participant 103;Student 03;;20,00;Wednesday, 3 March 2027, 9:00 AM;-
Participant 104;Student 04;;20,00;Monday, 1 March 2027, 9:00 AM;-
Participant 105;Student 05;;20,00;-;-
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_moodle_class_under_the_terms_of_a_course_file(tmp_path):
    works = {
        "a.ipynb": notebook(softmax=WRONG),
        "b.py": script(),
        "c.py": script(),
        "\x1b[2J<img>.ipynb": "{",
    }
    files = {
        f"Student 0{i}_10{i}_assignsubmission_file/{n}": text for i, (n, text) in enumerate(works.items(), 1)
    }
    write(tmp_path, {"all.zip": zipped(files), "course.toml": COURSE, "sheet.csv": WORKSHEET})
    result = course("grade", "all.zip", "--assignment", "03", "--out", "out", "--gradebook", "sheet.csv")
    assert result.exit_code == 0 and "3 graded, 1 to review, 1 missing" in result.stdout
    assert "Moodle" in result.stdout and "\x1b" not in result.stdout
    assert "Students' code can" in result.stdout
    assert [row["Grade"] for row in rows_of(tmp_path / "out/upload.csv")] == ["20", "16", "20", "", ""]
    assert list(rows_of(tmp_path / "out/grades.csv")[1].values()) == [
        "102",
        "graded",
        "16",
        "20",
        "5",
        "15",
        "2",
        "4",
        "Student 02",
    ]
    with zipfile.ZipFile(tmp_path / "out/feedback.zip") as archive:
        assert archive.namelist() == [f"{name.partition('/')[0]}/feedback.html" for name in files]
        assert "2 days late" in archive.read(archive.namelist()[1]).decode()
    assert not any("<img>" in page.read_text() for page in tmp_path.rglob("*.html"))
    assert (tmp_path / "sheet.csv").read_text() == WORKSHEET


def test_a_roster_s_times_count_beside_a_gradebook(tmp_path):
    files = {
        "in/student01_LATE_101_9_a.py": script(),
        "course.toml": COURSE.replace("[late]", 'roster = "times.csv"\n[late]'),
        "times.csv": "student_id,submitted_at\nlogin01,2027-03-04 12:00\n",
        "export.csv": "Student,ID,SIS Login ID,Section,HW 3 (5)\nstudent01,101,login01,A,\n",
    }
    write(tmp_path, files)
    assert (
        course("grade", "in", "--assignment", "03", "--out", "out", "--gradebook", "export.csv").exit_code
        == 0
    )
    assert rows_of(tmp_path / "out/upload.csv")[0]["HW 3 (5)"] == "14"


@pytest.mark.skipif(sys.platform != "linux", reason="Linux only")
def test_a_killed_run_leaves_no_process_and_resumes(tmp_path):
    write(
        tmp_path / "in",
        {"a.py": script(), "b.py": script(softmax="def softmax(x, dim=-1):\n    while True: pass")},
    )
    arguments = ["grade", "in", "--assignment", "03", "--out", "out", "--jobs", "2", "--time-limit", "100"]
    with psutil.Popen([sys.executable, "-m", "course", *arguments], stdout=subprocess.DEVNULL) as run:
        while not list(tmp_path.glob("out/journal/*.json")):
            assert run.poll() is None
            time.sleep(0.1)
        family = run.children(recursive=True)
        os.kill(run.pid, signal.SIGKILL)
    alive = psutil.wait_procs(family, timeout=60)[1]
    assert family and all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    assert not (tmp_path / "out/grades.csv").exists()
    write(tmp_path / "in", {"b.py": script(softmax=WRONG)})
    assert "not run again: 1 of 2" in course(*arguments).stdout
    assert [s["score"] for s in json.loads((tmp_path / "out/results.json").read_text())["students"]] == [
        10,
        8,
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--no-isolation --require-isolation", "Nothing was graded, because students' code could read"),
        ("--device cuda:99", "cannot use cuda:99"),
        ("--lms sakai", "no layout 'sakai'"),
        ("--roster absent.csv", "absent.csv does not exist"),
        ("--column Grade", "no gradebook is given"),
        ("--nbgrader in", "not an nbgrader course"),
    ],
)
def test_a_run_that_cannot_be_done_says_why_and_gives_no_grades(tmp_path, options, cause):
    write(tmp_path / "in", {"a.py": script()})
    result = course("grade", "in", "--assignment", "03", "--out", "out", *options.split())
    assert result.exit_code == 2 and cause in result.stderr and not (tmp_path / "out/grades.csv").exists()


def test_run_from_another_folder_it_makes_no_second_course(tmp_path, monkeypatch):
    write(
        tmp_path,
        {"term/in/a.py": script(), "term/course.toml": COURSE, "term/notes/a.txt": "", "other/a.txt": ""},
    )

    def refusal(folder, *arguments):
        monkeypatch.chdir(tmp_path / folder)
        result = course(*arguments, "--assignment", "03")
        assert result.exit_code == 2 and not (tmp_path / folder / "course.toml").exists()
        return result.stderr

    meant = str(tmp_path.resolve() / "term" / "course.toml")
    assert meant in refusal("term/notes", "release", "--to", "student", "--out", "handout")
    assert meant in refusal("other", "grade", "../term/in", "--out", "out")
    assert (
        course("grade", "../term/in", "--assignment", "03", "--out", "out", "--course", meant).exit_code == 0
    )
    write(tmp_path, {"other/in/a.py": script()})
    assert meant in refusal("other", "grade", "in", "--out", "out")
    write(tmp_path, {"other/course.toml": 'format = 1\nseed = "another"'})
    assert meant in course("grade", "in", "--assignment", "03", "--out", "out").stderr


def test_terms_for_an_assignment_that_does_not_exist_are_refused(tmp_path):
    write(tmp_path, {"in/a.py": script(), "course.toml": COURSE.replace("assignments.03", "assignments.40")})
    assert "has [assignments.40]" in course("grade", "in", "--assignment", "03", "--out", "out").stderr
