"""What an instructor does each week, through `course grade`."""

import json
import shutil
import zipfile
from dataclasses import replace

import pytest

from autograder.authoring.notebooks import student_notebook
from autograder.policy.course_file import read_course
from course.instructor.releasing import Release
from solutions.assignments import load_assignment
from tests.classes import ASSIGNMENT, RIGHT, course, edit, notebook, rows_of, script

pytestmark = pytest.mark.xdist_group("weekly")

GOOD = notebook(question__scale="Sixteen, as $\\sqrt{256}$.")
POOR = notebook(question__scale="Four.", softmax="def softmax(x, dim=-1):\n    raise NotImplementedError")
LATE = "[late]\npercent_per_day = 10\n[assignments.03]\ndue = 2025-03-01 23:59:00\n"
CANVAS = {"in/onestudent_101_1_a.ipynb": GOOD, "in/twostudent_102_2_a.ipynb": POOR}
BOOK = "--gradebook", "export.csv"


def export(*cells, title="Homework 3 (55)"):
    names = ["One", "Two", "Three", "Four"]
    rows = [f'"{names[i]}, Student",{101 + i},student0{i + 1},A,{cell}\n' for i, cell in enumerate(cells)]
    return {
        "export.csv": f"Student,ID,SIS Login ID,Section,{title}\n    Points Possible,,,,10\n{''.join(rows)}"
    }


def uploaded(week, title="Homework 3 (55)"):
    return list(week.column(title, "upload.csv").values())


def feedback_names(week):
    with zipfile.ZipFile(week.out / "feedback.zip") as archive:
        return sorted(archive.namelist())


def as_an_earlier_release_left_it(out):
    shutil.rmtree(out / "received")
    (out / "uploads.json").unlink(missing_ok=True)
    rows = [
        line.rsplit(',"', 1)[0].removesuffix(",name")
        for line in (out / "grades.csv").read_text().splitlines()
    ]
    (out / "grades.csv").write_text("\n".join(rows) + "\n")


@pytest.mark.parametrize("is_old", [False, True])
def test_a_late_batch_joins_the_folder(week, is_old):
    week.write(CANVAS | export("", "", "", "") | {"late/student03.ipynb": GOOD})
    week.grade("in", *BOOK)
    shutil.rmtree("in")
    if is_old:
        as_an_earlier_release_left_it(week.out)
    said = week.grade("late", *BOOK)
    assert week.column() == {"101": "10", "102": "8", "103": "10", "104": ""}
    assert uploaded(week) == ["10", "8", "10", ""]
    assert "not in this batch: 101 (One, Student), 102" in said and "changed by hand" not in said
    assert feedback_names(week) == ["103.html", "onestudent_101_1_a.html", "twostudent_102_2_a.html"]
    week.grade("late")
    assert week.column("status") == {"101": "graded", "102": "graded", "103": "graded", "104": "missing"}
    week.settings("[assignments.03]\nexercises = { softmax = 5 }")
    week.grade("late")
    assert [week.column()[who] for who in ("101", "102", "103")] == (
        ["", "", "5"] if is_old else ["5", "0", "5"]
    )


def test_a_file_taken_out_of_its_folder_is_forgotten_and_replace_forgets_every_batch(week):
    week.write({"in/a.ipynb": GOOD, "in/b.ipynb": GOOD, "in/typo.ipynb": POOR, "late/d.ipynb": GOOD})
    week.grade()
    week.grade("late")
    (week.folder / "in/typo.ipynb").rename("in/c.ipynb")
    week.grade()
    assert list(week.column()) == ["a", "b", "c", "d"]
    assert "not among these submissions: a, b, c" in week.grade("late", "--replace")
    assert list(week.column()) == ["d"] and len(list(week.out.glob("received/cells/*"))) == 1


def test_grading_the_first_batch_again_undoes_no_resubmission(week):
    week.write({"in/a.ipynb": POOR, "in/b.ipynb": GOOD, "again/A.ipynb": GOOD})
    for download in ("in", "again", "in"):
        said = week.grade(download)
    assert week.column() == {"a": "10", "b": "10"} and "a 2 of 2" in said
    week.settings('attempt = "first"')
    week.grade("again")
    assert week.column()["a"] == "8" and "Attempt 1 of 2" in week.read("feedback/a.html")


