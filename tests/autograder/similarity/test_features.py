import random

import pytest

from autograder.similarity.features import features_of, structure_spans
from tests.benchmarks.copying import disguises
from tests.benchmarks.copying.classes import independent

PLAIN = "def f(x, n):\n    top = x.amax(n)\n    e = torch.exp(x - top)\n    return e / e.sum(n)"


def structure(code, exercise="f"):
    return features_of(structure_spans(code, exercise, {exercise, "query", "key", "value", "forward"}))


@pytest.mark.parametrize("name", ["rename", "document", "reorder", "pad", "extract", "inline"])
def test_a_disguise_leaves_the_structure_as_it_was(name):
    rng, changed = random.Random(0), 0
    for paper in [independent(number, rng) for number in ("03", "09") * 5]:
        for exercise, code in paper.code.items():
            copy = disguises.disguised(code, [getattr(disguises, name)], rng)
            changed += copy != disguises.disguised(code, [lambda tree, rng: None], rng)
            assert structure(copy, exercise) == structure(code, exercise), copy
    assert changed > 5


def test_parameters_may_be_renamed_and_a_helper_is_read_where_it_is_called():
    copy = "def g(a, b):\n    return torch.exp(a - a.amax(b))\ndef f(t, k):\n    u = g(t, k)\n    return u / u.sum(k)"
    assert structure(copy) == structure(PLAIN)


def test_another_computation_has_another_structure():
    assert structure(PLAIN.replace("x - top", "top - x")) != structure(PLAIN)
    assert not structure("def f(x, n):\n    return [sorted(x)] * n") & structure(PLAIN)


@pytest.mark.parametrize(
    "code",
    [
        PLAIN.replace("(n)", "(n"),
        "def f(x):\n    return " + " + ".join(["x"] * 3000),
        "def f(x):\n    return g(x)\ndef g(x):\n    return g(g(x)) + f(x)",
        "def f(é):\n    return 'ü' * é + 0x" + "f" * 5000,
    ],
    ids=["broken", "deep", "recursive", "huge number"],
)
def test_awkward_code_has_features_too(code):
    assert structure(code)
