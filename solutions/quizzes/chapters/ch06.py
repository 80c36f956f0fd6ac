"""Numbers to work by hand: add and norm."""

from solutions.quizzes.chapters.working import count_parameters, factor, floats, listed, short, vectors
from solutions.quizzes.questions import Problem, Slip, calculation
from solutions.reference.blocks import FeedForward, PreNormBlock, layer_norm


@calculation(2, token=vectors(range(0, 9), 4), gamma=[2, 3], beta=[-1, 1, 2])
def normed_channel(token: tuple[int, ...], gamma: int, beta: int) -> Problem | None:
    if sum(token) % 4 or len(set(token)) < 3:
        return None
    x = floats(token)
    centred, variance = x - x.mean(), x.var(correction=0)
    return Problem(
        rf"A layer norm has $\gamma$ = {gamma} and $\beta$ = {beta} in every channel. What is the first "
        rf"number of its output for the token {token}? Ignore $\varepsilon$.",
        layer_norm(x, floats([gamma] * 4), floats([beta] * 4), eps=0)[0].item(),
        f"The mean is {short(x.mean())}, which leaves {listed(centred)}. The mean of their squares is "
        f"{short(variance)}, whose root is {short(variance.sqrt())}. The output is {short(centred[0])} / "
        f"{short(variance.sqrt())} × {gamma} + {factor(beta)}.",
        Slip(
            (centred[0] / x.std() * gamma + beta).item(),
            "That divides the squares by $d - 1$. A layer norm divides by $d$.",
        ),
    )


@calculation(token=vectors(range(1, 6), 2), biases=vectors([-2, -1, 1], 2), writes=vectors([-3, -2, 2, 3], 2))
def rules(token: tuple[int, int], biases: tuple[int, int], writes: tuple[int, int]) -> Problem:
    network, x = FeedForward(2, 2).double(), floats(token)
    network.expand.weight.copy_(floats([[1, -1], [-1, 1]]))
    network.expand.bias.copy_(floats(biases))
    network.contract.weight.copy_(floats([writes, [1, 0]]))
    network.contract.bias.zero_()
    before = network.expand(x)
    terms = " + ".join(f"{short(h)} × {factor(w)}" for h, w in zip(before.relu(), writes, strict=True))
    return Problem(
        "A feed-forward network has two ReLU units. The columns of $W_1$ are (1, -1) and (-1, 1), with the "
        f"biases {listed(biases)}. The rows of $W_2$ are {(writes[0], 1)} and {(writes[1], 0)}, and $b_2$ "
        f"is 0. Its output for the token {token} is added to that token, with no norm. What is the first "
        "number of the sum?",
        (x + network(x))[0].item(),
        f"The units get {listed(before)}, which the ReLU makes {listed(before.relu())}. They write {terms} "
        f"to the first channel, on top of the token's own {token[0]}.",
        Slip(
            (x + network.contract(before))[0].item(),
            "That leaves out the ReLU. A unit that gets less than 0 writes nothing.",
        ),
    )


@calculation(d=range(8, 41, 4), d_ff=range(50, 170, 10), heads=[1, 2, 4])
def block_parameters(d: int, d_ff: int, heads: int) -> Problem:
    total = count_parameters(PreNormBlock(d, heads, d_ff))
    return Problem(
        rf"A block has $d = {d}$, $d_{{\text{{ff}}}} = {d_ff}$ and {heads}-head attention. Every linear "
        "layer has a bias, and every layer norm a weight and a bias. How many parameters has the block?",
        total,
        f"Attention has 4 × ({d} × {d} + {d}) = {4 * (d * d + d):,}. The feed-forward network has 2 × {d} × "
        f"{d_ff} + {d_ff} + {d} = {2 * d * d_ff + d_ff + d:,}. The two norms have {2 * d} each.",
        Slip(total - 2 * d, "That counts one norm. Each sublayer has its own."),
    )
