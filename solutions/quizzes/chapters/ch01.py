"""Numbers to work by hand: RNNs."""

import math

import torch

from solutions.quizzes.chapters.working import (
    factor,
    floats,
    short,
    vectors,
)
from solutions.quizzes.questions import Problem, Slip, calculation
from solutions.reference.recurrent import GRUStep, LSTMStep, RNNStep, unroll

GATES = [0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9]


@calculation(2, w=[0.2, 0.3, 0.4, 0.5, 0.6], u=[-0.8, -0.5, 0.5, 0.8, 1.5], tokens=vectors(range(-2, 3), 2))
def two_steps(w: float, u: float, tokens: tuple[int, int]) -> Problem:
    step = RNNStep(1, 1).double()
    weights = {"input.weight": [[w]], "hidden.weight": [[u]], "input.bias": [0], "hidden.bias": [0]}
    step.load_state_dict({name: floats(value) for name, value in weights.items()})
    first, second = unroll(step, floats(tokens).view(1, 2, 1), floats([[0]]))[0].flatten().tolist()
    return Problem(
        f"A plain RNN has one channel and no bias. Its weight on the token is $W$ = {w}, and on the old "
        f"state $U$ = {u}. It starts from 0, and reads {tokens[0]} and then {tokens[1]}. What is its state "
        "now?",
        second,
        f"The first state is tanh({short(w * tokens[0])}) = {short(first)}. The second is the tanh of {w} × "
        f"{factor(tokens[1])} + {factor(u)} × {factor(first)} = {short(w * tokens[1] + u * first)}.",
        Slip(math.tanh(w * tokens[1]), "That leaves out the old state, which is the RNN's only memory."),
    )


@calculation(2, cell=[-2, -1, 1, 2], f=GATES, i=GATES, o=GATES[3:], g=[-0.8, -0.5, 0.5, 0.8])
def lstm_output(cell: int, f: float, i: float, o: float, g: float) -> Problem:
    step = LSTMStep(1, 1).double()
    for parameter in step.parameters():
        parameter.zero_()
    step.input.bias.copy_(
        torch.stack([floats(i).logit(), floats(f).logit(), floats(g).atanh(), floats(o).logit()])
    )
    h, c = step(floats([[0]]), (floats([[0]]), floats([[cell]])))
    return Problem(
        f"One channel of an LSTM's cell holds {cell}. At the next token the forget gate is {f}, the input "
        f"gate {i}, the output gate {o}, and the candidate {g}. What is the new output $h$ in that channel?",
        h.item(),
        f"The cell becomes {f} × {factor(cell)} + {i} × {factor(g)} = {short(c)}. The output is {o} × "
        f"tanh({short(c)}).",
        Slip(
            o * math.tanh((1 - f) * cell + i * g),
            "Despite its name, the forget gate is the share that is kept.",
        ),
    )


@calculation(kind=["GRU", "LSTM"], d=range(3, 13), hidden=[14, 15, 16, 20, 25, 30], length=[40, 50, 100])
def recurrent_weights(kind: str, d: int, hidden: int, length: int) -> Problem:
    step, sets = (GRUStep(d, hidden), 3) if kind == "GRU" else (LSTMStep(d, hidden), 4)
    one = d * hidden + hidden * hidden
    return Problem(
        f"One {kind} layer reads {length} tokens of {d} channels, and has a state of {hidden} channels. "
        "Leaving out biases, how many weights has it?",
        step.input.weight.numel() + step.hidden.weight.numel(),
        f"One set of weights is {d} × {hidden} for the token and {hidden} × {hidden} for the state, or "
        f"{one:,}. The {kind} has {sets} sets, and every step uses the same ones.",
        Slip(one, "That is a plain RNN. Each gate has weights of its own, and so has the candidate."),
    )
