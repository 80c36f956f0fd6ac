"""Several markers at once, in their sheets and in the page."""

import pytest

from tests.classes import course, edit, notebook, rows_of

pytestmark = pytest.mark.xdist_group("weekly")

HOSTILE = '</script><img src=x onerror="document.title=1"> =1+1'
CLASS = {
    f"in/student0{n}.ipynb": notebook(question__scale=f"S{n}.", question__order=f"O{n}.") for n in (1, 2, 3)
}
TWO = 'markers = ["ta1", "ta2"]\n'
AGAIN = {"again/student01.ipynb": notebook(question__scale="Better.", question__order="O1.")}


def share(week, marker):
    return [f"{row['student_id'][-1]} {row['item']}" for row in rows_of(week.out / f"marks-{marker}.csv")]


def give(week, sheet, points, who="student01", **cells):
    edit(week.out / sheet, {(who, "scale"): {"points": points, **cells}})


def scale(week):
    return list(week.column("question_scale").values())


def test_a_split_by_question_merges_however_the_sheets_were_saved(week):
    week.write(CLASS)
    week.settings(TWO)
    week.grade()
    assert share(week, "ta1") == ["1 scale", "2 scale", "3 scale"] and share(week, "ta2")[0] == "1 order"
    assert "O1." not in week.read("written-ta1.html")
    edit(
        week.out / "marks-ta1.csv",
        {("student01",): {"points": "1,5", "comment": "Why?", "mine": "x"}},
        delimiter=";",
    )
    edit(
        week.out / "marks-ta2.csv",
        {("student01",): {"student_id": "STUDENT01 ", "points": "2"}},
        delimiter="\t",
    )
    saved = (week.out / "marks-ta1.csv").read_bytes()
    assert "4 still to mark" in week.grade()
    assert week.column()["student01"] == "13.5" and "Why?" in week.read("feedback/student01.html")
    assert (week.out / "marks-ta1.csv").read_bytes() == saved
    week.write({"out/marks-x.csv": "student_id,item,points\nstudent02,scale,3"})
    assert "marks-x.csv, row 2: `scale` takes from 0 to 2" in week.grade(status=2)
    week.write({"out/marks-x.csv": "student_id,item,points,assignment\nstudent02,scale,1,4"})
    assert "marks-x.csv has marks of assignment 4, not 03" in week.grade(status=2)


def test_a_split_by_student_is_only_added_to_by_a_late_batch(week):
    week.write(CLASS | {"late/student00.ipynb": CLASS["in/student01.ipynb"]})
    week.settings(TWO + 'split = "student"')
    week.grade()
    week.grade("late")
    assert share(week, "ta1") == ["1 scale", "3 scale", "1 order", "3 order"]
    assert share(week, "ta2") == ["2 scale", "2 order", "0 scale", "0 order"]


def test_a_disagreement_counts_as_unmarked_until_somebody_decides_who_has_seen_it(week):
    week.write(CLASS)
    week.settings(TWO + 'split = "none"')
    week.grade()
    give(week, "marks-ta1.csv", "1", comment="Too short.")
    give(week, "marks-ta2.csv", "2")
    give(week, "marks-ta1.csv", "1", "student02")
    give(week, "marks.csv", "2", "student02")
    give(week, "marks-ta1.csv", "0", "student03")
    give(week, "marks-ta2.csv", "0.0", "student03")
    for _ in range(2):
        said = week.grade()
        assert scale(week) == ["", "", "0"] and "student01, `scale`: ta1 gave 1; ta2 gave 2." in said
    assert "marks.csv gave 2; ta1 gave 1" in week.read("report.html")
    assert "Too short" not in week.read("feedback/student01.html") + week.read("written-ta2.html")
    give(week, "marks.csv", "1.5")
    give(week, "marks.csv", "2", "student02", disagreement="")
    for _ in range(2):
        said = week.grade()
        assert scale(week) == ["1.5", "2", "0"] and "marks.csv gave 1.5, where ta1 gave 1; ta2 gave 2" in said
    give(week, "marks-ta2.csv", "0")
    assert "DISAGREE" in week.grade() and scale(week)[0] == ""


def test_a_marker_s_sheet_from_before_a_resubmission_does_not_count(week):
    week.write(CLASS | AGAIN)
    week.settings(TWO)
    week.grade()
    give(week, "marks-ta1.csv", "0")
    returned = (week.out / "marks-ta1.csv").read_bytes()
    week.grade("again")
    week.write({"out/marks-ta1.csv": returned})
    assert "NOT COUNTED until it is marked again: student01 `scale` (marks-ta1.csv, row 2)" in week.grade()
    old, *_, new = rows_of(week.out / "marks-ta1.csv")
    assert (old["points"], old["answer"], new["answer"], scale(week)[0]) == ("0", "S1.", "Better.", "")
    edit(week.out / "marks-ta1.csv", {("student01", "scale", "", "2", ""): {"points": "0"}})
    said = week.grade()
    assert "NOT COUNTED" not in said and "since it was marked" not in said and scale(week)[0] == "0"


