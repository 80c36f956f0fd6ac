"""A person's marks join the grader's, and survive every regrade. The class is run once, and published many times."""

import json
import re
import shutil
from dataclasses import replace

import pytest

from autograder.errors import UserError
from autograder.grading.classroom import grade_class
from autograder.grading.journal import Journal
from autograder.intake.submissions import Submission, find_class
from autograder.policy.course_file import Course
from autograder.policy.lateness import LatePolicy
from autograder.reports.publishing import publish
from tests.classes import ASSIGNMENT, RIGHT, SEED, edit, notebook, rows_of, write

pytestmark = pytest.mark.xdist_group("marks")

WRONG = "import absent\ndef softmax(x, dim=-1): return absent.softmax(x)"
HOSTILE = "=HYPERLINK(1)<script>alert(1)</script>\x1b[2J"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    files = {
        "007.ipynb": notebook(question__scale="Sixteen.", question__order="The same."),
        "b.ipynb": notebook(softmax=WRONG, question__scale=HOSTILE),
        "broken.ipynb": "{",
    }
    found, out = find_class(write(tmp_path_factory.mktemp("in"), files)), tmp_path_factory.mktemp("out")
    return found, replace(grade_class(found, ASSIGNMENT, SEED, out, 20), warnings=[]), out


@pytest.fixture
def out(first_run, tmp_path):
    return shutil.copytree(first_run[2], tmp_path / "out")


@pytest.fixture
def regrade(first_run, out):
    def regrade(found=first_run[0], late=None, **points):
        results = publish(
            replace(first_run[1], **points), found, ASSIGNMENT, Course(SEED, late=late), {}, out
        )
        return {row["student_id"]: row for row in rows_of(out / "grades.csv")}, " ".join(
            results.warnings + results.account
        )

    return regrade


def test_the_sheet_offers_unreadable_work_and_then_the_answers_by_question(out):
    rows = [(row["student_id"], row["item"], row["max_points"]) for row in rows_of(out / "marks.csv")]
    assert rows[:4] == [
        ("broken", "coding", "10"),
        ("007", "scale", "2"),
        ("b", "scale", "2"),
        ("broken", "scale", "2"),
    ]
    page = (out / "written.html").read_text(encoding="utf-8")
    assert page.index("Variances add") < page.index("Sixteen.") < page.index("The same.")


def test_a_student_s_text_stays_text(out):
    assert rows_of(out / "marks.csv")[2]["answer"] == "'" + HOSTILE.replace("\x1b", "\\x1b")
    assert not any("<script>" in page.read_text(encoding="utf-8") for page in out.rglob("*.html"))


def test_marks_join_the_totals_however_the_sheet_was_saved(out, regrade):
    changes = {
        ("007", "scale"): {"student_id": "7", "points": "1,5", "comment": "Why 16?", "marker": "student99"}
    }
    edit(out / "marks.csv", changes | {("b", "scale"): {"points": "2"}}, delimiter=";")
    saved = (out / "marks.csv").read_bytes()
    grades, _ = regrade()
    assert [grades["007"][key] for key in ("score", "max_score", "question_scale", "question_order")] == [
        "11.5",
        "14",
        "1.5",
        "",
    ]
    assert (grades["b"]["score"], grades["b"]["question_order"], grades["broken"]["score"]) == ("10", "0", "")
    page = (out / "feedback" / "007.html").read_text()
    assert "Why 16?" in page and "not marked yet" in page
    assert regrade()[0] == grades and (out / "marks.csv").read_bytes() == saved


def test_a_person_can_replace_or_adjust_any_part(out, regrade):
    changes = {
        ("broken", "coding"): "6",
        ("b", "softmax"): "1",
        ("b", "extra"): "-0.5",
        ("007", "total"): "3",
    }
    edit(out / "marks.csv", {key: {"points": points} for key, points in changes.items()})
    grades, _ = regrade()
    assert {who: (row["status"], row["score"]) for who, row in grades.items()} == {
        "007": ("graded", "3"),
        "b": ("graded", "8.5"),
        "broken": ("graded", "6"),
    }


