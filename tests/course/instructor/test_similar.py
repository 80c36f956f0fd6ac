import json
import random
import re

import jupytext
import pytest

from autograder.authoring.notebooks import student_notebook, worked_notebook
from autograder.authoring.sample import write_sample_class
from autograder.intake.documents import parse
from autograder.policy.terms import public_scheme
from autograder.similarity.works import Reader
from course.catalog import stored_kits
from solutions.assignments import load_assignment
from tests.benchmarks.copying.classes import hand_in, independent
from tests.benchmarks.copying.disguises import TUNING, copy_of
from tests.classes import ASSIGNMENT, OWN, SEED, course, notebook, rows_of, write, zipped

ODD = (
    "def softmax(x, dim=-1):\n    e = (x - x.amax(dim, True)).exp()\n    return e / (e.sum(dim, True) + 0.37)"
)
SAME_RESULTS = (
    "def softmax(x, dim=-1):\n    top = torch.max(x, dim=dim, keepdim=True)[0]\n"
    "    return torch.exp(-top + x) * torch.reciprocal(0.37 + torch.exp(-top + x).sum(dim).unsqueeze(dim))"
)
OVERFLOWS = "def softmax(x, dim=-1):\n    return x.exp() / x.exp().sum(dim, True)"
OVERFLOWS_TOO = (
    "def softmax(x, dim=-1):\n    e = torch.exp(x)\n    return e * (1 / torch.sum(e, dim).unsqueeze(dim))"
)
MARKUP = "=<img src=x onerror=alert(1)>"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def similar(place, out, *options, assignment="03"):
    running = [] if {"--run", "--grades"} & set(options) else ["--no-run"]
    result = course("similar", place, "--assignment", assignment, "--out", out, *options, *running)
    assert result.exit_code == 0, result.output
    pairs = {
        frozenset([r["student_a"], r["student_b"]]): float(r["score"]) for r in rows_of(out / "pairs.csv")
    }
    assert len(pairs) == len(rows_of(out / "pairs.csv"))
    return pairs, result.output


def pair(*ids):
    return frozenset(ids)


def only_softmax(code):
    return student_notebook(ASSIGNMENT, {"softmax": code})


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("similar"), random.Random(1)
    papers = {f"student{n:02}": independent("03", rng) for n in range(25)}
    thorough = TUNING["all those changes to the code"]
    papers["copy"] = copy_of(papers["student00"], independent("03", rng), thorough, rng)
    for number in range(3):
        papers[f"ring{number}"] = copy_of(papers["student01"], independent("03", rng), TUNING["renamed"], rng)
    papers["heir"] = old = independent("03", rng)
    hand_in(old, ASSIGNMENT, root / "spring", "student02")
    for student, paper in papers.items():
        hand_in(paper, ASSIGNMENT, root / "class", student)
    blank, worked = student_notebook(ASSIGNMENT), worked_notebook(ASSIGNMENT)
    files = {"blank1.ipynb": blank, "blank2.ipynb": blank, "cut.ipynb": blank[:900], "empty.py": ""}
    write(root / "class", files | {"notes.pdf": "%PDF", f"{MARKUP}.ipynb": worked.replace("A shift", MARKUP)})
    return *similar(root / "class", root / "out", "--earlier", root / "spring"), root


def test_copies_rings_our_solutions_and_earlier_terms_come_first(compared):
    pairs, _, root = compared
    ring = ["student01", "ring0", "ring1", "ring2"]
    planted = {pair(a, b) for a in ring for b in ring if a != b} | {pair("copy", "student00")}
    planted |= {pair("heir", "spring/student02"), pair(f"'{MARKUP}", "(our solutions)")}
    assert set(list(pairs)[: len(planted)]) == planted
    assert list(pairs.values()) == sorted(pairs.values(), reverse=True)
    assert (root / "out/pairs.csv").read_text().startswith("student_a,student_b,score\n")


def test_what_is_not_compared_is_listed(compared):
    pairs, said, root = compared
    for text in (said, (root / "out/similar.html").read_text()):
        assert all(name in text for name in ("blank1", "blank2", "its JSON breaks", "is empty", "notes.pdf"))
        assert not re.search("cheat|plagiar|suspic|guilt|copied", text, re.IGNORECASE)
    assert not {"blank1", "blank2"} & frozenset().union(*pairs)