def test_another_assignment_s_participant_numbers_are_not_joined(week):
    place = "{}/Student {}_{}_assignsubmission_file/a.ipynb".format
    week.write({place("in", "One", 7): GOOD, place("in", "Two", 8): GOOD, place("late", "Three", 7): POOR})
    week.grade()
    assert "was Student One in this folder" in week.grade("late", status=2)


def test_a_worksheet_s_time_is_that_of_the_last_attempt_and_without_a_file_gives_no_0(week):
    def worksheet(day):
        rows = f"Participant 7,Student One,,2025-03-{day} 12:00\nParticipant 8,Student Two,,2025-03-01 12:00"
        week.write({"export.csv": f"Identifier,Full name,Grade,Last modified (submission)\n{rows}"})

    place = "{}/Student One_7_assignsubmission_file/a.ipynb".format
    week.write({place("in"): POOR, place("late"): GOOD})
    week.settings(LATE + 'attempt = "on_time"\nmissing_is_zero = true')
    for download, day in (("in", "01"), ("late", "05"), ("in", "05")):
        worksheet(day)
        assert "NO FILE was given, for: 8 (Student Two)" in week.grade(download, *BOOK)
        assert week.column() == {"7": "8", "8": ""}


def test_the_attempt_that_counts_is_chosen(week):
    place = "in/HW_{}_attempt_2025-{}-12-00-00_a.ipynb".format
    week.write({place("a", "02-27"): GOOD, place("a", "02-28"): POOR, place("a", "03-02"): GOOD})
    week.write({place("b", "03-01"): POOR, place("b", "03-04"): GOOD})
    wanted = {"": ["9", "7"], 'attempt = "first"': ["10", "8"], 'attempt = "on_time"': ["8", "8"]}
    wanted |= {'attempt = "best"': ["10", "8"], 'attempt = "best"\nattempts = { A = 2, b = 2 }': ["8", "7"]}
    for line, scores in wanted.items():
        week.settings(LATE + line)
        week.grade()
        assert list(week.column().values()) == scores, line
    week.settings(LATE + "attempts = { b = 3 }")
    assert "attempt 3 of b, who has 2" in week.grade(status=2)


def test_missing_is_zero_but_for_the_excused_and_those_who_still_have_time(week):
    week.write({"in/onestudent_101_1_a.ipynb": "{"} | export("", "", "EX", ""))
    week.settings(f"missing_is_zero = true\n{LATE}extensions = {{ student04 = 2999-01-01 }}")
    assert "Given 0 for missing work: 102 (Two, Student)." in week.grade("in", *BOOK)
    assert list(week.column().values()) == ["", "0", "", ""] and uploaded(week) == ["", "0", "EX", ""]
    assert week.column("status")["102"] == "missing"
    week.write(export("", "0.00", "EX", "0") | {"late/student02.ipynb": GOOD})
    week.settings(f'missing_is_zero = true\n{LATE}excused = ["student01"]')
    week.grade("late", *BOOK)
    assert uploaded(week) == ["EX", "10", "EX", "0"]


def test_full_credit_goes_to_all_who_handed_in(week):
    week.write(CANVAS | export("", "", ""))
    week.settings('[assignments.03]\nfull_credit = ["softmax", "order"]')
    week.grade("in", *BOOK)
    assert uploaded(week) == ["10", "10", ""] and "full credit for everybody" in week.read(
        "feedback/102.html"
    )
    marks = {("101", "scale"): "2", ("102", "scale"): "0", ("102", "softmax"): "1"}
    edit(week.out / "marks.csv", {key: {"points": points} for key, points in marks.items()})
    week.grade("in", *BOOK)
    assert week.column() == {"101": "14", "102": "12", "103": ""}
    week.settings('[assignments.03]\nfull_credit = "softmx"')
    assert "`softmx`, and assignment 03 grades only softmax" in week.grade(status=2)


def test_the_upload_is_held_until_the_last_answer_is_marked(week):
    week.write(CANVAS | export("", ""))
    week.grade("in", *BOOK)
    week.settings("hold_upload = true")
    for waiting, who in ((2, "101"), (1, "102")):
        assert f"HELD until the written answers are marked: {waiting} to go" in week.grade("in", *BOOK)
        assert not (week.out / "upload.csv").exists() and not (week.out / "feedback.zip").exists()
        edit(week.out / "marks.csv", {(who, "scale"): {"points": "2"}})
    week.grade("in", *BOOK)
    assert uploaded(week) == ["8.57", "7.14"] and len(feedback_names(week)) == 2


