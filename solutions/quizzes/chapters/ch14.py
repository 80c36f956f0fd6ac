"""Numbers to work by hand: going big."""

import math
from itertools import combinations, permutations

import torch

from solutions.quizzes.chapters.working import (
    listed,
    mean_surprise,
    short,
)
from solutions.quizzes.questions import Problem, Slip, calculation
from solutions.reference.costs import activation_bytes
from solutions.reference.gpt import GPTConfig
from solutions.reference.loss_scaling import LossScaler


@calculation(2, counts=list(permutations([10, 20, 30, 50, 80], 3)), losses=list(permutations(range(1, 6), 3)))
def accumulated_loss(counts: tuple[int, ...], losses: tuple[int, ...]) -> Problem:
    pieces = list(zip(counts, losses, strict=True))
    return Problem(
        f"Three micro-batches have {listed(counts)} real tokens, and mean losses of {listed(losses)}. What "
        "is the loss of the whole batch?",
        mean_surprise([math.exp(-loss) for count, loss in pieces for _ in range(count)]),
        f"Each piece counts by its tokens: ({' + '.join(f'{count} × {loss}' for count, loss in pieces)}) / "
        f"{sum(counts)}.",
        Slip(sum(losses) / 3, "That is the mean of the means, which is right only for equal pieces."),
    )


@calculation(layers=range(2, 7), d=[20, 40, 60, 100], heads=[2, 4, 5], seq=[10, 20, 30, 50], batch=[2, 3, 4])
def kept_activations(layers: int, d: int, heads: int, seq: int, batch: int) -> Problem:
    with_blocks, without = (
        sum(activation_bytes(GPTConfig(1, seq, d, heads, 4 * d, n), batch, seq).values()) for n in (layers, 0)
    )
    return Problem(
        f"A block keeps $18d + 3hn$ numbers for each token. A GPT has {layers} blocks, {heads} heads and "
        f"$d = {d}$. It reads {batch} windows of {seq} tokens, in float32. How many bytes do its blocks "
        "keep for the backward pass?",
        with_blocks - without,
        f"A block keeps 18 × {d} + 3 × {heads} × {seq} = {18 * d + 3 * heads * seq:,} numbers for each "
        f"token. Multiply by {layers} blocks, {batch * seq} tokens and 4 bytes.",
        Slip((with_blocks - without) // 4, "That counts the numbers. Each takes 4 bytes."),
    )


@calculation(power=range(8, 13), patience=[2, 3], overflows=list(combinations(range(1, 11), 2)))
def final_scale(power: int, patience: int, overflows: tuple[int, int]) -> Problem:
    scaler, weight = LossScaler(2**power, patience), torch.zeros(1)
    optimizer, scales = torch.optim.SGD([weight]), []
    for step in range(1, 11):
        weight.grad = torch.tensor([math.inf if step in overflows else 0.0])
        scaler.step(optimizer)
        scales.append(scaler.scale)
    return Problem(
        f"A loss scaler starts at {2**power:,}. It doubles after {patience} good steps in a row, and starts "
        f"that count afresh whenever the scale changes. Of steps 1 to 10, only {listed(overflows)} give an "
        "infinite gradient. What is the scale after step 10?",
        scaler.scale,
        f"An overflow halves the scale. After each step in turn, it is {'; '.join(map(short, scales))}.",
        Slip(scaler.scale * 4, "An overflow does not only skip the update. It halves the scale too."),
    )