@pytest.mark.parametrize("from_an_earlier_release", [False, True])
def test_points_typed_into_grades_csv_are_kept(out, regrade, from_an_earlier_release):
    if from_an_earlier_release:
        content = json.loads((out / "results.json").read_text())
        keys = "format assignment title synthetic seed_digest max_score max_points explanations ignored_files"
        own = ("student_id", "status", "score", "reason", "exercises")
        students = [{key: student[key] for key in own} for student in content["students"]]
        (out / "results.json").write_text(
            json.dumps({key: content[key] for key in keys.split()} | {"students": students})
        )
        (out / "marks.csv").unlink()
    edit(
        out / "grades.csv",
        {("broken",): {"score": "7"}, ("b",): {"softmax": "1", "score": "9", "note": "Mine"}},
    )
    edited = (out / "grades.csv").read_bytes()
    grades, warnings = regrade()
    assert (grades["broken"]["score"], grades["b"]["score"]) == (
        "7",
        "9",
    ) and "b (softmax), broken (coding)" in warnings
    assert (out / "backups" / "grades-1.csv").read_bytes() == edited
    again, warnings = regrade()
    assert again == grades and "grades.csv" not in warnings and "b (softmax: 1 for 0)" in warnings


def test_an_edit_can_be_taken_back(out, regrade):
    for score in ("1", "10"):
        edit(out / "grades.csv", {("007",): {"score": score}}, lineterminator="\n")
        assert regrade()[0]["007"]["score"] == score


def test_an_older_copy_of_grades_csv_is_not_taken_for_edits(out, regrade):
    older = (out / "grades.csv").read_bytes()
    edit(out / "marks.csv", {("b", "scale"): {"points": "2"}})
    regrade()
    (out / "grades.csv").write_bytes(older)
    with pytest.raises(UserError, match="older copy"):
        regrade()


@pytest.mark.parametrize("cells", [{"score": "10"}, {"penalty": "0"}])
def test_a_penalty_waived_in_grades_csv_leaves_room_for_the_written_marks(out, regrade, cells):
    edit(out / "marks.csv", {("007", "days_late"): {"points": "1"}})
    regrade(late=LatePolicy(10))
    edit(out / "grades.csv", {("007",): cells})
    assert regrade(late=LatePolicy(10))[0]["007"]["score"] == "10"
    edit(out / "marks.csv", {("007", "scale"): {"points": "2"}, ("007", "order"): {"points": "2"}})
    assert regrade(late=LatePolicy(10))[0]["007"]["score"] == "13.6"


def test_any_of_a_student_s_ids_may_be_used(first_run, out, regrade):
    known = [replace(s, aliases=[f"login-{s.student_id}"]) for s in first_run[0].submissions]
    edit(out / "marks.csv", {("login-b", "extra"): {"points": "1"}})
    assert regrade(replace(first_run[0], submissions=known))[0]["b"]["score"] == "9"


def test_another_course_file_and_a_lacking_package_are_pointed_out(first_run, out):
    results = publish(
        replace(first_run[1], seed_digest="other"), first_run[0], ASSIGNMENT, Course("x"), {}, out
    )
    assert "importing `absent`" in results.warnings[0] and "ANOTHER COURSE FILE" in results.warnings[1]
    assert (out / "backups" / "grades-1.csv").exists()


def test_grading_fewer_students_into_the_same_folder_loses_nothing(first_run, out, regrade):
    edit(out / "marks.csv", {("b", "scale"): {"points": "2"}})
    _, warnings = regrade(replace(first_run[0], submissions=first_run[0].submissions[:1]))
    assert (
        "not among these submissions: b" in warnings and len(rows_of(out / "backups" / "grades-1.csv")) == 3
    )
    assert regrade()[0]["b"]["question_scale"] == "2"


def test_a_changed_answer_keeps_its_mark_and_is_pointed_out(out, regrade):
    edit(out / "marks.csv", {("007", "scale"): {"points": "1", "answer": "An earlier answer."}})
    grades, warnings = regrade()
    assert grades["007"]["question_scale"] == "1" and "007 to `scale` has changed" in warnings


