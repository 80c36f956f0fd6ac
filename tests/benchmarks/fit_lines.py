"""Fits the weights of the clues to the tuning faults, and writes autograder/locating/weights.py.

    python tests/benchmarks/fit_lines.py

Run it after changing a clue. It takes about twenty minutes.
"""

import json
import sys
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).parents[2]))

from autograder.locating import weights
from autograder.locating.clues import suspects
from autograder.locating.search import SECONDS, gathered
from autograder.running.runner import undisturbed, warm_up
from tests.benchmarks.bench_lines import all_planted, failing

SHRINKAGE = 0.6  # Times the sum of the squared weights. It keeps a rare clue from getting a large one.
HEADING = '"""What each clue adds to a statement\'s score. tests/benchmarks/fit_lines.py writes this file."""'


def example(case):
    """The suspects, and the wrong lines. None if the clues do not decide this case."""
    if not (answer := failing(case)):
        return None
    with undisturbed():
        evidence = gathered(*answer, SECONDS)
    return (suspects(evidence), case.wrong_lines) if evidence.faults and not evidence.sign else None


def fitted(examples):
    """The weights under which a wrong statement is likeliest to be drawn."""
    examples = [
        [(s.clues, any(line in wrong for _, line in s.places)) for s in its] for its, wrong in examples
    ]
    examples = [rows for rows in examples if any(wrong for _, wrong in rows)]
    names = sorted({name for rows in examples for clues, _ in rows for name in clues})
    shape = len(examples), max(map(len, examples))
    has, is_line, is_wrong = torch.zeros(*shape, len(names)), torch.zeros(shape), torch.zeros(shape)
    for number, rows in enumerate(examples):
        for row, (clues, wrong) in enumerate(rows):
            has[number, row, [names.index(name) for name in clues]] = 1
            is_line[number, row], is_wrong[number, row] = 1, wrong
    found = torch.zeros(len(names), requires_grad=True)
    optimiser = torch.optim.LBFGS([found], max_iter=100, line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        scores = has @ found
        surprise = (scores + is_line.log()).logsumexp(1) - (scores + is_wrong.log()).logsumexp(1)
        (total := surprise.sum() + SHRINKAGE * found.square().sum()).backward()
        return total

    optimiser.step(loss)
    return {name: round(weight, 1) + 0.0 for name, weight in zip(names, found.tolist(), strict=True)}


def write(found):
    rows = "".join(
        f"    {json.dumps(name)}: {found[name]},\n" for name in sorted(found, key=lambda name: -found[name])
    )
    Path(weights.__file__).write_text(f"{HEADING}\n\nWEIGHTS = {{\n{rows}}}\n", encoding="utf-8")


if __name__ == "__main__":
    torch.set_num_threads(1)
    warm_up()
    write(fitted(filter(None, (example(case) for case in all_planted() if not case.is_held_out))))
