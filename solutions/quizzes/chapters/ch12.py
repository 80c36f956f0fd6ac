"""Numbers to work by hand: BERT."""

from itertools import permutations

import torch

from solutions.quizzes.chapters.working import added, count_parameters, floats, listed
from solutions.quizzes.questions import Problem, Slip, calculation
from solutions.reference.bert import BERTConfig, BERTEmbedding
from solutions.reference.classification import masked_mean


@calculation(2, outputs=list(permutations(range(1, 10), 5)), real=[2, 3, 4])
def pooled(outputs: tuple[int, ...], real: int) -> Problem:
    mask = torch.arange(5)[None] < real
    return Problem(
        f"A text of {real} tokens is padded on the right to 5. In one channel, the encoder's outputs are "
        f"{listed(outputs)}. What should mean pooling give there?",
        masked_mean(floats(outputs).view(1, 5, 1), mask).item(),
        f"Padding stays out of both the sum and the count: ({added(outputs[:real])}) / {real}.",
        Slip(sum(outputs[:real]) / 5, "That leaves the padding out of the sum, but not out of the count."),
    )


@calculation(vocab=range(200, 1000, 100), positions=[16, 32, 50, 64, 100, 128], d=[10, 16, 20, 30, 32, 40])
def input_parameters(vocab: int, positions: int, d: int) -> Problem:
    total = count_parameters(BERTEmbedding(BERTConfig(vocab, positions, d)))
    return Problem(
        f"A small BERT has a vocabulary of {vocab}, {positions} positions and $d = {d}$. How many "
        "parameters come before its first block, in all its tables and the layer norm of their sum?",
        total,
        f"The tables have {vocab} rows for tokens, {positions} for positions and 2 for segments, each {d} "
        f"wide. The norm has a weight and a bias for each channel: {vocab + positions + 2:,} × {d} + "
        f"{2 * d}.",
        Slip(
            total - 2 * d,
            "That is two rows short. There is a table of two segments, and the norm has a weight and a bias.",
        ),
    )
