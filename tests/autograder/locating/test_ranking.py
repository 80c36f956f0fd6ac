"""From clues to lines."""

import ast
import inspect

import pytest

from autograder.locating import clues, outline, ranking
from autograder.locating.ranking import Suspect, likeliest
from autograder.locating.weights import WEIGHTS


def marked(*scores):
    """A statement on each line from 1, with a clue of its own that has this weight."""
    suspects = [Suspect([("cell", line)], {str(line)}) for line in range(1, len(scores) + 1)]
    return [line for _, line in likeliest(suspects, {str(n): score for n, score in enumerate(scores, 1)})]


@pytest.mark.parametrize(
    "scores, lines",
    [([0, 9, 0, 0], [2]), ([0, 8, 9, 0], [3, 2]), ([7, 8, 9, 6, 0], [3, 2, 1]), ([5] * 6, []), ([], [])],
)
def test_only_likely_lines_are_marked_and_none_if_three_would_not_do(scores, lines):
    assert marked(*scores) == lines


def test_a_long_statement_gets_three_lines_at_most():
    assert len(likeliest([Suspect([("cell", line) for line in range(1, 6)], set())])) == 3


def test_the_weights_were_fitted_to_the_clues_that_there_are():
    yielded = [
        node.value for node in ast.walk(ast.parse(inspect.getsource(clues))) if isinstance(node, ast.Yield)
    ]
    names = {pair.elts[0].value for pair in yielded} | set(outline._LOOKS)
    assert names == set(WEIGHTS) >= ranking._PINNED | ranking._WOULD_DO
