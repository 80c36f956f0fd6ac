"""`course totals`, on folders whose results are written here."""

import json
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder.grading.results import ClassResults, ExerciseMark, StudentMark, write_marks
from autograder.term.weighing import Part, mean, to_drop
from tests.classes import course, edit, rows_of, write

LATE = "[late]\npercent_per_day = 10\nzero_after_days = 5\n"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def folder(tmp_path):
    def folder(assignment, *students, most=10, layout="plain", name=None, **fields):
        results = ClassResults(
            assignment, "", False, "", most, {"f": most}, {}, [], [*students], layout=layout, **fields
        )
        write_marks(results, tmp_path / "grades" / (name or assignment))

    return folder


@pytest.fixture
def totals(tmp_path):
    def totals(settings=None, *options, status=0):
        if settings is not None:
            write(tmp_path, {"course.toml": f'format = 1\nseed = "s"\ntimezone = "UTC"\n{settings}'})
        result = course("totals", *sorted(tmp_path.glob("grades/*")), "--out", "term", *options)
        assert result.exit_code == status, (result.output, result.exception)
        rows = [] if status else rows_of(tmp_path / "term/totals.csv")
        return {
            row.pop("student_id"): [cell for key, cell in row.items() if key != "name"] for row in rows
        }, result.output

    return totals


def got(who, points, days=0, penalty=0, **fields):
    marks = {"f": ExerciseMark(points, "passed", {}, [])}
    score = points - penalty + fields.get("overrides", {}).get("extra", 0)
    return StudentMark(who, "graded", score, exercises=marks, days_late=days, penalty=penalty, **fields)


def participant(number, points, name, email=None):
    aliases = [str(number), f"Participant {number}", email] if email else []
    return got(str(number), points, name=name, aliases=aliases)


def test_with_no_course_file_the_total_is_the_sum_and_nothing_unsettled_is_0(folder, totals, tmp_path):
    folder("04", got("a", 15), got("B", 0), got("c", 1), got("d", 2, unmarked=["why"]), most=20)
    folder(
        "03",
        got("a", 8),
        StudentMark("b", "missing"),
        StudentMark("c", "needs_review"),
        got("d", 3),
        got("=e", 4),
    )
    rows, said = totals()
    assert (tmp_path / "term/totals.csv").read_text().startswith("student_id,03,04,total\n")
    assert rows == {
        "'=e": ["4", "0", "4"],
        "a": ["8", "15", "23"],
        "b": ["0", "0", "0"],
        "c": ["", "1", ""],
        "d": ["3", "", ""],
    }
    assert "Missing, and counted as 0: =e 04; b 03." in said and "Still to be marked: why" in said
    assert "In one folder only" in said and not (tmp_path / "course.toml").exists()


def test_a_folder_whose_written_answers_are_unmarked_is_pointed_out_or_held(folder, totals):
    folder("03", got("a", 8), question_points={"why": 2})
    rows, said = totals()
    assert rows == {"a": ["8", "8"]} and "WRITTEN ANSWERS of 03 ARE NOT MARKED" in said
    assert totals("hold_upload = true")[0] == {"a": ["", ""]}


def test_what_was_typed_since_the_last_run_is_waited_for(folder, totals, tmp_path):
    folder("03", got("a", 8), got("b", 8), got("c", 8, overrides={"extra": 1}))
    edit(tmp_path / "grades/03/grades.csv", {("a",): {"score": "9"}})
    write(tmp_path, {"grades/03/marks.csv": "student_id,item,points\nb,extra,1\nc,extra,1"})
    assert totals()[0] == {"a": ["", ""], "b": ["", ""], "c": ["9", "9"]}


def test_moodle_s_numbers_join_nobody(folder, totals):
    folder(
        "03",
        participant(1, 1, "Student One", "one@example.edu"),
        participant(2, 2, "Student Two", "two@example.edu"),
        layout="moodle",
    )
    folder(
        "04",
        participant(2, 3, "Student Renamed", "ONE@example.edu"),
        participant(1, 4, "Student Two", "two@example.edu"),
        layout="moodle",
    )
    folder("05", participant(1, 5, "Two Student"), participant(9, 6, "Student One"), layout="moodle")
    folder("06", got("one", 7), got("two", 8))
    rows, said = totals()
    assert rows == {
        "one@example.edu": ["1", "3", "6", "7", "17"],
        "two@example.edu": ["2", "4", "5", "8", "19"],
    }
    assert "Joined by name alone" in said


