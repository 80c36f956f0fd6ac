"""Small changes to one expression. They are tried on the student's code, and never shown."""

import ast
import copy
from collections.abc import Iterator, Mapping
from typing import Any

from autograder.authoring.mutation import changes_of
from autograder.locating.sites import variable

_SIBLINGS = [
    "view reshape",
    "repeat repeat_interleave",
    "tril triu",
    "floor ceil round",
    "relu gelu silu tanh sigmoid",
    "any all",
    "var std",
    "cat stack",
    "append extend",
    "sum cumsum mean amax",
    "log log2 log10 exp",
    "ReLU GELU SiLU Tanh",
    "squeeze unsqueeze",
    "train eval",
    "max min",
    "rand randn",
]
_KEYWORDS = {
    "sum mean amax amin max min var std norm logsumexp any all": ["keepdim=True", "dim=-1", "dim=0", "dim=1"],
    "var std": ["unbiased=False"],
    "sort argsort": ["descending=True", "stable=True"],
    "sorted": ["reverse=True"],
    "softmax log_softmax cumsum argmax cat stack squeeze": ["dim=-1", "dim=1"],
    "tril triu": ["diagonal=1", "diagonal=-1"],
    "Linear Conv1d Conv2d": ["bias=False"],
    "gelu GELU": ["approximate='tanh'"],
    "decode": ["errors='replace'"],
}
_MAKERS = "zeros ones full empty arange eye tensor linspace rand randn randint".split()  # noqa: SIM905
_WRAPPERS = {
    "int": ["_ + 1", "_ - 1", "_ // 2", "_ * 2", "-_", "_ ** 0.5"],
    "float": ["_ ** 0.5", "1 / _", "-_", "1 - _", "_ ** 2"],
    "bool": ["not _"],
    "range": ["reversed(_)"],
    "array b": ["~_"],
    "array i": ["_ + 1", "_ - 1", "_ // 2", "-_"],
    "array f": ["_ ** 0.5", "-_", "_ ** 2", "1 - _", "1 / _", "_.detach()"],
    "array": ["_.swapaxes(-1, -2)", "_.swapaxes(1, 2)", "_.swapaxes(0, 1)", "_[..., None]", "_[:, None]"],
    "sequence": ["_[::-1]", "_[1:]", "_[:-1]", "_[:]"],
}
_WRAPPERS["array"] += ["_[..., None, :]", "_[:, None, None]", "_.clone()", "_.contiguous()", "_.flip(-1)"]
_REALS = ["float('-inf')", "0.0", "1.0", "0.5", "-0.5", "2.0"]


def edits_of(node: Any, kind: str, kinds: Mapping[str, str], options: list[str]) -> Iterator[ast.expr]:
    """`kind` is that of its value, and `kinds` those of the variables at hand. `options` are the parameters."""
    yield from (changed for _, changed in changes_of(node, []))
    name = variable(node)
    if name or isinstance(node, ast.Constant):
        yield from (_parsed(other) for other, its in kinds.items() if its == kind and other != name)
    match node:
        case ast.Constant(bool()):
            return
        case ast.Constant(int() | float()) | ast.UnaryOp(ast.USub(), ast.Constant()):
            is_whole = isinstance(ast.literal_eval(node), int)
            yield from map(_parsed, ["0", "1", "-1", "2", "-2", "0.5", "-0.5"] if is_whole else _REALS)
            yield _parsed("-_", node)
            if is_whole:
                yield from (_parsed(f"{other} - 1") for other, its in kinds.items() if its == "int")
            return
        case ast.Call(ast.Name("float"), [ast.Constant()]):
            yield from map(_parsed, [*_REALS, "float('inf')"])
        case ast.BinOp(left, op, right) if not isinstance(op, ast.Mult):
            yield ast.BinOp(right, op, left)
            yield from _regrouped(node)
        case ast.BoolOp(_, values):
            yield from values
        case ast.IfExp(test, body, orelse):
            yield from (body, orelse, ast.IfExp(test, orelse, body))
        case ast.Subscript(value):
            yield value
        case ast.Call():
            yield from _other_calls(node, kinds, options)
    if isinstance(node, ast.BinOp) and kind.startswith("array"):
        yield from _moved_inside(node)
    patterns = _WRAPPERS.get(kind, []) + (_WRAPPERS["array"] if kind.startswith("array") else [])
    yield from (_parsed(pattern, node) for pattern in patterns)
    if kind == "int":
        for other in (other for other, its in kinds.items() if its == "int" and other != name):
            yield from (
                _parsed(pattern.format(other), node) for pattern in ("_ + {}", "_ - {}", "min(_, {})")
            )


