"""Watching the torch operations that code really runs, whatever names it calls them by."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

SWITCHED_OFF = "(the watch)"  # Stands among the barred calls, if the watch itself stopped working.

_DEEPEST_BACKWARD = 40
_EMPTY = torch.empty
_KNOWN_RESULTS: dict[Any, Any] = {}


@cache
def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


@contextmanager
def watching(barred: list[str]) -> Iterator[list[str]]:
    """Collect the names of the calls that match a pattern in `barred`.

    Both levels are watched: a function such as `linear` is taken apart before it reaches the dispatcher,
    and the dispatcher sees what other functions call inside. A call is noted, not refused, so that
    `try` and `except` cannot hide it.
    """
    seen: list[str] = []
    awake: set[type] = set()
    patterns = tuple(barred)

    def call(mode: Any, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        awake.add(type(mode))
        name = getattr(func, "__name__", "").partition(".")[0].lstrip("_")
        if _matches(name, patterns):
            seen.append(name)
        return func(*args, **(kwargs or {}))

    class Functions(TorchFunctionMode):
        __torch_function__ = call

    class Operators(TorchDispatchMode):
        __torch_dispatch__ = call

    def follow_into_thread(*event: Any) -> None:
        sys.setprofile(None)
        Functions().__enter__()  # Modes belong to one thread, and end with it.

    if not barred:
        yield seen
        return
    profile = threading.getprofile()
    threading.setprofile(follow_into_thread)
    try:
        with Functions(), Operators():
            yield seen
            awake.clear()
            patterns = ()  # This one call is the watch's own, to see that it still works.
            _EMPTY(0)
            if len(awake) < 2:
                seen.append(SWITCHED_OFF)
    finally:
        threading.setprofile(profile)


class StrayTensor(Exception):
    """A CPU tensor met a tensor on another device, which a GPU would refuse."""


class StrictDevices(TorchDispatchMode):
    """Make meta tensors as strict as CUDA ones. As there, CPU scalars, copies and indices may mix in."""

    _MAY_MIX = ("copy_", "_to_copy", "index", "index_put", "index_put_", "_index_put_impl_")

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        mixed = any(t.is_meta for t in tensors) and any(not t.is_meta and t.ndim > 0 for t in tensors)
        if mixed and func.overloadpacket.__name__ not in self._MAY_MIX:
            raise StrayTensor
        if mixed and func.overloadpacket.__name__ == "copy_" and not args[0].is_meta:
            return args[0]  # A GPU can fill a CPU tensor, and a meta tensor has no numbers to do it with.
        if not (tensors and all(t.is_meta for t in tensors) and _makes_a_new_tensor(func)):
            return func(*args, **(kwargs or {}))
        # Torch works a meta result out in Python, slowly, and a stack of blocks asks the same again and again.
        key = func, _layout(args), _layout(list((kwargs or {}).items()))
        if key in _KNOWN_RESULTS:
            shape, stride, dtype = _KNOWN_RESULTS[key]
            return torch.empty_strided(shape, stride, dtype=dtype, device="meta")
        result = func(*args, **(kwargs or {}))
        if result.is_meta and result.layout == torch.strided and len(_KNOWN_RESULTS) < 50_000:
            _KNOWN_RESULTS[key] = _layout(result)
        return result


@cache
def _makes_a_new_tensor(func: Any) -> bool:
    schema = func._schema
    returns = [(str(part.type), part.alias_info) for part in schema.returns]
    return returns == [("Tensor", None)] and not schema.is_mutable and "unsafe" not in schema.name


def _layout(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.shape, value.stride(), value.dtype
    return tuple(map(_layout, value)) if isinstance(value, list | tuple) else repr(value)


@contextmanager
def shallow_backward() -> Iterator[None]:
    """A backward pass that keeps starting another raises RecursionError.

    Python's own limit never ends it: every 60 levels, autograd goes on in a new thread, until the memory is full.
    """
    autograd: Any = torch.autograd
    run, depth = autograd._engine_run_backward, 0

    def counted(*arguments: Any, **options: Any) -> Any:
        nonlocal depth
        if depth >= _DEEPEST_BACKWARD:
            raise RecursionError("The backward pass keeps starting another backward pass")
        depth += 1
        try:
            return run(*arguments, **options)
        finally:
            depth -= 1

    autograd._engine_run_backward = counted
    try:
        yield
    finally:
        autograd._engine_run_backward = run