def test_two_students_of_one_name_are_never_guessed(folder, totals):
    twins = participant(1, 1, "Same Name", "a@example.edu"), participant(2, 2, "Same Name", "b@example.edu")
    folder("03", *twins, participant(3, 3, "Other One", "c@example.edu"), layout="moodle")
    folder("04", participant(1, 4, "Same Name"), participant(2, 5, "Other One"), layout="moodle")
    rows, said = totals()
    assert [row[-1] for row in rows.values()] == ["", "", "8", ""] and "WHO IS WHO" in said
    rows, _ = totals('[totals]\nsame_student = [["04:1", "b@example.edu"]]')
    assert {who: row[-1] for who, row in rows.items()} == {
        "a@example.edu": "1",
        "b@example.edu": "6",
        "c@example.edu": "8",
    }
    assert "could be any of" in totals('[accommodations]\n"Same Name".late_days = 1', status=2)[1]


def test_blind_marking_and_ids_of_two_kinds_wait_for_a_roster(folder, totals, tmp_path):
    folder("03", got("101", 1), got("102", 2))
    folder("04", got("b@example.edu", 3), got("a@example.edu", 4))
    assert {row[-1] for row in totals()[0].values()} == {""}
    write(tmp_path, {"roster.csv": "ID;Email\n101;A@example.edu\n102;b@example.edu\n103;c@example.edu"})
    assert totals(None, "--roster", "roster.csv")[0] == {
        "101": ["1", "4", "5"],
        "102": ["2", "3", "5"],
        "103": ["0", "0", "0"],
    }
    folder("05", participant(101, 1, "Participant"), participant(102, 1, "Participant"), layout="moodle")
    assert {row[-1] for row in totals(None, "--roster", "roster.csv")[0].values()} == {""}


def test_a_term_whose_ids_change_half_way_gives_nobody_a_0(folder, totals):
    for name, who in (("03", "101"), ("04", "101"), ("05", "a@example.edu"), ("06", "a@example.edu")):
        folder(name, got(who, 5))
    assert totals()[0] == {"101": ["5", "5", "", "", ""], "a@example.edu": ["", "", "5", "5", ""]}


def test_a_worksheet_in_another_language_has_addresses_and_an_old_upload_has_excuses(
    folder, totals, tmp_path
):
    header = "ID;Vollständiger Name;E-Mail-Adresse;Status;Bewertung;Bestwertung\n"
    write(tmp_path, {"roster.csv": f"{header}Teilnehmer/in2;Student One;one@example.edu;;;10"})
    folder("03", got("one", 5), got("2", 6))
    folder("04", StudentMark("one", "missing"), got("2", 7))
    write(tmp_path, {"grades/04/upload.csv": "Student,ID,Section,HW 4 (1)\n,one,,EX\n,2,,7"})
    rows, said = totals(None, "--roster", "roster.csv")
    assert rows == {"2": ["6", "7", "13"], "one": ["5", "EX", "10"]} and "Not on the roster: 2." in said


def test_one_student_s_number_may_be_another_s_in_another_column(folder, totals):
    folder(
        "03",
        got("1", 1, aliases=["1", "2"]),
        got("2", 2, aliases=["2", "1"]),
        got("007", 3),
        got("7", 4),
        layout="canvas",
    )
    folder("04", got("2", 5), got("1", 6), got("7", 1), got("007", 1), layout="canvas")
    assert {who: row[-1] for who, row in totals()[0].items()} == {"1": "7", "2": "7", "007": "4", "7": "5"}


def test_sections_share_a_column_and_an_exam_needs_only_its_grades(folder, totals, tmp_path):
    folder("03", got("a", 1), StudentMark("b", "missing"), got("c", 1), name="monday")
    folder("03", got("b", 2), got("c", 2), name="tuesday")
    write(
        tmp_path,
        {
            "grades/exam/grades.csv": "Exam\nStudent ID;Score;Max score\nA;40,5;50\nb;ex;50\nc;;50\n;;\nAverage;40,5;\n"
        },
    )
    assert totals()[0] == {"a": ["1", "40.5", "41.5"], "b": ["2", "EX", "12"], "c": ["", "", ""]}