def test_work_marked_late_without_a_time_waits_for_a_person_to_count_the_days(first_run, out, regrade):
    late = [replace(s, flagged_late=s.student_id == "007") for s in first_run[0].submissions]
    found = replace(first_run[0], submissions=late, missing=[Submission("absent", [])])
    grades, _ = regrade(found, LatePolicy(10))
    assert (grades["007"]["score"], grades["absent"]["status"], grades["absent"]["score"]) == (
        "10",
        "missing",
        "",
    )
    assert rows_of(out / "marks.csv")[-1]["item"] == "days_late"
    edit(out / "marks.csv", {("007", "days_late"): {"points": "2"}})
    assert [regrade(found, LatePolicy(10))[0]["007"][key] for key in ("score", "days_late", "penalty")] == [
        "8",
        "2",
        "2",
    ]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"points": "good"}, "row 3: the points must be a number"),
        ({"points": "20"}, "row 3: `scale` takes from 0 to 2"),
        ({"points": "1", "assignment": "04"}, "assignment 04"),
        ({"points": "1", "max_points": "two"}, "row 3: `max_points` must be"),
        ({"item": "coding", "max_points": "10", "points": "70"}, "row 3: `coding` takes from 0 to 10"),
        ({"item": "total", "max_points": "", "points": "90"}, "row 3: `total` takes from 0 to 14"),
        ({"item": "extra", "points": "100"}, "row 3: an `extra` of 100 is more than all 14"),
        ({"item": "extra", "points": "-100"}, "row 3: an `extra` of -100"),
        ({"format": "2"}, "format 2"),
        ({"points": "1", "student_id": "b"}, "different points"),
    ],
)
def test_a_slip_in_the_sheet_stops_the_run_and_changes_nothing(out, regrade, cells, cause):
    edit(out / "marks.csv", {("b", "scale"): {"points": "2"}, ("007", "scale"): cells})
    before = {path: path.read_bytes() for path in out.rglob("*.*")}
    with pytest.raises(UserError, match=cause):
        regrade()
    assert {path: path.read_bytes() for path in out.rglob("*.*")} == before


def row_of(out, *key):
    return next(row for row in rows_of(out / "marks.csv") if (row["student_id"], row["item"]) == key)


@pytest.mark.parametrize("most", ["2", ""])
def test_a_mark_keeps_its_share_when_its_question_is_worth_more(out, regrade, most):
    edit(out / "marks.csv", {("007", "scale"): {"points": "1.5", "max_points": most}})
    regrade()
    for _ in range(2):
        grades, said = regrade(question_points={"scale": 10, "order": 2})
        assert (
            grades["007"]["question_scale"] == "7.5"
            and "out of 2 are scaled to its 10 points, for: 007" in said
        )
    assert (row_of(out, "007", "scale")["max_points"], row_of(out, "b", "scale")["max_points"]) == ("2", "10")
    edit(out / "marks.csv", {("007", "scale"): {"points": "9"}})
    with pytest.raises(UserError, match="gives 9 of 2.*put 10 under `max_points`"):
        regrade(question_points={"scale": 10, "order": 2})
    edit(out / "marks.csv", {("007", "scale"): {"max_points": "10"}})
    assert regrade(question_points={"scale": 10, "order": 2})[0]["007"]["question_scale"] == "9"


def test_a_sheet_of_the_first_release_learns_what_its_marks_were_out_of(out, regrade):
    header = "student_id,item,max_points,points,comment,answer,assignment,format\n"
    first = f"{header}007,scale,2,2,,Sixteen.,03,1\nb,softmax,,1,,,,\n"
    (out / "marks.csv").write_text(first)
    regrade()
    (out / "marks.csv").write_text(first)
    points = dict(zip(RIGHT, (4, 2, 4, 2), strict=True))
    grades, said = regrade(max_points=points)
    assert (grades["b"]["softmax"], grades["007"]["question_scale"]) == (
        "2",
        "2",
    ) and "has changed since it" not in said


def test_a_sum_is_never_carried_over_to_another_maximum(out, regrade):
    edit(out / "marks.csv", {("broken", "coding"): {"points": "10"}, ("007", "total"): {"points": "9"}})
    regrade()
    with pytest.raises(UserError, match="gives 10 of 10 for `coding`, which is now out of 8"):
        regrade(max_points=dict(zip(list(RIGHT)[1:], (2, 4, 2), strict=True)))
    edit(out / "marks.csv", {("b", "scale"): {"points": "2"}})
    with pytest.raises(UserError, match="gives 9 of 10 for `total`, which is now out of 14"):
        regrade()