def test_the_totals_wait_for_marks_that_no_run_has_read(week):
    week.write(CLASS)
    week.settings(TWO + '[assignments.03]\nquestions = ["scale"]')
    week.grade()
    give(week, "marks-ta1.csv", "2")
    said = course("totals", "out", "--out", "term").output
    assert "No total for student01. 03: Marks were typed in out after its last run" in said
    week.grade()
    course("totals", "out", "--out", "term")
    assert [row["total"] for row in rows_of(week.folder / "term/totals.csv")] == ["12", "", ""]


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        yield page
        assert not errors


def keys(page, *steps):
    for step in steps:
        page.keyboard.press(step[1:]) if step.startswith("^") else page.keyboard.insert_text(step)


def save(page, week):
    with page.expect_download() as download:
        page.keyboard.press("Control+s")
    path = week.out / download.value.suggested_filename
    download.value.save_as(path.with_stem(f"{path.stem} (1)") if path.exists() else path)


def values(page, selector=".points"):
    return page.locator(selector).evaluate_all("all => all.map(field => field.value)")


def test_marking_by_keyboard_survives_a_reload_and_reaches_the_grades(week, page):
    week.write(CLASS | AGAIN | {"in/student03.ipynb": notebook(question__scale=HOSTILE)})
    week.grade()
    page.goto((week.out / "written.html").as_uri())
    comment = '- Say "why", in é'
    keys(page, "1,5", "^Tab", comment, "^Enter", "7", "^Enter")
    assert "from 0 to 2" in page.locator(".card:focus-within").inner_text()
    keys(page, "2", "^Enter", "0", "^Alt+1")
    page.reload()
    assert values(page) == ["1,5", "2", "0", "", ""] and values(page, ".comment")[:3] == [
        comment,
        "",
        comment,
    ]
    assert page.inner_text("#progress") == "3 of 5 marked, 3 not yet in a sheet" and page.title() != "1"
    save(page, week)
    keys(page, "^ArrowUp", "^Backspace", "^ArrowUp", "1")
    save(page, week)
    assert "DISAGREE" not in week.grade() and scale(week) == ["1.5", "1", ""]
    assert "- Say &#34;why&#34;, in é" in week.read("feedback/student01.html")

    give(week, "marks.csv", "0", "student02")
    week.grade("again")
    page.reload()
    assert values(page)[:3] == ["", "0", ""] and "does not count: written.html gave 1.5" in page.inner_text(
        ".card"
    )
    keys(page, "2", "^ArrowDown", "0.5")
    save(page, week)
    assert "DISAGREE" not in week.grade() and scale(week) == ["2", "0.5", ""]


def test_two_browsers_disagree_and_the_instructor_s_page_decides(week, page, browser):
    week.write(CLASS)
    week.grade()
    for points in "12":
        with browser.new_context() as context:
            (other := context.new_page()).goto((week.out / "written.html").as_uri())
            keys(other, points)
            save(other, week)
    assert "DISAGREE" in week.grade() and scale(week)[0] == ""
    page.goto((week.out / "written.html").as_uri())
    assert "The marks disagree" in page.inner_text(".card:focus-within")
    keys(page, "1")
    save(page, week)
    assert "DISAGREE" not in week.grade() and scale(week)[0] == "1"


def test_hidden_names_are_nowhere_in_a_marker_s_files(week, page):
    signed = notebook(
        question__scale="Sixteen, for q@k.T. By ZEBRA Okapi, login77 (z.o@example.edu), number 90210."
    )
    week.write(
        {"in/login77/a.ipynb": signed, "in/login77/zebraokapi.pdf": "", "in/login78.ipynb": notebook()}
    )
    week.write({"roster.csv": "student_id,ID number,name\nlogin77,90210,Zebra Okapi\nlogin78,90211,Yak Ibex"})
    telling = ["zebra", "okapi", "login7", "9021", "z.o@", "ibex"]
    week.grade("in", "--roster", "roster.csv")
    page.goto((week.out / "written.html").as_uri())
    assert "Yak Ibex" in page.inner_text("body")
    page.check("#blind")
    page.reload()
    assert not [word for word in telling if word in page.inner_text("body").lower()]

    week.settings(TWO + "hide_names = true")
    week.grade("in", "--roster", "roster.csv")
    page.goto((week.out / "written-ta1.html").as_uri())
    keys(page, "2")
    save(page, week)
    week.grade("in", "--roster", "roster.csv")
    text = "".join(
        path.read_text(encoding="utf-8") for path in [*week.out.glob("marks-*"), *week.out.glob("written*")]
    )
    assert "Sixteen, for q@k.T." in text and not [word for word in telling if word in text.lower()]
    assert week.column("question_scale") == {"login77": "2", "login78": "0"}