def test_weights_drops_and_excuses(folder, totals):
    folder("03", got("a", 2), StudentMark("b", "missing"), StudentMark("c", "missing"))
    folder("04", got("a", 40), got("b", 50), got("c", 50), most=100)
    folder("05", got("a", 10), got("b", 10), got("c", 10))
    excuse = '[assignments.03]\nexcused = "C"\n'

    def last(settings):
        return [row[-1] for row in totals(excuse + settings)[0].values()]

    assert last("[totals]\nweights = { 3 = 1, 04 = 1, 05 = 2 }") == ["65", "62.5", "83.33"]
    # For a, 12 of 20 is better than 50 of 110, though 04 is not their lowest share.
    assert last("[totals]\ndrop_lowest = 1") == ["66", "60", "110"]
    assert last('[totals]\ndrop_lowest = 1\nnever_drop = ["04"]\n[accommodations.b]\ndrop_lowest = 0') == [
        "50",
        "55",
        "60",
    ]
    assert "none for 05" in totals("[totals]\nweights = { 03 = 1, 04 = 1 }", status=2)[1]


@given(
    st.lists(st.tuples(st.integers(0, 12), st.integers(1, 100)), min_size=1, max_size=7),
    st.integers(0, 7),
    st.booleans(),
)
def test_no_other_choice_of_drops_is_better(pairs, count, keeps_first):
    parts = {str(n): Part(score / 10, weight) for n, (score, weight) in enumerate(pairs)}
    never = {"0"} if keeps_first else set()
    choices = [
        c for n in range(min(count, len(parts) - 1) + 1) for c in combinations(parts.keys() - never, n)
    ]

    def without(dropped):
        return mean([part for name, part in parts.items() if name not in dropped])

    dropped = to_drop(parts, count, never)
    assert without(dropped) == pytest.approx(max(map(without, choices))) and len(dropped) <= count


def test_late_days_give_back_a_penalty_once(folder, totals):
    waived, fixed = {"overrides": {"extra": 2}}, {"overrides": {"total": 8}}
    folder(
        "03",
        got("a", 10, 2, 2),
        got("b", 10, 9, 10),
        got("c", 10, 2, 2, **waived),
        got("d", 10, 2, 2, **fixed),
        got("e", 9, 6, 9),
    )
    folder("04", got("a", 10, 2, 2), got("b", 10, 3, 3), got("c", 10), got("d", 10, 3, 3), got("e", 10))
    rows, said = totals(LATE + "[totals]\nlate_days = 3\n[accommodations]\ne.late_days = 4")
    assert rows == {
        "a": ["10", "9", "19"],
        "b": ["0", "10", "10"],
        "c": ["", "10", ""],
        "d": ["8", "10", "18"],
        "e": ["7", "10", "17"],
    }
    assert "may have waived the late penalty already" in said
    rows, said = totals(LATE.replace("10", "20") + "[totals]\nlate_days = 3")
    assert rows["a"] == ["", "", ""] and "another late policy" in said


def test_late_days_are_not_wasted_on_what_is_dropped(folder, totals):
    folder("03", got("a", 3, 2, 2))
    folder("04", got("a", 10, 2, 2))
    assert totals(LATE + "[totals]\nlate_days = 2\ndrop_lowest = 1")[0] == {"a": ["1", "10", "10"]}


def test_an_accommodation_counts_once_whenever_it_was_granted(folder, totals):
    time = {"submitted": "2025-03-04 12:00:00"}
    folder("03", got("before", 10, 3, 3, **time), got("after", 10, 1, 1, **time))
    settings = (
        "[assignments.03]\ndue = 2025-03-01\n[accommodations]\nbefore.extra_days = 2\nafter.extra_days = 2"
    )
    assert totals(LATE + settings)[0] == {"after": ["9", "9"], "before": ["9", "9"]}


@pytest.mark.parametrize(
    ("layout", "row"),
    [
        (
            "canvas",
            {"Student": "Student One", "ID": "101", "SIS Login ID": "", "Section": "", "Term total": "80"},
        ),
        ("moodle", {"Email address": "one@example.edu", "Full name": "Student One", "Term total": "80"}),
        ("blackboard", {"Username": "101", "Term total": "80"}),
        ("brightspace", {"Username": "#one", "Term total Points Grade": "80", "End-of-Line Indicator": "#"}),
    ],
)
def test_each_lms_gets_an_upload_without_the_unsettled(folder, totals, tmp_path, layout, row):
    one = got("101", 8, name="Student One", aliases=["one", "one@example.edu"])
    folder("03", one, StudentMark("102", "needs_review", aliases=["two", "two@example.edu"]), layout=layout)
    totals()
    assert rows_of(tmp_path / "term/upload.csv")[-1] == row


