"""Numbers to work by hand: translation."""

import math
from itertools import permutations

import torch

from solutions.quizzes.chapters.working import (
    added,
    floats,
    listed,
    short,
)
from solutions.quizzes.questions import Problem, Slip, calculation
from solutions.reference.translation import shift_targets, smoothed_loss, warmup_rate


@calculation(lengths=list(permutations(range(2, 12), 3)))
def loss_divisor(lengths: tuple[int, ...]) -> Problem:
    targets = 3 * (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None])
    _, labels = shift_targets(targets, start_id=1, end_id=2, pad_id=0)
    return Problem(
        f"A padded batch holds target sentences of {listed(lengths)} tokens, before any special token is "
        "added. The loss is a mean. By what number is its sum divided?",
        int((labels != 0).sum()),
        f"Each sentence's labels are its tokens and then the end token: {added(n + 1 for n in lengths)}. "
        "The start token is only an input, and padding is not scored.",
        Slip(sum(lengths), "Each sentence's end token is a label too."),
    )


@calculation(
    2,
    vocab=range(3, 7),
    other=[0.001, 0.002, 0.005, 0.01, 0.02, 0.025, 0.03, 0.04, 0.05, 0.06, 0.08, 0.1],
    smoothing=[0.1, 0.15, 0.2, 0.25, 0.3, 0.4],
)
def smoothed(vocab: int, other: float, smoothing: float) -> Problem:
    label = 1 - (vocab - 1) * other
    logits = floats([[[label, *[other] * (vocab - 1)]]]).log()
    own, rest = -math.log(label), -math.log(other)
    return Problem(
        f"There are {vocab} tokens. A model gives the label a probability of {short(label)}, and each of "
        rf"the others {other}. Label smoothing spreads $\varepsilon = {smoothing}$ evenly over all {vocab}. "
        "What is the smoothed loss, in nats?",
        smoothed_loss(logits, torch.tensor([[0]]), pad_id=1, smoothing=smoothing).item(),
        f"Minus the logarithm is {short(own)} for the label, and {short(rest)} for each other token. The "
        f"mean over all {vocab} is {short(-logits.mean())}. The loss is {short(1 - smoothing)} × "
        f"{short(own)} + {smoothing} × {short(-logits.mean())}.",
        Slip(
            (1 - smoothing) * own + smoothing * rest,
            "That spreads the share over the other tokens only. The label gets some too.",
        ),
    )


@calculation(2, peak=range(2, 10), warmup=range(100, 900, 100), times=[2, 3, 4, 5, 9, 16])
def decayed_rate(peak: int, warmup: int, times: int) -> Problem:
    return Problem(
        f"Under the 2017 schedule, the learning rate peaks at {peak} thousandths, after {warmup} steps of "
        f"warm-up. How many thousandths is it at step {times * warmup:,}?",
        warmup_rate(times * warmup, peak, warmup),
        rf"After the warm-up, the rate is the peak times $\sqrt{{w / s}}$. The step is {times} times the "
        rf"warm-up, so that is ${peak} / \sqrt{{{times}}}$.",
        Slip(peak / times, "The rate falls with the square root of the step, and not with the step."),
    )
