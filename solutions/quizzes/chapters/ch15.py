"""Numbers to work by hand: today's decoder."""

from solutions.quizzes.chapters.working import count_parameters, factor, floats, listed, short, vectors
from solutions.quizzes.questions import Problem, Slip, calculation
from solutions.reference.llama import GroupedQueryAttention, RMSNorm, apply_rope

PAIRS = vectors(range(-1, 3), 2)


@calculation(2, q=PAIRS, length=[1, 2, 3], key_at=range(3, 40), distance=range(1, 6))
def rotary_score(q: tuple[int, int], length: int, key_at: int, distance: int) -> Problem:
    k = (length, 0)
    score = apply_rope(floats([q]), key_at + distance) @ apply_rope(floats([k]), key_at).T
    turned = apply_rope(floats([q]), distance)[0]
    return Problem(
        "A head has one pair of channels, which RoPE turns by 1 radian for each position. A turn by "
        r"$\theta$ takes (1, 0) to $(\cos\theta, \sin\theta)$. Before turning, the query at position "
        f"{key_at + distance} is {q}, and the key at position {key_at} is {k}. What is their dot product "
        "afterwards?",
        score.item(),
        f"Only the distance, {distance}, is left in the score. So leave the key alone, and turn the query "
        f"by that. Its first number becomes {factor(q[0])} × cos({distance}) − {factor(q[1])} × "
        f"sin({distance}) = {short(turned[0])}. Multiply by the key's {length}.",
        Slip(q[0] * length, "That is the score with no turn. The two are turned by different angles."),
    )


@calculation(2, token=vectors(range(-2, 8), 4), gamma=[2, 3])
def rms_channel(token: tuple[int, ...], gamma: int) -> Problem | None:
    if len(set(token)) < 3:
        return None
    x, norm = floats(token), RMSNorm(4, eps=0)
    norm.weight.fill_(gamma)
    square = x.square().mean()
    return Problem(
        rf"An RMSNorm has $\gamma$ = {gamma} in every channel. What is the first number of its output for "
        rf"the token {token}? Ignore $\varepsilon$.",
        norm(x)[0].item(),
        f"The squares are {listed(x.square())}. Their mean is {short(square)}, whose root is "
        f"{short(square.sqrt())}. The output is {token[0]} / {short(square.sqrt())} × {gamma}.",
        Slip(
            (gamma * (x[0] - x.mean()) / x.std(correction=0)).item(),
            "That is a layer norm. RMSNorm subtracts no mean.",
        ),
    )


@calculation(shared=range(2, 7), group=range(2, 7), width=[2, 4, 6, 8, 10], layers=[2, 3, 4])
def grouped_weights(shared: int, group: int, width: int, layers: int) -> Problem:
    heads = shared * group
    d = heads * width
    return Problem(
        f"A Llama has {layers} blocks and $d = {d}$. In each block, {heads} query heads share {shared} "
        "heads of keys and values. There are no biases. How many weights have its attention layers in all?",
        layers * count_parameters(GroupedQueryAttention(d, heads, shared)),
        f"A head is {d} / {heads} = {width} wide. $W^Q$ and $W^O$ are each {d} × {d}. $W^K$ and $W^V$ have "
        f"{shared} heads, and so are each {d} × {shared * width}. That makes "
        f"{2 * d * (d + shared * width):,} in each of {layers} blocks.",
        Slip(layers * 4 * d * d, "That gives every query head its own keys and values."),
    )