def test_the_page_shows_a_pair_side_by_side_and_text_as_text(compared, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((compared[2] / "out/similar.html").as_uri())
    assert page.locator("#groups li").all_inner_texts() == ["4: ring0, ring1, ring2, student01"]
    shown = page.locator(".pair", has_text="copy and student00")
    shown.evaluate("pair => pair.open = true")
    left, right = shown.locator("pre").all()[:2]
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    assert left.locator("mark.unusual").count() and right.locator("mark.unusual").count()
    assert "if False" not in "".join(shown.locator("mark").all_inner_texts())
    assert not page.locator("img").count() and MARKUP in page.inner_text("body")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize("number", ["03", "11", "17"])
def test_nothing_that_was_handed_out_counts(number):
    assignment = load_assignment(number)
    reader, blank = (
        Reader(assignment, public_scheme(assignment, {}, stored_kits(number))),
        student_notebook(assignment),
    )
    exported = jupytext.writes(jupytext.reads(blank, "ipynb"), "py:percent")
    for name, text in {"a.ipynb": blank, "a.py": exported}.items():
        assert not reader.read("a", "a", [parse(name, text.encode())], []).features


def test_a_class_of_two_or_three(tmp_path):
    code = independent("03", random.Random(3)).code
    bare = {e.id: re.sub(" *#.*", "", e.source()) for e in ASSIGNMENT.exercises}
    twins, _ = similar(
        write(tmp_path / "a", dict.fromkeys(["a.ipynb", "b.ipynb"], notebook(**code))), tmp_path / "o"
    )
    natural, _ = similar(
        write(tmp_path / "b", dict.fromkeys(["a.ipynb", "b.ipynb"], notebook(**bare))), tmp_path / "o"
    )
    assert twins[pair("a", "b")] >= 0.5 > natural[pair("a", "b")]
    assert pair("a", "(our solutions)") not in natural
    assert similar(write(tmp_path / "c", {"a.ipynb": notebook(**code), "b.py": ""}), tmp_path / "o")[0] == {}
    assert similar(write(tmp_path / "d", {"b.py": ""}), tmp_path / "o")[0] == {}


def test_written_answers_alone_link_a_pair(tmp_path):
    said = (
        "Picture a crowd of 256 coin tossers whose winnings pile up, and you will expect to be about 16 off."
    )
    answers = {
        "a": said,
        "b": said.upper().replace("PILE", "add"),
        "c": "The variance is 256, so the answer is 16.",
    }
    files = {
        f"{who}.ipynb": student_notebook(ASSIGNMENT, {"question-scale": text})
        for who, text in answers.items()
    }
    assert list(similar(write(tmp_path / "class", files), tmp_path / "out")[0]) == [pair("a", "b")]


def test_the_same_unlisted_wrong_results_and_the_notice_of_grade(tmp_path):
    answers = {"a": ODD, "b": SAME_RESULTS, "c": OVERFLOWS, "d": OVERFLOWS_TOO}
    files = {f"{who}.ipynb": only_softmax(code) for who, code in answers.items()}
    folder = write(
        tmp_path / "class", files | {"worked.ipynb": worked_notebook(ASSIGNMENT), "right.ipynb": notebook()}
    )
    write(tmp_path, {"course.toml": f'format = 1\nseed = "{SEED}"\n'})
    said = course("grade", folder, "--assignment", "03", "--out", "grades", "--jobs", 1).output
    assert re.findall(r"(\w+): It matches the worked notebook", said) == ["worked"]
    scores = {
        row["student_id"]: (row["status"], row["score"]) for row in rows_of(tmp_path / "grades/grades.csv")
    }
    assert scores["worked"] == scores["right"] == ("graded", "10")
    for name, is_told in {"report.html": True, "results.json": True, "feedback/worked.html": False}.items():
        assert ("matches the worked notebook" in (tmp_path / "grades" / name).read_text()) == is_told
    before = (tmp_path / "grades/results.json").read_bytes()
    by_text, said = similar(folder, tmp_path / "out")
    assert "NOT COMPARED" in said and by_text.get(pair("a", "b"), 0) < 0.05
    for options in (["--run", "--jobs", 1], ["--grades", tmp_path / "grades"]):
        pairs, _ = similar(folder, tmp_path / "out", *options)
        assert pairs[pair("a", "b")] > 0.2 and pairs.get(pair("c", "d"), 0) < 0.05
        assert "Nobody else gives them" in (tmp_path / "out/similar.html").read_text()
    assert similar(tmp_path / "grades", tmp_path / "out")[0] == pairs
    assert (tmp_path / "grades/results.json").read_bytes() == before
    write(folder, {"b.ipynb": only_softmax(SAME_RESULTS.replace("0.37", "0"))})
    pairs, said = similar(folder, tmp_path / "out", "--grades", tmp_path / "grades")
    assert pairs.get(pair("a", "b"), 0) < 0.05 and "this very work of b." in said


@pytest.mark.parametrize("layout", ["canvas", "moodle", "blackboard", "brightspace", "nbgrader"])
def test_a_zipped_download(tmp_path, layout):
    write_sample_class(ASSIGNMENT, folder := tmp_path / "class", 4, layout)
    files = {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
    pairs, said = similar(write(tmp_path, {"all.zip": zipped(files)}) / "all.zip", tmp_path / "out")
    assert pairs and "3 compared, 1 not" in said and not (tmp_path / "course.toml").exists()


def test_an_assignment_of_one_s_own_and_one_student_s_pairs(tmp_path):
    code = "def double(x):\n    both = torch.stack([x, x])\n    return both.cumsum(0)[-1]"
    files = {"a.py": code, "b.py": code.replace("both", "two"), "c.py": "def double(x):\n    return x * 2"}
    write(tmp_path, OWN | {f"class/{name}": text for name, text in files.items()})
    pairs, _ = similar("class", tmp_path / "out", "--student", "c", assignment="hw")
    assert list(pairs) == [pair("a", "b")] and "a and b" not in (tmp_path / "out/similar.html").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--earlier", "class"], "both as the class and as an earlier term"),
        (["--earlier", "nowhere"], "nowhere does not exist"),
        (["--student", "z"], "No submission is from z"),
        (["--grades", "class"], "class has no results.json"),
        (["--grades", "later"], "format 9"),
        (["--course", "none.toml"], "no course file none.toml"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, options, cause):
    write(tmp_path, {"class/a.py": ODD, "later/results.json": json.dumps({"format": 9})})
    result = course("similar", "class", "--assignment", "03", "--out", "out", *options)
    assert result.exit_code == 2 and cause in result.output and not (tmp_path / "out").exists()