@pytest.mark.parametrize("is_old", [False, True])
def test_our_earlier_upload_is_replaced_and_a_grade_changed_by_hand_is_not(week, is_old):
    week.write(CANVAS | export("", ""))
    week.grade("in", *BOOK)
    if is_old:
        as_an_earlier_release_left_it(week.out)
    week.write(export("10.00", "8.50"))
    edit(week.out / "marks.csv", {(who, "extra"): {"points": "-1"} for who in ("101", "102")})
    said = week.grade("in", *BOOK)
    assert uploaded(week) == ["9", "8.50"] and "102 (Two, Student) has 8.50, not 7" in said
    for there in ("9.00", "10.00"):  # It was uploaded, and then put back by hand.
        week.write(export(there, "8.50"))
        week.grade("in", *BOOK)
    assert uploaded(week) == ["10.00", "8.50"]


def test_the_course_file_keeps_the_column(week):
    week.write(CANVAS | export("", "", title="Week five (55)"))
    assert 'column = "..." under [assignments.03]' in week.grade("in", *BOOK, status=2)
    week.settings('[assignments.03]\ncolumn = "week five"')
    week.grade("in", *BOOK)
    assert uploaded(week, "Week five (55)") == ["10", "8"]
    week.grade()


def test_names_stand_beside_ids(week):
    week.write(CANVAS | {"in/threestudent_LATE_103_3_a.ipynb": "{"} | export("", "", ""))
    said = week.grade("in", *BOOK)
    assert said.count("103") == said.count("103 (Three, Student)") + said.count("_103_") > 3
    assert week.column("name")["101"] == week.column("name", "marks.csv")["101"] == "One, Student"
    assert all("101 (One, Student)" in week.read(page) for page in ("feedback/101.html", "written.html"))
    assert week.read("report.html").count(">102</a>") == week.read("report.html").count(">Two, Student<") > 0


def test_a_standing_accommodation_moves_every_deadline(week):
    place = "in/Student {}_{}_assignsubmission_file/a.ipynb".format
    rows = [
        f"Participant {n},Student {name},student0{n}@example.edu,,2025-03-04 12:00\n"
        for n, name in ((1, "One"), (2, "Two"))
    ]
    week.write({place("One", 1): GOOD, place("Two", 2): GOOD})
    week.write(
        {
            "export.csv": "Identifier,Full name,Email address,Grade,Last modified (submission)\n"
            + "".join(rows)
        }
    )
    week.settings(LATE + "[accommodations]\nStudent01.extra_days = 2\n2.extra_days = 2")
    assert "not in this class: 2. A participant's number" in week.grade("in", *BOOK)
    assert week.column() == {"1": "9", "2": "7"}


def test_a_file_of_another_assignment_is_called_so(week):
    other = student_notebook(load_assignment("04"))
    pasted = json.loads(other)
    pasted["cells"].append({"cell_type": "code", "source": RIGHT["softmax"]})
    everything = script() + "\n".join(exercise.source() for exercise in load_assignment("04").exercises)
    week.write({"in/a.ipynb": other, "in/b.ipynb": json.dumps(pasted), "in/c.py": everything})
    week.write(
        {"in/d/mine.ipynb": GOOD, "in/d/next.ipynb": other, "wrong/c.ipynb": other, "wrong/d.ipynb": other}
    )
    assert week.grade().count("is of another assignment: it looks like assignment 04 (Many heads") == 2
    assert "Nothing was added" in week.grade("wrong", status=2)
    assert week.column() == {"a": "", "b": "", "c": "10", "d": "10"}


def test_the_feedback_shows_each_question_with_its_answer(week):
    week.write({"in/a.ipynb": GOOD})
    week.grade()
    edit(week.out / "marks.csv", {("a", "scale"): {"points": "1.5", "comment": "And <learning>?"}})
    week.grade()
    page = week.read("feedback/a.html")
    pieces = [
        "Question 1",
        "1.5 / 2",
        "The entries of a query",
        "Sixteen",
        "<msqrt>",
        "And &lt;learning&gt;?",
    ]
    places = [page.index(piece) for piece in [*pieces, "Question 2", "dog bites man", "You left it blank"]]
    assert places == sorted(places) and "Question on" not in page and "Variances add" not in page


