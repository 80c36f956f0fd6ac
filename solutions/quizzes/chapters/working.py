"""What the chapters' calculations share."""

from collections.abc import Iterable, Sequence
from itertools import product

import torch
from torch import Tensor, nn

from solutions.reference.translation import smoothed_loss

PROBABILITIES = [0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.75, 0.8, 0.9]


def floats(values: object) -> Tensor:
    return torch.tensor(values, dtype=torch.float64)


def vectors(values: Iterable[int], width: int) -> list[tuple[int, ...]]:
    return [vector for vector in product(values, repeat=width) if any(vector)]


def listed(values: Iterable[float] | Tensor) -> str:
    """As in "1, 2.5 and 3"."""
    *others, last = map(short, values)
    return f"{', '.join(others)} and {last}" if others else last


def added(values: Iterable[float] | Tensor) -> str:
    return " + ".join(map(short, values)).replace("+ -", "− ")


def short(value: float | Tensor) -> str:
    """To three decimals, which is one more than an answer has."""
    return f"{round(float(value) + 1e-9, 3) + 0:,.3f}".rstrip("0").rstrip(".")


def factor(value: float | Tensor) -> str:
    return f"({short(value)})" if value < 0 else short(value)


def count_parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


def logits_giving(probabilities: Sequence[float]) -> Tensor:
    """A batch of one text, in which token 0 has these probabilities, position by position."""
    return floats([[[p, 1 - p] for p in probabilities]]).log()


def mean_surprise(probabilities: Sequence[float]) -> float:
    labels = torch.zeros(1, len(probabilities), dtype=torch.long)
    return smoothed_loss(logits_giving(probabilities), labels, pad_id=1).item()
