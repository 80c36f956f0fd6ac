"""Assignment 17: a test earns points only by experiment, and a repair only for what it mends."""

import json
from contextlib import closing

import nbformat
import pytest
from nbgrader.preprocessors import ClearSolutions

from autograder.authoring.compiler import compile_kit, try_source
from autograder.authoring.notebooks import preamble, student_notebook
from autograder.grading.marking import Scheme, answers_among, mark
from autograder.intake.documents import parse
from autograder.isolation.sandbox import Sandbox
from autograder.judging.verdict import UNREPAIRED
from autograder.releases.audit import leaks
from autograder.releases.nbgrader import source_notebook
from autograder.source import standalone
from course.catalog import public_kit
from solutions.assignments import load_assignment
from solutions.assignments.a17_when_it_goes_wrong import classifier, decoder

ASSIGNMENT = load_assignment("17")
TESTS = [exercise for exercise in ASSIGNMENT.exercises if not exercise.starter]
REPAIRS = [exercise for exercise in ASSIGNMENT.exercises if exercise.starter]

each_test = pytest.mark.parametrize("exercise", TESTS, ids=lambda e: e.id)


@each_test
@pytest.mark.parametrize("answer", [True, False])
def test_a_test_that_always_says_the_same_earns_nothing(exercise, answer):
    source = f"def {exercise.id}(*arguments): return {answer}"
    assert try_source(exercise, public_kit(exercise.id), source).points == 0


@each_test
def test_all_in_a_line_up_have_one_name_and_one_source(exercise):
    source = f"""def {exercise.id}(subject, *sizes):
    function = getattr(subject, "forward", subject)
    raise ValueError(f"{{type(subject)}} {{function.__qualname__}} {{hash(function.__code__)}}")"""
    verdict = try_source(exercise, public_kit(exercise.id), source)
    assert len({group.failure.fault.sentence for group in verdict.groups}) == 1
    assert len({job.driver for job in public_kit(exercise.id).jobs}) == 1


@each_test
def test_the_public_answers_learned_by_heart_fail_on_another_seed(exercise):
    answers = [trial.value["the right answer"] for trial in public_kit(exercise.id).trials]
    source = f"def {exercise.id}(*arguments, answers=iter({answers})): return next(answers)"
    assert try_source(exercise, public_kit(exercise.id), source).passed
    assert try_source(exercise, compile_kit(exercise, "secret"), source).points == 0


each_repair = pytest.mark.parametrize(
    ("exercise", "faults"),
    [
        (decoder.EXERCISE, [decoder.SCRAMBLED, decoder.SHARED, decoder.ALWAYS_DROPPING]),
        (classifier.EXERCISE, [classifier.PAIRED_WITH_PADDING, classifier.CUT_OFF, classifier.OVERFLOWING]),
    ],
    ids=["TinyDecoder", "PairClassifier"],
)


@each_repair
def test_each_fault_that_is_mended_earns_its_own_group(exercise, faults):
    for place, mended in enumerate(faults):
        left = {old: new for old, new in exercise.starter.items() if old not in mended}
        verdict = try_source(exercise, public_kit(exercise.id), exercise.source(left))
        assert [i for i, group in enumerate(verdict.groups) if group.passed] == [place]


@each_repair
def test_a_fault_that_is_left_costs_its_own_group_and_the_last(exercise, faults):
    for place, left in enumerate(faults):
        verdict = try_source(exercise, public_kit(exercise.id), exercise.source(left))
        assert [i for i, group in enumerate(verdict.groups) if not group.passed] == [place, 3]


def test_nbgrader_releases_the_faulty_code_and_no_answer():
    points = {exercise.id: exercise.points for exercise in ASSIGNMENT.exercises}
    notebook = nbformat.reads(source_notebook(ASSIGNMENT, points, "pass"), 4)
    released, _ = ClearSolutions().preprocess(notebook, {})
    assert {exercise.untouched() for exercise in REPAIRS} <= {cell.source for cell in released.cells}
    assert (
        leaks({"released": json.dumps(released).encode()}, [e.reference for e in ASSIGNMENT.exercises]) == []
    )


def test_a_file_s_starter_is_not_started_and_an_untouched_copy_does_not_compete_with_the_work():
    kits = {exercise.id: public_kit(exercise.id) for exercise in REPAIRS}
    stand_ins = {definition.__name__: standalone(definition) for definition in ASSIGNMENT.earlier}
    scheme = Scheme(
        list(kits.values()),
        stand_ins,
        list(stand_ins),
        kits,
        preamble=preamble(ASSIGNMENT),
        starters=[exercise.untouched() for exercise in REPAIRS],
    )
    work = student_notebook(ASSIGNMENT, {"TinyDecoder": decoder.EXERCISE.source()})
    files = [parse("blank.ipynb", student_notebook(ASSIGNMENT).encode()), parse("work.ipynb", work.encode())]
    with closing(Sandbox(time_limit=60, hidden_packages=["solutions"])) as sandbox:
        mended, untouched = mark(answers_among(files, [], scheme).statements, scheme, sandbox)
    assert mended.passed and (untouched.status, untouched.points) == ("not_started", 0)
    assert untouched.notes == [UNREPAIRED]