def test_a_gradebook_is_filled_in_and_its_excuses_count(folder, totals, tmp_path):
    def export(*cells):
        rows = [f"S{n},{n},A,{'EX' * (n == 2)},{cell}\n" for n, cell in enumerate(cells, start=1)]
        write(
            tmp_path,
            {"x.csv": "Student,ID,Section,HW 4 (8),Labs (9)\nPoints Possible,,,10,50\n" + "".join(rows)},
        )
        totals('[totals]\ncolumn = "Labs"', "--gradebook", "x.csv")
        return [row["Labs (9)"] for row in rows_of(tmp_path / "term/upload.csv")[1:]]

    folder("03", got("1", 8), got("2", 6), got("3", 2))
    assert export("", "", "", "") == ["40", "30", "10", ""]
    folder("04", got("1", 10), got("3", 4))
    assert export("40.00", "30.00", "12.00", "") == ["45", "30", "12.00", ""]


def test_the_page_names_who_is_falling_behind(folder, totals, tmp_path):
    scores = {
        "fine": [9, 9, 9],
        "<low>": [5, 5, 5],
        "sliding": [10, 7, 6],
        "waiting": [9, 9, None],
        "gone": [10, 10, "-"],
    }
    for place, name in enumerate(["03", "04", "05"]):
        own = {who: points[place] for who, points in scores.items() if points[place] != "-"}
        folder(
            name, *(StudentMark(who, "needs_review") if x is None else got(who, x) for who, x in own.items())
        )
    totals()
    behind = (tmp_path / "term/totals.html").read_text().split('id="behind"')[1].split("</table>")[0]
    places = [
        behind.index(words) for words in ("&lt;low&gt;", "Below 60%", "Missing 05", "Down from 100% to 65%")
    ]
    assert places == sorted(places) and "fine" not in behind and "waiting" not in behind


def test_results_of_the_first_release_are_read(totals, tmp_path):
    student = {"student_id": "a", "status": "graded", "score": 7, "reason": "", "exercises": {}}
    results = {
        "format": 1,
        "assignment": "03",
        "title": "",
        "synthetic": False,
        "seed_digest": "x",
        "max_score": 10,
    }
    results |= {"max_points": {"f": 10}, "explanations": {}, "ignored_files": [], "students": [student]}
    write(tmp_path, {"grades/03/results.json": json.dumps(results)})
    assert totals()[0] == {"a": ["7", "7"]}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("[totals]\ndrop = 1", "`drop` means nothing in [totals]. The settings there are weights"),
        ("[totals]\ndrop_lowest = 1.5", "must be a whole number"),
        ("[total]\ndrop_lowest = 1", "`total` means nothing in the top"),
        ("drop_lowest = 1", "`drop_lowest` means nothing in the top"),
        ('missing_is_zero = "yes"', "must be true or false"),
        ('attempt = "last"', 'must be "latest", "first"'),
        ('markers = ["../x"]', "goes into file names"),
        ("[accommodations]\na.days = 2", "The settings there are extra_days"),
        ("[accommodations]\na.b@c.extra_days = 2", '"a.b@c'),
        ('[totals]\nsame_student = ["a", "b"]', "must be a list"),
    ],
)
def test_a_slip_in_the_course_file_is_named(folder, totals, settings, cause):
    folder("03", got("a", 1))
    said = totals(settings, status=2)[1]
    assert "course.toml" in said and cause in said


def test_a_wrong_folder_is_named(folder, tmp_path):
    folder("03", got("a", 1))
    assert "Name the folders in it: grades/03" in course("totals", "grades", "--out", "term").output
    assert "of their own" in course("totals", "grades/03", "--out", "grades/03").output
    assert "absent does not exist" in course("totals", "absent", "--out", "term").output
    assert not (tmp_path / "term").exists()


def test_a_copy_of_grades_csv_alone_gives_no_total_for_unsettled_work(totals, tmp_path):
    rows = "a,graded,12,12,2\nb,graded,10,12,\nc,needs_review,0,12,2\n"
    write(tmp_path, {"grades/03/grades.csv": f"student_id,status,score,max_score,question_why\n{rows}"})
    rows, said = totals()
    assert rows == {"a": ["12", "12"], "b": ["", ""], "c": ["", ""]} and "Still to be marked: why" in said


def test_an_exam_s_sheet_is_found_in_any_letter_case_and_never_chosen_from_two(totals, tmp_path):
    write(tmp_path, {"grades/exam/Grades.CSV": "student_id,score,max_score\na,4,5\n"})
    assert totals()[0] == {"a": ["4", "4"]}
    write(tmp_path, {"grades/exam/grades.tsv": "student_id\tscore\tmax_score\na\t5\t5\n"})
    assert "both Grades.CSV and grades.tsv" in totals(status=2)[1]
