"""Exercise: repair a classifier that has three faults."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from autograder.authoring import Case, Draw, Exercise, Group, Mistake
from solutions.assignments.edges import MODES, finite_fill, with_huge_scores
from solutions.reference.repaired import PairClassifier

VOCAB = 9
SIZES = {"vocab_size": VOCAB, "d_model": 5, "n_classes": 2}


def texts(draw: Draw, batch: int, seq: int, padded: bool) -> dict[str, Tensor]:
    ids = torch.tensor([draw.sample(range(VOCAB), seq) for _ in range(batch)])
    return {
        "ids": ids,
        "real": draw.padding(batch, seq) if padded else torch.ones(batch, seq, dtype=torch.bool),
    }


def padded_and_alone(model: Any, ids: Tensor, size: int) -> dict[str, Tensor]:
    real = torch.arange(ids.shape[1])[None] < size
    return {"alone": model(ids[:, :size], real[:, :size]), "with padding": model(ids, real)}


def padding(draw: Draw) -> Iterator[Case]:
    yield Case("three texts of different lengths", **texts(draw, 3, 4, padded=True)).built(**SIZES)
    yield (
        Case("a text of two tokens, with and without padding", ids=1 + draw.integers(VOCAB - 1, 1, 4), size=2)
        .built(**SIZES)
        .obeys(padded_and_alone, "Padding changed a text's logits.")
    )


def gradients(draw: Draw) -> Iterator[Case]:
    yield Case("two texts with no padding", **texts(draw, 2, 3, padded=False)).built(**SIZES).with_gradients()
    first, second = texts(draw, 3, 5, padded=False), texts(draw, 2, 4, padded=False)
    yield Case(MODES, first=[*first.values()], second=[*second.values()]).built(**SIZES).in_every_mode()


def huge(draw: Draw, padded: bool = False) -> Iterator[Case]:
    label = f"huge scores, with{'' if padded else 'out'} padding"
    yield Case(label, scaled="score", **texts(draw, 4, 4, padded)).built(**SIZES).through(with_huge_scores)


def together(draw: Draw) -> Iterator[Case]:
    first, second = texts(draw, 3, 6, padded=True), texts(draw, 2, 4, padded=True)
    yield Case("a padded batch", **first).built(**SIZES).with_gradients().on_another_device()
    yield Case("one token", **texts(draw, 2, 1, padded=False)).built(**SIZES)
    yield from huge(draw, padded=True)
    yield Case("bfloat16", **second).built(**SIZES).in_bfloat16()


class TextByText(nn.Module):
    def __init__(self, vocab_size: int, d_model: int, n_classes: int) -> None:
        super().__init__()
        self.tokens, self.pair = nn.Embedding(vocab_size, d_model), nn.Linear(2 * d_model, d_model)
        self.score, self.read = nn.Linear(d_model, 1, bias=False), nn.Linear(d_model, n_classes)

    def forward(self, ids: Tensor, real: Tensor) -> Tensor:
        pooled = []
        for row, keep in zip(ids, real, strict=True):
            x = self.tokens(row[keep])
            features = self.pair(torch.cat([x, nn.functional.pad(x[1:], (0, 0, 0, 1))], dim=1)).tanh()
            pooled.append(self.score(features)[:, 0].softmax(0) @ features)
        return self.read(torch.stack(pooled))


class ByTheMaximum(nn.Module):
    def __init__(self, vocab_size: int, d_model: int, n_classes: int) -> None:
        super().__init__()
        self.tokens, self.pair = nn.Embedding(vocab_size, d_model), nn.Linear(2 * d_model, d_model)
        self.score, self.read = nn.Linear(d_model, 1, bias=False), nn.Linear(d_model, n_classes)

    def forward(self, ids: Tensor, real: Tensor) -> Tensor:
        x = self.tokens.weight[ids]
        following = nn.functional.pad(torch.where(real[:, 1:, None], x[:, 1:], 0), (0, 0, 0, 1))
        features = torch.tanh(self.pair(torch.cat([x, following], dim=-1)))
        scores = torch.where(real, self.score(features)[..., 0], -1e9)
        exps = (scores - scores.amax(dim=-1, keepdim=True)).exp()
        return self.read(torch.einsum("bs,bsd->bd", exps / exps.sum(dim=-1, keepdim=True), features))


SOFTMAX = "weights = scores.masked_fill(~real, -torch.inf).softmax(dim=-1)"
NORMALISED = "\n        weights = exps / exps.sum(dim=-1, keepdim=True)"
PAIRED_WITH_PADDING = {" * real[..., None]": ""}
CUT_OFF = {"self.tokens(ids)": "self.tokens.weight.data[ids]"}
OVERFLOWING = {SOFTMAX: f"exps = scores.exp() * real{NORMALISED}"}

EXERCISE = Exercise(
    reference=PairClassifier,
    starter=PAIRED_WITH_PADDING | CUT_OFF | OVERFLOWING,
    minutes=20,
    groups=[
        Group("Padding", 0.75, padding),
        Group("Gradients, and new weights", 0.5, gradients),
        Group("Huge scores", 0.5, huge),
        Group("All together", 0.75, together),
    ],
    hints=[
        "Each of the three probes below points at one fault. `layer_outputs` lets you compare a text alone with the "
        "same text padded: which part differs first, and at which real position?",
        "Padding gets no weight in the mean, so it must come in by another door. A parameter with no gradient has "
        "been taken out of the graph. And a NaN that first shows in `read` was made after `score` had finished.",
        "What is a text's last token paired with? What does `.data` do to a gradient? And chapter 03 had a softmax "
        "that survives huge scores, with hidden ones set to `-torch.inf` beforehand.",
    ],
    variants=[TextByText, ByTheMaximum],
    mistakes=[
        Mistake(
            "still-reads-padding",
            "Padding gets no weight in the mean, and still changes the logits. Which real token gets to see it?",
            PAIRED_WITH_PADDING,
        ),
        Mistake(
            "padding-made-token-0",
            "What the padding holds no longer matters, but a text's last token is now paired with token 0. That is "
            "an ordinary token, whose embedding is learned and is not zeros.",
            {"self.tokens(ids) * real[..., None]": "self.tokens(ids * real)"},
        ),
        Mistake(
            "embeddings-still-cut-off",
            "The logits are right, but the embeddings get no gradient, and would stay as they were drawn.",
            CUT_OFF,
        ),
        Mistake(
            "still-overflows",
            "Huge scores still give NaN. What is exp(1000) in floating point, and what is that divided by itself?",
            OVERFLOWING,
        ),
        Mistake(
            "maximum-includes-padding",
            "Huge scores are right until there is padding. If a padded place has by far the highest score, and the "
            "mask comes after the exponential, every real token's share has already been rounded to 0.",
            {SOFTMAX: f"exps = scores.softmax(dim=-1) * real{NORMALISED}"},
        ),
        Mistake(
            "scores-clipped",
            "There is no NaN now, but huge scores that differ get equal weights. Clipping them changes the softmax. "
            "What can you do to a row that does not?",
            {"scores.masked_fill": "scores.clamp(-50, 50).masked_fill"},
        ),
        Mistake(
            "padding-weighted",
            "Padded places now get a share of the mean. A score of 0 does not hide one.",
            {"scores.masked_fill(~real, -torch.inf)": "(scores * real)"},
        ),
        finite_fill({"-torch.inf": "-1e4"}),
    ],
)