@pytest.mark.parametrize(
    ("who", "cause"), [("broken", "`coding` takes from 0 to 10"), ("007", "`extra` of 60")]
)
def test_a_slip_in_grades_csv_is_named_there(out, regrade, who, cause):
    edit(out / "grades.csv", {(who,): {"score": "70"}})
    with pytest.raises(UserError, match=rf"grades.csv, row \d: .*{cause}"):
        regrade()


def hand_in(out, answer):
    record = Journal(out).read("007")
    Journal(out).write(replace(record, answers=record.answers | {"scale": answer}), "")


@pytest.mark.parametrize("marking", [{"points": "0.5"}, {"recheck": ""}])
@pytest.mark.parametrize(
    ("first", "second"),
    [("Sixteen.", ""), ("Sixteen.", "Four."), ("十六", "四"), ("a " * 1500, "a " * 1501)],
    ids=range(4),
)
def test_a_changed_answer_is_flagged_until_it_is_marked_again(out, regrade, first, second, marking):
    hand_in(out, first)
    regrade()
    edit(out / "marks.csv", {("007", "scale"): {"points": "2"}})
    assert "has changed since it" not in regrade()[1]
    hand_in(out, second)
    for _ in range(2):
        grades, said = regrade()
        assert (
            grades["007"]["question_scale"] == ("2" if second else "0")
            and "007 to `scale` has changed" in said
        )
        assert "Changed since it was marked" in (out / "written.html").read_text(encoding="utf-8")
    assert row_of(out, "007", "scale")["points"] == "2"
    edit(out / "marks.csv", {("007", "scale"): marking})
    grades, said = regrade()
    page = (out / "written.html").read_text(encoding="utf-8")
    assert (
        grades["007"]["question_scale"] == marking.get("points", "2") and "has changed since it" not in said
    )
    assert "Changed since" not in page and "worth 0: 007" not in page


def test_the_report_s_rows_add_up_and_the_run_says_what_it_did_to_whom(out, regrade):
    changes = {
        ("007", "scale"): "2",
        ("007", "days_late"): "2",
        ("007", "extra"): "0.5",
        ("b", "total"): "0",
        ("broken", "coding"): "6",
    }
    edit(out / "marks.csv", {key: {"points": points} for key, points in changes.items()})
    _, said = regrade(late=LatePolicy(10))
    table = (out / "report.html").read_text(encoding="utf-8").partition('id="students"')[2]
    rows = [re.findall(r'<td class="number"[^>]*>(?:<b>)?([^<]+)', row) for row in table.split("<tr>")[2:]]
    assert [(float(score), round(sum(map(float, parts)), 6)) for score, *parts in rows] == [
        (9.7, 9.7),
        (0, 0),
        (6, 6),
    ]
    for words in (
        "Late penalties: 007 lost 2.8 for 2 days.",
        "Scored 0: b.",
        "Adjusted by hand: 007 +0.5; b -8.",
        "now out of 14, and were out of 10",
        "Changed since the last run: 007 from 10 to 9.7; b from 8 to 0; broken from needs review to 6.",
    ):
        assert words in said
    assert "No grade has changed" in regrade(late=LatePolicy(10))[1]


def test_a_mark_made_in_a_copy_for_an_older_answer_is_flagged_until_it_is_confirmed(out, regrade):
    copy = shutil.copy(
        out / "marks.csv", out / "marks.ods"
    )  # A copy is known by its content, so CSV will do.
    hand_in(out, "Four.")
    regrade()
    edit(copy, {("007", "scale"): {"points": "2"}})
    assert all("007 to `scale` has changed" in regrade()[1] for _ in range(2))
    edit(copy, {("007", "scale"): {"points": "1"}})
    assert all("has changed since it" not in regrade()[1] for _ in range(2))


def test_marks_that_work_against_each_other_are_pointed_out(out, regrade):
    changes = {("b", "coding"): "9", ("b", "softmax"): "2", ("007", "days_late"): "1", ("007", "extra"): "1"}
    edit(out / "marks.csv", {key: {"points": points} for key, points in changes.items()})
    _, said = regrade(late=LatePolicy(10))
    assert "DO NOT COUNT beside a `coding` row, for: b" in said and "penalty and an `extra`: 007" in said
