"""Numbers to work by hand: tensors."""

import torch

from solutions.quizzes.chapters.working import count_parameters, factor, floats, short
from solutions.quizzes.questions import Problem, Slip, calculation
from solutions.reference.blocks import FeedForward
from solutions.reference.tensors import cosine_table


@calculation(batch=range(2, 6), groups=range(6, 9), n=range(9, 13), m=range(13, 16), d=[16, 32])
def product_shape(batch: int, groups: int, n: int, m: int, d: int) -> Problem:
    a, b = (batch, 1, n, d), (groups, m, d)
    return Problem(
        f"`a` has shape {a}, and `b` has shape {b}. What is the shape of `a @ b.mT`?",
        cosine_table(torch.ones(a), torch.ones(b)).shape,
        f"`b.mT` is {(groups, d, m)}. The last two axes are multiplied, {(n, d)} by {(d, m)}, which sums "
        f"away the {d}. In front of them, {(batch, 1)} and ({groups},) broadcast to {(batch, groups)}.",
        Slip((batch, 1, n, m), "The axes in front of the last two broadcast, so the 1 is stretched."),
    )


@calculation(d=range(3, 13), hidden=range(13, 31), seq=range(5, 10))
def two_layers(d: int, hidden: int, seq: int) -> Problem:
    return Problem(
        f"A module applies `nn.Linear({d}, {hidden})`, a bend, and then `nn.Linear({hidden}, {d})` to "
        f"sentences of {seq} tokens. How many parameters has it?",
        count_parameters(FeedForward(d, hidden)),
        f"The first layer has {d} × {hidden} weights and {hidden} biases. The second has {hidden} × {d} "
        f"weights and {d} biases. All the tokens share them, so the {seq} plays no part.",
        Slip(2 * d * hidden, "That counts the weights alone. Each layer also has a bias for each output."),
    )


@calculation(2, start=range(-3, 6), x=[2, 3, 4], target=range(1, 13), rate=[0.01, 0.02, 0.05])
def gradient_step(start: int, x: int, target: int, rate: float) -> Problem:
    with torch.enable_grad():
        w = floats(start).requires_grad_()
        (slope,) = torch.autograd.grad((x * w - target) ** 2, w)
    error = x * start - target
    return Problem(
        f"A model predicts $y = {x}w$, the right answer is {target}, and the loss is the squared error. The "
        f"weight $w$ is {start}. What is it after one plain step against the gradient, with a learning rate "
        f"of {rate}?",
        start - rate * slope.item(),
        f"The error is {x * start} − {target} = {error}. By the chain rule the slope is 2 × {factor(error)} "
        f"× {x} = {short(slope)}. The new weight is {start} − {rate} × {factor(slope)}.",
        Slip(start + rate * slope.item(), "That step goes with the gradient, and so raises the loss."),
    )
