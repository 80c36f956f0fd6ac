"""Keeping changed code within bounds: an edit may make a loop endless, or a tensor enormous."""

import ast
import dis
import math
import sys
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from types import CodeType, FrameType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

CHECKED = "__checked__"

_MOST_NUMBERS = 2_000_000
_CONTAINERS = (list, tuple, dict)
_JUMPS_BACK = {number for name, number in dis.opmap.items() if "BACKWARD" in name}
_MAKING = "zeros ones full empty eye rand randn randint arange new_zeros new_ones new_full new_empty".split()  # noqa: SIM905
_SIZED = {*_MAKING, "repeat", "tile", "expand", "repeat_interleave", "one_hot", "pad"}


class Overrun(BaseException):
    """Not an `Exception`, so that the student's code does not catch it."""


def loops(code: CodeType) -> bool:
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return not _JUMPS_BACK.isdisjoint(code.co_code[::2]) or any(map(loops, inner))


@contextmanager
def until(moment: float, files: Collection[str]) -> Iterator[None]:
    """Stop the code of these files at a moment of CPU time."""
    lines = 0

    def on_line(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal lines
        if (lines := lines + 1) % 4 == 0 and time.thread_time() > moment:
            raise Overrun
        return on_line

    before = sys.gettrace()
    sys.settrace(lambda frame, *_: on_line if frame.f_code.co_filename in files else None)
    try:
        yield
    finally:
        sys.settrace(before)


def checked(a: Any, b: Any, is_power: bool) -> Any:
    """`a * b` or `a ** b`. Python would spend minutes, or all the memory, on one of these with a billion in it."""
    if is_power and isinstance(a, int) and isinstance(b, int) and a.bit_length() * b > _MOST_NUMBERS // 10:
        raise Overrun
    for items, count in ((a, b), (b, a)):
        if (
            isinstance(items, list | tuple | str | bytes)
            and isinstance(count, int)
            and len(items) * count > _MOST_NUMBERS
        ):
            raise Overrun
    return a**b if is_power else a * b


class Checking(ast.NodeTransformer):
    """Sends products and powers through `checked`, which the code must find under the name CHECKED."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.op, ast.Mult | ast.Pow):
            return node
        where: dict[str, Any] = {"lineno": node.lineno, "col_offset": node.col_offset}
        arguments = [node.left, node.right, ast.Constant(isinstance(node.op, ast.Pow), **where)]
        return ast.Call(ast.Name(CHECKED, ast.Load(), **where), arguments, [], **where)


class Modest(TorchFunctionMode):
    """Refuses an operation whose result would be huge, as when a row of 20,000 meets a column of 20,000.

    It also walks every argument. A list that holds itself then raises RecursionError, where torch would crash.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        leaves, kwargs = _leaves([args, kwargs]), kwargs or {}
        sizes = list({leaf.shape: leaf.numel() for leaf in leaves if isinstance(leaf, torch.Tensor)}.values())
        name = getattr(func, "__name__", "")
        if name in _SIZED:
            sizes += [abs(leaf) + 1 for leaf in leaves if isinstance(leaf, int)]
        if math.prod(sizes) > _MOST_NUMBERS:
            with suppress(Exception):  # Meta tensors have the shapes, and take no memory.
                shapes, options = tree_map_only(torch.Tensor, lambda t: t.to("meta"), (args, kwargs))
                result = func(*shapes, **options | ({"device": "meta"} if name in _MAKING else {}))
                if isinstance(result, torch.Tensor) and result.numel() > _MOST_NUMBERS:
                    raise Overrun
        return func(*args, **kwargs)


def _leaves(items: Iterable[Any]) -> list[Any]:
    """torch's `tree_leaves` would take longer than most of the operations."""
    found = []
    for item in items:
        if isinstance(item, _CONTAINERS):
            found += _leaves(item.values() if isinstance(item, dict) else item)
        else:
            found.append(item)
    return found
