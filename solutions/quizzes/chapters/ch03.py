"""Numbers to work by hand: self-attention."""

from itertools import permutations

import torch

from solutions.quizzes.chapters.working import floats, listed, short, vectors
from solutions.quizzes.questions import Problem, Slip, calculation
from solutions.reference.attention import scaled_dot_product_attention, softmax


@calculation(2, root=[2, 3, 4, 5, 6, 8], scaled=vectors(range(1, 7), 3))
def scaled_weight(root: int, scaled: tuple[int, ...]) -> Problem | None:
    if max(scaled) - min(scaled) > 3:
        return None
    d_k, scores = root**2, root * floats(scaled)
    keys = (scores / d_k)[:, None].expand(3, d_k)
    _, weights = scaled_dot_product_attention(floats([[1] * d_k]), keys, keys)
    exponentials = (floats(scaled) - min(scaled)).exp()
    return Problem(
        f"In a head with $d_k = {d_k}$, a query's dot products with three keys are {listed(scores)}. In "
        "scaled dot-product attention, what weight does the first key get?",
        weights[0, 0].item(),
        rf"Dividing by $\sqrt{{{d_k}}} = {root}$ gives {listed(scaled)}. Only differences matter, so take "
        f"{min(scaled)} from each. The exponentials are then {listed(exponentials)}, and the weight is "
        f"{short(exponentials[0])} / {short(exponentials.sum())}.",
        Slip(
            softmax(scores)[0].item(),
            r"That is the softmax of the raw scores. Divide them by $\sqrt{d_k}$ first.",
        ),
    )


@calculation(2, scores=vectors(range(-1, 3), 3), values=list(permutations(range(1, 6), 3)), hidden=[0, 1, 2])
def masked_output(scores: tuple[int, ...], values: tuple[int, ...], hidden: int) -> Problem:
    query, keys, v = floats([[1]]), floats(scores)[:, None], floats(values)[:, None]
    allowed = torch.arange(3) != hidden
    output, weights = scaled_dot_product_attention(query, keys, v, allowed[None])
    terms = " + ".join(f"{short(weights[0, j])} × {values[j]}" for j in range(3) if j != hidden)
    return Problem(
        f"After scaling, a query's scores for three keys are {listed(scores)}. Their values, of one "
        f"channel, are {listed(values)}. The query's row of the mask is {tuple(allowed.tolist())}, where "
        "True allows attention. What is the output?",
        output.item(),
        "The hidden key's score becomes $-\\infty$. The softmax of the other two, "
        f"{listed(floats(scores)[allowed])}, is {listed(weights[0, allowed])}. The output is {terms}.",
        Slip(
            ((softmax(floats(scores)) * allowed) @ v).item(),
            "That masks after the softmax, so the weights no longer sum to 1.",
        ),
    )


@calculation(batch=[2, 3, 4], queries=range(5, 9), keys=range(9, 13), d_k=[16, 32, 64], d_v=[20, 24, 48])
def output_shape(batch: int, queries: int, keys: int, d_k: int, d_v: int) -> Problem:
    q, k, v = (batch, queries, d_k), (batch, keys, d_k), (batch, keys, d_v)
    output, weights = scaled_dot_product_attention(torch.ones(q), torch.ones(k), torch.ones(v))
    return Problem(
        f"The queries have shape {q}, the keys {k} and the values {v}. What is the shape of attention's "
        "output?",
        output.shape,
        f"The scores sum away the {d_k}, which leaves weights of shape {tuple(weights.shape)}. Mixing the "
        f"values sums away the {keys}. That leaves a row for each query, as wide as a value.",
        Slip(weights.shape, "That is the shape of the weights. They go on to mix the values."),
    )
