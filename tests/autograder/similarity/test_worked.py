import json

import jupytext
import pytest

from autograder.authoring.notebooks import handed_out, student_notebook, worked_notebook
from autograder.intake.documents import parse
from autograder.similarity.worked import WorkedText
from course.student.questions import rubric_lines
from solutions.assignments import load_assignments
from tests.classes import ASSIGNMENT, notebook

WORKED = worked_notebook(ASSIGNMENT)


def notices(text, assignment=ASSIGNMENT, name="work.ipynb"):
    return WorkedText(assignment.questions, handed_out(assignment)).notices([parse(name, text.encode())])


def with_answers(change):
    content = json.loads(WORKED)
    for cell in content["cells"]:
        if "**Rubric**" in (text := "".join(cell["source"])):
            cell |= {"source": change(text), "metadata": {}}
    return json.dumps(content)


def test_every_worked_notebook_is_noticed_and_no_answer_made_of_the_rubric_s_sentences():
    for assignment in load_assignments():
        (notice,) = notices(worked_notebook(assignment), assignment)
        assert "model answer" in notice and "rubric" in notice
        for text_of in (" ".join, lambda rubric: "\n".join(rubric_lines(rubric))):
            said = {f"question-{q.id}": text_of(q.rubric) for q in assignment.questions}
            assert not notices(student_notebook(assignment, said), assignment)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("the ", "THE  ").replace("nearly", "almost").replace(" so ", " hence "),
        lambda text: text.partition("**Rubric**")[0],
        lambda text: "My own words.\n\n**Rubric**" + text.partition("**Rubric**")[2],
    ],
    ids=["reworded", "no rubric", "only the rubric"],
)
def test_a_changed_worked_notebook_is_noticed(change):
    assert notices(with_answers(change))


def test_an_exported_worked_notebook_is_noticed():
    assert notices(jupytext.writes(jupytext.reads(WORKED, "ipynb"), "py:percent"), name="work.py")


def test_our_code_with_a_right_answer_in_other_words_is_not():
    answer = (
        "The dot product is a sum of 256 independent terms of variance 1, so the standard deviation is 16. Without "
        "scaling the softmax is nearly one-hot. Divided by 256, the weights are nearly uniform."
    )
    assert not notices(notebook(question__scale=answer))
