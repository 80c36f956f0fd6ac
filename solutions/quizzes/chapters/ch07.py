"""Numbers to work by hand: the whole transformer."""

import math
from itertools import permutations

import torch

from solutions.quizzes.chapters.working import (
    floats,
    listed,
    short,
    vectors,
)
from solutions.quizzes.questions import Problem, Slip, calculation
from solutions.reference.attention import softmax
from solutions.reference.multihead import MultiHeadAttention
from solutions.reference.transformer import TransformerConfig, parameter_counts

EMBEDDINGS = vectors([-1, 0, 1], 2)


@calculation(batch=[2, 3], heads=[4, 8], source=range(9, 16), target=[5, 6, 7, 17, 18], width=[8, 12])
def cross_weights(batch: int, heads: int, source: int, target: int, width: int) -> Problem:
    d = heads * width
    _, weights = MultiHeadAttention(d, heads)(torch.ones(batch, target, d), torch.ones(batch, source, d))
    return Problem(
        f"A translator has $d = {d}$ and {heads} heads. In a batch of {batch}, the sources have {source} "
        f"tokens and the decoder's inputs have {target}. What is the shape of one block's cross-attention "
        "weights?",
        weights.shape,
        "The order is (batch, heads, queries, keys). The queries come from the target, and the keys from "
        "the memory, which has a row for each source token.",
        Slip(
            (batch, heads, source, target),
            "That takes the queries from the source. It is the target that asks.",
        ),
    )


@calculation(2, y=vectors(range(-2, 3), 2), table=list(permutations(EMBEDDINGS, 3)))
def tied_probability(y: tuple[int, int], table: tuple[tuple[int, int], ...]) -> Problem:
    logits = floats(table) @ floats(y)
    return Problem(
        f"A model with tied weights knows three tokens, with the embeddings {table[0]}, {table[1]} and "
        f"{table[2]}. At some position its decoder ends with the vector {y}. What probability does it give "
        "to the first token?",
        softmax(logits)[0].item(),
        f"The logits are the dot products with the embeddings: {listed(logits)}. Their exponentials are "
        f"{listed(logits.exp())}, so the probability is {short(logits[0].exp())} / "
        f"{short(logits.exp().sum())}.",
        Slip(
            softmax(logits / math.sqrt(2))[0].item(),
            "Attention's scores are scaled, but the logits are plain dot products.",
        ),
    )


@calculation(layers=range(2, 7), d=[10, 20, 30, 40], ratio=[2, 3, 4], vocab=range(100, 1000, 100))
def model_weights(layers: int, d: int, ratio: int, vocab: int) -> Problem:
    d_ff = ratio * d
    counts = parameter_counts(TransformerConfig(vocab, d, 2, d_ff, layers))
    attention, network = 4 * (d * d + d), 2 * d * d_ff + d_ff + d
    return Problem(
        f"A post-norm translator has {layers} blocks on each side, $d = {d}$, sinusoidal positions, and "
        f"tied weights for {vocab} tokens. One attention layer has {attention:,} parameters, one "
        f"feed-forward network {network:,}, and one norm {2 * d}. How many has the whole model?",
        sum(counts.values()),
        "An encoder block and a decoder block together have 3 attentions, 2 feed-forward networks and 5 "
        f"norms, or {3 * attention + 2 * network + 10 * d:,} parameters. Take that {layers} times, and add "
        f"one table of {vocab} × {d}.",
        Slip(
            sum(counts.values()) + 2 * vocab * d,
            "That counts three tables. Tied, one serves for source, target and output.",
        ),
    )
