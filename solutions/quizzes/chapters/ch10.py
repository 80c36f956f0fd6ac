"""Numbers to work by hand: GPT."""

import math

import torch

from solutions.quizzes.chapters.working import (
    PROBABILITIES,
    added,
    count_parameters,
    listed,
    logits_giving,
    short,
)
from solutions.quizzes.questions import Problem, Slip, calculation
from solutions.reference.gpt import GPT, GPTConfig
from solutions.reference.next_token import next_token_loss


def _loss(probabilities: list[float]) -> float:
    return next_token_loss(
        logits_giving(probabilities), torch.zeros(1, len(probabilities), dtype=torch.long)
    ).item()


@calculation(1, first=PROBABILITIES[:7], second=PROBABILITIES[:7], third=PROBABILITIES)
def perplexity(first: float, second: float, third: float) -> Problem:
    probabilities = [first, second, third]
    loss = _loss(probabilities)
    return Problem(
        f"A model gives three true next tokens the probabilities {listed(probabilities)}. What is its "
        "perplexity on them?",
        math.exp(loss),
        f"The surprises are {listed(-math.log(p) for p in probabilities)} nats. Their mean is the loss, "
        f"{short(loss)}, and the perplexity is $e$ to that power.",
        Slip(loss, "That is the loss $L$. The perplexity is $e^L$."),
    )


@calculation(2, first=PROBABILITIES[:7], second=PROBABILITIES[:7], size=range(5, 13))
def bits_per_byte(first: float, second: float, size: int) -> Problem:
    nats = 2 * _loss([first, second])
    return Problem(
        f"A stretch of {size} bytes is cut into two tokens. A model gives them the probabilities {first} "
        f"and {second}. How many bits per byte does it need?",
        nats / math.log(2) / size,
        f"The surprises add up to {added([-math.log(first), -math.log(second)])} = {short(nats)} nats. "
        rf"Dividing by $\ln 2$ makes {short(nats / math.log(2))} bits, which are shared among {size} bytes.",
        Slip(nats / size, r"That is in nats per byte. Divide by $\ln 2$ for bits."),
    )


@calculation(vocab=range(100, 600, 100), context=[16, 32, 50, 64, 80], d=[10, 20, 30], layers=range(2, 7))
def gpt_parameters(vocab: int, context: int, d: int, layers: int) -> Problem:
    total = count_parameters(GPT(GPTConfig(vocab, context, d, 2, 4 * d, layers)))
    return Problem(
        f"A model is built like GPT-2, with a vocabulary of {vocab}, a context length of {context}, "
        f"$d = {d}$ and {layers} blocks. A block has $12d^2 + 13d$ parameters. How many has the whole model?",
        total,
        f"The token table has {vocab} × {d}, the position table {context} × {d}, the blocks {layers} × "
        f"{12 * d * d + 13 * d:,}, and the final norm {2 * d}. The output layer is the token table again.",
        Slip(total + vocab * d, "That counts a separate output layer. GPT-2 ties it to the token table."),
    )