def test_the_handout_has_the_deadline_which_is_nobody_s_answer(week, monkeypatch):
    week.settings(LATE.replace("10", "10\nzero_after_days = 5") + "extensions.student07 = 2025-03-09")
    monkeypatch.setattr(Release, "_audited_wheel", lambda *arguments: ("a-0.1.0.post1-py3-none-any.whl", b""))
    release = Release(ASSIGNMENT, [], read_course(week.folder / "course.toml"), week.folder / "in/a", 20)
    release.student()
    for name in ("README.txt", "03_self_attention.ipynb"):
        text = (release.out / name).read_text(encoding="utf-8")
        assert "Saturday, 1 March 2025, at 23:59 (UTC time)" in text and "student07" not in text
        assert "costs 10% of the assignment's points. After 5 days, it earns nothing." in text
    assert "**Due:**" not in replace(release, course=replace(release.course, assignments={}))._notebook
    for path in [*release.out.glob("*.whl"), release.out / "README.txt"]:
        path.unlink()
    week.settings("")
    week.grade()
    assert "Left untouched, and so worth 0" in week.read("written.html")
    assert not (week.out / "marks.csv").exists() or not rows_of(week.out / "marks.csv")


def test_the_list_has_the_questions_ids():
    (row,) = [row for row in json.loads(course("list", "--json").stdout) if row["id"] == "03"]
    assert row["questions"] == [{"id": "scale", "points": 2}, {"id": "order", "points": 2}]
    assert "scale 2 pt written question 1" in " ".join(course("list").stdout.split())


def test_a_canvas_download_saved_over_the_last_keeps_the_earlier_attempts(week):
    def download(number, work):
        with zipfile.ZipFile("submissions.zip", "w") as archive:
            archive.writestr(f"onestudent_101_{number}_a.ipynb", work)
        return week.grade("submissions.zip")

    week.settings('attempt = "best"')
    download(1, GOOD)
    assert "1 of 2" in download(2, POOR) and week.column() == {"101": "10"}
    week.settings("")
    assert "3 of 3" in download(3, GOOD) and week.column() == {"101": "10"}
    assert "3 of 3" in download(2, POOR) and week.column() == {"101": "10"}


@pytest.mark.parametrize("numbers", ["9000-{}", "{}-9000"])
def test_brightspace_batches_of_one_student_stay_apart(week, numbers):
    place = f"{{}}/{numbers} - Student {{}} - Mar 1, 2025 1000 AM/a.ipynb".format
    week.write({place("in", 1, "One"): GOOD, place("in", 2, "Two"): GOOD})
    week.write({place("late", 3, "Three"): POOR, place("later", 4, "Four"): GOOD})
    for download in ("in", "late", "later"):
        week.grade(download)
    assert week.column() == {"1": "10", "2": "10", "3": "8", "4": "10"}


def test_a_zip_of_one_student_s_folder_is_that_student_s(week):
    for who, work in (("student01", POOR), ("student02", GOOD)):
        with zipfile.ZipFile("late.zip", "w") as archive:
            archive.writestr(f"{who}/03_self_attention.ipynb", work)
        week.grade("late.zip")
    assert week.column() == {"student01": "8", "student02": "10"}


def test_the_totals_say_when_the_course_file_has_changed_since_grading(week):
    week.write(CANVAS)
    week.settings(LATE)
    week.grade()
    lines = {'full_credit = ["softmax"]': True, "extensions = { 101 = 2025-03-05 }": True}
    for line, is_outdated in (lines | {"excused = [101]\n[totals]\nlate_days = 1": False}).items():
        week.settings(LATE + line)
        assert ("CHANGED SINCE out WAS GRADED" in course("totals", "out", "--out", "t").output) == is_outdated


def test_a_resubmission_does_not_displace_an_earlier_release_s_work_in_silence(week):
    week.write({"in/a.ipynb": GOOD, "in/b.ipynb": GOOD, "in/c.ipynb": GOOD, "late/a.ipynb": POOR})
    week.grade()
    as_an_earlier_release_left_it(week.out)
    week.settings('attempt = "best"')
    assert "no copy of the earlier work of a" in week.grade("late", status=2)
    assert "REPLACES" not in week.grade()
    assert "a 1 of 2" in week.grade("late") and week.column()["a"] == "10"
    as_an_earlier_release_left_it(week.out)
    week.settings("")
    assert "REPLACES work of which the folder has no copy, for: a." in week.grade("late")
