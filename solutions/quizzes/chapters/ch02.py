"""Numbers to work by hand: attention for an LSTM."""

import math

import torch

from solutions.quizzes.chapters.working import (
    PROBABILITIES,
    factor,
    floats,
    listed,
    mean_surprise,
    short,
    vectors,
)
from solutions.quizzes.questions import Problem, Slip, calculation
from solutions.reference.lstm_attention import dot_attention, padding_mask

ROWS = vectors(range(-1, 3), 2)


@calculation(2, query=vectors([-1, 0, 1], 2), first=ROWS, second=ROWS, padding=[1, 2, 3])
def padded_weight(
    query: tuple[int, int], first: tuple[int, int], second: tuple[int, int], padding: int
) -> Problem:
    state, memory = floats([query]), floats([[first, second, *[(0, 0)] * padding]])
    _, weights = dot_attention(state, memory, padding_mask(torch.tensor([2]), 2 + padding))
    _, unmasked = dot_attention(state, memory, torch.ones(1, 2 + padding, dtype=torch.bool))
    scores = memory[0, :2] @ state[0]
    return Problem(
        f"The memory has the real rows {first} and {second}, and is padded with zeros to {2 + padding} "
        f"rows. The query is {query}, scores are plain dot products, and the padding is masked. What weight "
        "does the first row get?",
        weights[0, 0].item(),
        f"The real rows score {listed(scores)}, with exponentials {listed(scores.exp())}. The padding gets "
        f"nothing, so the weight is {short(scores[0].exp())} / {short(scores.exp().sum())}.",
        Slip(
            unmasked[0, 0].item(), "That lets each row of padding score 0, and so take a share of $e^0 = 1$."
        ),
    )


@calculation(2, query=vectors([-1, 0, 1], 2), first=ROWS, second=ROWS, third=ROWS)
def context(
    query: tuple[int, int], first: tuple[int, int], second: tuple[int, int], third: tuple[int, int]
) -> Problem:
    state, memory = floats([query]), floats([[first, second, third]])
    mixed, weights = dot_attention(state, memory, torch.ones(1, 3, dtype=torch.bool))
    scores, channel = memory[0] @ state[0], memory[0, :, 0]
    terms = " + ".join(f"{short(w)} × {factor(v)}" for w, v in zip(weights[0], channel, strict=True))
    return Problem(
        f"The memory's rows are {first}, {second} and {third}. The query is {query}, and scores are plain "
        "dot products. What is the first of the context's two numbers?",
        mixed[0, 0].item(),
        f"The scores are {listed(scores)}, and their softmax is {listed(weights[0])}. The weighted mean of "
        f"the rows' first numbers is {terms}.",
        Slip(
            channel[scores.argmax()].item(),
            "That fetches the best row alone. Attention takes some of every row.",
        ),
    )


@calculation(2, first=PROBABILITIES, second=PROBABILITIES, end=PROBABILITIES)
def word_loss(first: float, second: float, end: float) -> Problem:
    surprises = [-math.log(p) for p in (first, second, end)]
    return Problem(
        f"A word has two sounds. Under teacher forcing, the model gives the first a probability of {first}, "
        f"the second {second}, and the end token {end}. What is the word's cross-entropy loss, with natural "
        "logarithms?",
        mean_surprise([first, second, end]),
        f"Minus the logarithms are {listed(surprises)}. The loss is their mean, {short(sum(surprises))} / 3.",
        Slip(
            mean_surprise([first, second]),
            "The end token counts as a sound. That is how the model learns to stop.",
        ),
    )
