"""Numbers to work by hand: heads and masks."""

import torch

from solutions.quizzes.chapters.working import added, count_parameters, short
from solutions.quizzes.questions import Problem, Slip, calculation
from solutions.reference.multihead import MultiHeadAttention, causal_mask, split_heads


@calculation(batch=[2, 3, 5], seq=[7, 9, 10, 11, 13, 15], heads=[4, 6, 8, 12], width=[16, 20, 32, 64])
def split_shape(batch: int, seq: int, heads: int, width: int) -> Problem:
    shape = (batch, seq, heads * width)
    return Problem(
        f"After projection, the queries have shape {shape}. What is their shape once they are split into "
        f"{heads} heads, ready for attention?",
        split_heads(torch.ones(shape), heads).shape,
        f"Each head gets {heads * width} / {heads} = {width} channels of all {seq} tokens. Attention works "
        "on the last two axes, so the order is (batch, heads, seq, d/heads).",
        Slip((batch, seq, heads, width), "The last two axes must be the tokens and their channels."),
    )


@calculation(queries=range(2, 7), keys=range(7, 25), heads=[2, 3, 4, 8])
def causal_pairs(queries: int, keys: int, heads: int) -> Problem:
    seen = causal_mask(queries, keys).sum(dim=1)
    return Problem(
        f"A layer with {heads} heads has {queries} queries and {keys} keys, under a causal mask. The "
        "queries are the last positions of the keys. For one example, how many weights does the mask "
        "allow, in all the heads together?",
        heads * int(seen.sum()),
        f"The last query sees all {keys} keys, and each one before it sees one fewer. That is {added(seen)} "
        f"= {short(seen.sum())} in each of {heads} heads.",
        Slip(
            heads * queries * (queries + 1) // 2,
            "That takes the queries for the first positions of the keys.",
        ),
    )


@calculation(heads=range(2, 13), width=range(3, 13), seq=[20, 50, 100])
def layer_weights(heads: int, width: int, seq: int) -> Problem:
    d = heads * width
    return Problem(
        f"A whole multi-head attention layer has $d = {d}$, {heads} heads and no biases. It reads {seq} "
        "tokens. How many parameters has it?",
        count_parameters(MultiHeadAttention(d, heads, bias=False)),
        f"$W^Q$, $W^K$, $W^V$ and $W^O$ are each {d} × {d}, which makes 4 × {d * d:,}. Neither the heads "
        "nor the length changes that.",
        Slip(3 * d * d, "That leaves out $W^O$, which combines the heads."),
    )
