"""Exercise: repair a decoder that has three faults."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from autograder.authoring import Case, Draw, Exercise, Group, Mistake
from solutions.assignments.edges import MODES, with_huge_scores
from solutions.reference.attention import scaled_dot_product_attention
from solutions.reference.multihead import causal_mask
from solutions.reference.repaired import TinyDecoder

VOCAB, LENGTH = 7, 5


def sizes(n_heads: int = 1, n_layers: int = 1, **dropout: float) -> dict[str, Any]:
    return {
        "vocab_size": VOCAB,
        "length": LENGTH,
        "d_model": 6,
        "n_heads": n_heads,
        "n_layers": n_layers,
    } | dropout


def with_the_end_changed(model: Any, ids: Tensor, last: Tensor) -> dict[str, Tensor]:
    changed = torch.cat([ids[:, :-1], last], dim=1)
    return {"before": model(ids)[:, :-1], "with another last token": model(changed)[:, :-1]}


def in_both_modes(draw: Draw) -> Case:
    first, second = draw.integers(VOCAB, 2, 3), draw.integers(VOCAB, 3, 4)
    return Case(MODES, first=[first], second=[second]).in_every_mode()


def heads(draw: Draw) -> Iterator[Case]:
    ids = torch.tensor([draw.sample(range(VOCAB), LENGTH) for _ in range(2)])
    yield Case("two heads", ids=ids[:1, :3]).built(**sizes(n_heads=2))
    yield (
        Case("three heads, and a change to the last token", ids=ids[:, :-1], last=ids[:, -1:])
        .built(**sizes(n_heads=3))
        .obeys(with_the_end_changed, "Changing the last token changed the logits at position {at[1]}.")
    )


def layers(draw: Draw) -> Iterator[Case]:
    yield Case("two layers", ids=draw.integers(VOCAB, 1, 2)).built(**sizes(n_layers=2))
    yield (
        Case("three layers", ids=draw.integers(VOCAB, 2, LENGTH)).built(**sizes(n_layers=3)).with_gradients()
    )


def modes(draw: Draw) -> Iterator[Case]:
    yield in_both_modes(draw).built(**sizes(dropout=0.25))


def together(draw: Draw) -> Iterator[Case]:
    ids = torch.tensor([draw.sample(range(VOCAB), 4) for _ in range(3)])
    yield Case("two heads in three layers", ids=ids).built(**sizes(2, 3)).with_gradients().on_another_device()
    yield Case("one token", ids=ids[:, :1]).built(**sizes(3, 2))
    yield Case("huge scores", scaled="query", ids=ids).built(**sizes(2)).through(with_huge_scores)
    yield in_both_modes(draw).built(**sizes(2))
    yield Case("bfloat16", ids=ids).built(**sizes(2)).in_bfloat16()
    yield in_both_modes(draw).built(**sizes(2, 2, dropout=0.25))


class WithModules(nn.Module):
    def __init__(
        self, vocab_size: int, length: int, d_model: int, n_heads: int, n_layers: int, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.n_heads, self.dropout = n_heads, nn.Dropout(dropout)
        self.tokens, self.positions = nn.Embedding(vocab_size, d_model), nn.Embedding(length, d_model)
        self.norms, self.query, self.key, self.value, self.output = (nn.ModuleList() for _ in range(5))
        for _ in range(n_layers):
            self.norms.append(nn.LayerNorm(d_model))
            for layers in (self.query, self.key, self.value, self.output):
                layers.append(nn.Linear(d_model, d_model, bias=False))
        self.read = nn.Linear(d_model, vocab_size)

    def forward(self, ids: Tensor) -> Tensor:
        x = self.dropout(self.tokens(ids) + self.positions.weight[: ids.shape[1]])
        for norm, *three, output in zip(
            self.norms, self.query, self.key, self.value, self.output, strict=True
        ):
            q, k, v = (layer(norm(x)).unflatten(-1, (self.n_heads, -1)).movedim(2, 1) for layer in three)
            mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
            x = x + output(mixed.movedim(1, 2).flatten(2))
        return self.read(x)


class HeadByHead(nn.Module):
    def __init__(
        self, vocab_size: int, length: int, d_model: int, n_heads: int, n_layers: int, dropout: float = 0.0
    ) -> None:
        super().__init__()

        def linears() -> nn.ModuleList:
            return nn.ModuleList([nn.Linear(d_model, d_model, bias=False) for _ in range(n_layers)])

        self.n_heads, self.p = n_heads, dropout
        self.tokens, self.positions = nn.Embedding(vocab_size, d_model), nn.Embedding(length, d_model)
        self.norms = nn.ModuleList([nn.LayerNorm(d_model) for _ in range(n_layers)])
        self.query, self.key, self.value, self.output = linears(), linears(), linears(), linears()
        self.read = nn.Linear(d_model, vocab_size)

    def forward(self, ids: Tensor) -> Tensor:
        seq = ids.shape[1]
        x = self.tokens(ids) + self.positions.weight[:seq]
        if self.training:
            x = nn.functional.dropout(x, self.p)
        for i, norm in enumerate(self.norms):
            parts = [each[i](norm(x)).chunk(self.n_heads, -1) for each in (self.query, self.key, self.value)]
            mask = causal_mask(seq, seq, ids.device)
            heads = [scaled_dot_product_attention(q, k, v, mask)[0] for q, k, v in zip(*parts, strict=True)]
            x = x + self.output[i](torch.cat(heads, dim=-1))
        return self.read(x)


LINEAR = "nn.Linear(d_model, d_model, bias=False)"
SCRAMBLED = {"view(batch, seq, self.n_heads, -1).transpose(1, 2)": "view(batch, self.n_heads, seq, -1)"}
SHARED = {f"{LINEAR} for _ in range(n_layers)": f"[{LINEAR}] * n_layers"}
ALWAYS_DROPPING = {"self.p, self.training)": "self.p)"}

EXERCISE = Exercise(
    reference=TinyDecoder,
    starter=SCRAMBLED | SHARED | ALWAYS_DROPPING,
    minutes=25,
    groups=[
        Group("Several heads", 0.75, heads),
        Group("Several layers", 0.75, layers),
        Group("Training and eval mode", 0.5, modes),
        Group("All together", 0.5, together),
    ],
    hints=[
        "Start with the simplest model: one head, one layer and no dropout. That one is right. Turn up one setting "
        "at a time, and see which probe changes its answer.",
        "Two calls in eval mode should agree. `is_causal` should hold for any number of heads. And each further "
        "layer should add as many parameters as the one before it did: which names are missing from the list?",
        "Look up the defaults of `nn.functional.dropout`. Ask how many objects `[thing] * 3` makes. And try the "
        "`view` on `torch.arange(12).view(1, 3, 4)`, with two heads: whose numbers does each head get?",
    ],
    variants=[WithModules, HeadByHead],
    mistakes=[
        Mistake(
            "still-leaks",
            "With several heads, a position still sees later tokens, although the mask is right. By the time the "
            "mask is applied, is each row still one token?",
            SCRAMBLED,
        ),
        Mistake(
            "layers-still-shared",
            "One layer is right, and several are not. Count the parameters for one layer, for two and for three.",
            SHARED,
        ),
        Mistake(
            "still-drops-in-eval",
            "Dropout still acts in eval mode. `model.eval()` only sets a flag, and something has to read it.",
            ALWAYS_DROPPING,
        ),
        Mistake(
            "dropout-removed",
            "Eval mode is right, but now there is no dropout in training either.",
            {"self.p, self.training)": "self.p, False)"},
        ),
        Mistake(
            "heads-interleaved",
            "Nothing leaks now, but the heads take turns at the channels. In chapter 04, head 0 gets the first slice "
            "of each token's vector, and head 1 the next.",
            {"seq, self.n_heads, -1).transpose(1, 2)": "seq, -1, self.n_heads).permute(0, 3, 1, 2)"},
        ),
        Mistake(
            "merge-scrambled",
            "The heads are split rightly, and then put together in a way that mixes the tokens. A reshape alone "
            "cannot undo a transpose.",
            {"heads.transpose(1, 2).reshape": "heads.reshape"},
        ),
        Mistake(
            "no-transposes",
            "The merge now undoes the split, but in between, a head's rows are pieces of the wrong tokens. The "
            "merge was right as it stood. What must the split do to match it?",
            SCRAMBLED | {"heads.transpose(1, 2).reshape": "heads.reshape"},
        ),
    ],
)