def steps_after(node: Any, kinds: Mapping[str, str]) -> Iterator[ast.expr]:
    """A layer or a sum that was left out."""
    for other, its in kinds.items():
        if its == "module" and other.startswith("self."):
            yield _parsed(f"{other}(_)", node)
        elif its == "array f" and other != variable(node):
            yield _parsed(f"_ + {other}", node)


def traps_of(node: Any, kind: str, is_test: bool) -> Iterator[ast.expr]:
    """Zero is false and is not None, a list times n holds one object, and a generator can be read once."""
    match node:
        case ast.Name() | ast.Attribute() | ast.Call() if is_test and kind != "bool":
            yield _parsed("_ is not None", node)
        case ast.UnaryOp(ast.Not(), ast.Name() | ast.Attribute() as operand):
            yield _parsed("_ is None", operand)
        case ast.BinOp(ast.List([item]), ast.Mult(), count) | ast.BinOp(count, ast.Mult(), ast.List([item])):
            yield _parsed(f"[{ast.unparse(item)} for _each in range({ast.unparse(count)})]")
        case ast.Call() if kind in ("generator", "map", "zip", "filter"):
            yield _parsed("list(_)", node)


def _other_calls(node: ast.Call, kinds: Mapping[str, str], options: list[str]) -> Iterator[ast.expr]:
    called: Any = node.func
    name = getattr(called, "attr", None) or getattr(called, "id", "")
    for other in (o for group in map(str.split, _SIBLINGS) if name in group for o in group if o != name):
        twin = copy.copy(called)
        twin.attr = twin.id = other
        yield ast.Call(twin, node.args, node.keywords)
    for first in range(len(node.args)):
        for second in range(first + 1, len(node.args)):
            swapped = list(node.args)
            swapped[first], swapped[second] = swapped[second], swapped[first]
            yield ast.Call(called, swapped, node.keywords)
    if len(node.args) > 1:
        yield ast.Call(called, node.args[:-1], node.keywords)
    extras = [extra for names, found in _KEYWORDS.items() if name in names.split() for extra in found]
    arrays = [other for other in options if kinds.get(other, "").startswith("array")]
    if name in _MAKERS:
        extras += [f"{what}={other}.{what}" for other in arrays[:2] for what in ("device", "dtype")]
    extras += [f"{option}={option}" for option in options[1:]]
    for extra in extras:
        key, _, value = extra.partition("=")
        if key not in (keyword.arg for keyword in node.keywords):
            yield ast.Call(called, node.args, [*node.keywords, ast.keyword(key, _parsed(value))])
    settings = [
        other for other, its in kinds.items() if other.startswith("self.") and its in ("int", "float", "bool")
    ]
    yield from (
        ast.Call(called, [*node.args, _parsed(other)], node.keywords) for other in options[1:] + settings
    )
    if len(node.args) == 1 and isinstance(inner := node.args[0], ast.Call) and len(inner.args) == 1:
        yield ast.Call(inner.func, [ast.Call(called, inner.args, node.keywords)], inner.keywords)
    if len(node.args) == 1 and isinstance(inner := node.args[0], ast.BinOp):
        yield ast.BinOp(ast.Call(called, [inner.left], node.keywords), inner.op, inner.right)
        yield ast.BinOp(inner.left, inner.op, ast.Call(called, [inner.right], node.keywords))


def _regrouped(node: ast.BinOp) -> Iterator[ast.expr]:
    """Brackets in another place."""
    if isinstance(left := node.left, ast.BinOp):
        yield ast.BinOp(left.left, left.op, ast.BinOp(left.right, node.op, node.right))
    if isinstance(right := node.right, ast.BinOp):
        yield ast.BinOp(ast.BinOp(node.left, node.op, right.left), right.op, right.right)


def _moved_inside(node: ast.BinOp) -> Iterator[ast.expr]:
    """`f(a) + b` may have been meant as `f(a + b)`."""
    for call, other in ((node.left, node.right), (node.right, node.left)):
        if isinstance(call, ast.Call) and call.args:
            yield ast.Call(
                call.func, [ast.BinOp(call.args[0], node.op, other), *call.args[1:]], call.keywords
            )
        elif isinstance(call, ast.Call) and isinstance(method := call.func, ast.Attribute):
            moved = ast.Attribute(ast.BinOp(method.value, node.op, other), method.attr, ast.Load())
            yield ast.Call(moved, [], call.keywords)


def _parsed(text: str, inner: ast.expr | None = None) -> ast.expr:
    """With `inner` in the place of `_`."""

    class Filling(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return inner if inner and node.id == "_" else node

    return Filling().visit(ast.parse(text, mode="eval").body)
