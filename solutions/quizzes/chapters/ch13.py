"""Numbers to work by hand: long sequences."""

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
from solutions.reference.relative import relative_scores
from solutions.reference.sparse import sparse_mask
from solutions.reference.tiling import tiled_attention

Pair = tuple[int, int]
PAIRS = vectors(range(-1, 4), 2)


@calculation(pattern=["strided", "fixed"], size=[4, 5, 6, 8, 10], position=range(21, 70))
def visible_keys(pattern: str, size: int, position: int) -> Problem:
    seen = sparse_mask(pattern, position + 1, size)[position].nonzero().flatten().tolist()
    start = position - size + 1 if pattern == "strided" else position // size * size
    far = [key for key in seen if key < start]
    near, others = (
        ("window", "the keys a multiple of that size back")
        if pattern == "strided"
        else ("own block so far", "the last of each earlier block")
    )
    return Problem(
        rf"A causal layer has the {pattern} pattern, of size $\ell = {size}$. Positions count from 0. How "
        f"many keys does the query at position {position} see, its own included?",
        len(seen),
        f"It sees its {near}, from position {start} to {position}, which holds {position - start + 1}. It "
        f"also sees {others}: {listed(far)}. Those are {len(far)} more.",
        Slip(position - start + 1, "Those are the near keys alone. The pattern adds far ones."),
    )


@calculation(q=PAIRS, k=PAIRS, r=PAIRS, content=vectors([0, 1], 2), position=vectors([0, 1, 2], 2))
def relative_score(q: Pair, k: Pair, r: Pair, content: Pair, position: Pair) -> Problem:
    scores = relative_scores(
        floats([[[q]]]), floats([[[k]]]), floats([[r]]), floats([content]), floats([position])
    )
    for_key, for_distance = ((q[0] + a, q[1] + b) for a, b in (content, position))
    first, second = floats(for_key) @ floats(k), floats(for_distance) @ floats(r)
    return Problem(
        f"In Transformer-XL, a query is {q}, a key is {k}, and the vector of their distance is {r}. The "
        rf"learned constants are $b_{{\text{{content}}}}$ = {content} and $b_{{\text{{position}}}}$ = "
        f"{position}. What is the score, before scaling?",
        scores.item(),
        f"The query with the content's constant is {for_key}, and its dot product with the key is "
        f"{short(first)}. With the position's constant it is {for_distance}, and its dot product with the "
        f"distance's vector is {short(second)}. Add the two.",
        Slip(
            (floats(q) @ (floats(k) + floats(r))).item(),
            "That is two of the four terms. Each constant adds one more.",
        ),
    )


@calculation(2, old=[(0, 1), (0, 2), (1, 2)], new=[3, 4], values=list(permutations(range(1, 7), 3)))
def online_softmax(old: Pair, new: int, values: tuple[int, ...]) -> Problem:
    keys, v = floats([*old, new])[:, None], floats(values)[:, None]
    exponentials = (floats(old) - max(old)).exp()
    z, a, shrink = exponentials.sum().item(), (exponentials @ v[:2]).item(), math.exp(max(old) - new)
    return Problem(
        f"After one tile, an online softmax has the highest score $m$ = {max(old)}, the total $z$ = "
        f"{z:.4f}, and the sum of values $a$ = {a:.4f}. The last tile has one key, with the scaled score "
        f"{new} and the value {values[2]}. What is the output?",
        tiled_attention(torch.ones_like(keys), keys, v, tile=2)[0].item(),
        f"The maximum rises, so both sums shrink by $e^{{{max(old) - new}}}$ = {short(shrink)}, to $z$ = "
        f"{short(shrink * z)} and $a$ = {short(shrink * a)}. The new key's exponential is 1, so the output "
        f"is {short(shrink * a + values[2])} / {short(shrink * z + 1)}.",
        Slip(
            (a + values[2]) / (z + 1),
            "The old sums were taken against the old maximum, and must shrink first.",
        ),
    )
