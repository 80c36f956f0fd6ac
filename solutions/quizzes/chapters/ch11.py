"""Numbers to work by hand: generation."""

from itertools import permutations

import torch

from solutions.quizzes.chapters.working import added, floats, listed, short
from solutions.quizzes.questions import Problem, Slip, calculation
from solutions.reference.attention import softmax
from solutions.reference.generation import KVCache
from solutions.reference.multihead import split_heads
from solutions.reference.sampling import top_p_filter


def _distributions(size: int) -> list[tuple[float, ...]]:
    """In twentieths, all different, and in no special order."""
    return [tuple(n / 20 for n in row) for row in permutations(range(1, 16), size) if sum(row) == 20]


@calculation(2, probabilities=_distributions(3), temperature=[0.25, 0.5, 2, 4])
def tempered(probabilities: tuple[float, ...], temperature: float) -> Problem:
    powers = floats(probabilities) ** (1 / temperature)
    return Problem(
        f"At temperature 1, three tokens have the probabilities {listed(probabilities)}. What is the first "
        f"token's probability at temperature {temperature}?",
        softmax(floats(probabilities).log() / temperature)[0].item(),
        f"Dividing the logits by {temperature} raises each probability to the power "
        f"{short(1 / temperature)}. That gives {', '.join(f'{p:.4g}' for p in powers)}. Scaled back to a "
        f"sum of 1, the first is {powers[0]:.4g} / {powers.sum():.4g}.",
        Slip(
            probabilities[0],
            "Dividing the probabilities would cancel out. The temperature divides the logits.",
        ),
    )


@calculation(2, probabilities=_distributions(4), p=[0.62, 0.68, 0.72, 0.78, 0.82, 0.88])
def nucleus(probabilities: tuple[float, ...], p: float) -> Problem | None:
    filtered = softmax(top_p_filter(floats(probabilities).log(), p))
    kept = sorted(floats(probabilities)[filtered > 0].tolist(), reverse=True)
    if len(kept) in (1, 4):
        return None
    return Problem(
        f"Four tokens have the probabilities {listed(probabilities)}. With top-p at {p}, what is the chance "
        "that the likeliest token is drawn?",
        filtered.max().item(),
        f"From the likeliest down, it takes {added(kept)} = {short(sum(kept))} to reach {p}. Those tokens "
        f"keep their proportions, so the chance is {kept[0]} / {short(sum(kept))}.",
        Slip(kept[0] / sum(kept[:-1]), "That drops the token that crosses the line. It is kept."),
    )


@calculation(layers=range(2, 9), heads=[2, 4, 5], width=[10, 20], tokens=range(10, 100, 10))
def cache_bytes(layers: int, heads: int, width: int, tokens: int) -> Problem:
    d = heads * width
    projected = split_heads(torch.ones(1, tokens, d), heads)
    keys, values = KVCache().extend(projected, projected)
    return Problem(
        f"A GPT has {layers} blocks, $d = {d}$ and {heads} heads. Its KV cache holds {tokens} tokens of one "
        "text, in float32. How many bytes is that?",
        layers * (keys.nbytes + values.nbytes),
        "Each block keeps a key and a value for each token, and the heads only cut those up. At 4 bytes a "
        f"number, that is 2 × {layers} × {d} × {tokens} × 4.",
        Slip(3 * layers * keys.nbytes, "That keeps the queries too. Each is used once, and is not cached."),
    )
