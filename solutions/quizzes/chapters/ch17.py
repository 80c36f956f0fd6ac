"""Numbers to work by hand: finding faults."""

import math

import torch

from solutions.quizzes.chapters.working import (
    short,
)
from solutions.quizzes.questions import Problem, Slip, calculation
from solutions.reference.next_token import next_token_loss


@calculation(2, vocab=range(10, 400))
def softmax_twice(vocab: int) -> Problem:
    certain = torch.zeros(1, 1, vocab, dtype=torch.float64)
    certain[0, 0, 0] = 1
    return Problem(
        f"A model with a vocabulary of {vocab} returns probabilities, and the loss takes them for logits. "
        "You try to overfit one batch. What is the lowest loss that it could approach, in nats?",
        next_token_loss(certain, torch.tensor([[0]])).item(),
        f"At best the right token's “logit” is 1, and the other {vocab - 1} are 0. Its probability is then "
        f"$e / (e + {vocab - 1})$ = {math.e / (math.e + vocab - 1):.5f}. The loss is minus the logarithm of "
        "that.",
        Slip(math.log(vocab), r"That is $\ln V$, where it starts. It can still learn a little."),
    )


@calculation(
    2, vocab=[50, 65, 100, 256, 500, 1000, 3000], positions=[40, 50, 64, 80], padding=range(8, 31, 2)
)
def first_loss(vocab: int, positions: int, padding: int) -> Problem:
    real = positions - padding
    loss = next_token_loss(torch.zeros(1, 1, vocab), torch.tensor([[0]])).item()
    return Problem(
        f"An untrained model spreads its bets evenly over {vocab:,} tokens. Of a batch's {positions} "
        f"positions, {padding} are padding. A faulty loss leaves the padding out of its sum, but divides by "
        f"all {positions}. What first loss does it print, in nats?",
        loss * real / positions,
        f"Each of the {real} real positions costs ln {vocab:,} = {short(loss)}. The faulty mean is "
        f"{short(loss)} × {real} / {positions}, which is less than any untrained model could earn.",
        Slip(loss, "That is what a right loss would print. This one divides by too much."),
    )
