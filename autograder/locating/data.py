"""Values as the search keeps and compares them: small arrays, numbers, and small exact values."""

import copy
import difflib
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

NOTHING = type("Nothing", (), {})()  # Stands for a value that is too large, or is no data at all.

_MAX_NUMBERS, _MAX_ITEMS, _MAX_PERIOD = 1500, 60, 8


def datum(value: Any) -> Any:
    """A copy. Tensors become arrays, in float32 if they hold real numbers."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, torch.Tensor):
        if value.is_meta or value.is_complex() or value.layout != torch.strided:
            return NOTHING
        value = (value.detach().float() if value.is_floating_point() else value).numpy(force=True)
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "fiub" or not 0 < (value := _one_period(value)).size <= _MAX_NUMBERS:
            return NOTHING
        with np.errstate(over="ignore"):
            return value.astype({"f": np.float32, "b": np.bool_}.get(value.dtype.kind, np.int64), order="C")
    if isinstance(value, bool | int | float):
        return value
    if isinstance(value, list | tuple | dict | str | bytes) and not isinstance(value, torch.Size):
        return _plain(value) if _items(value, 0) <= _MAX_ITEMS else NOTHING
    return NOTHING


def _items(value: Any, depth: int) -> int:
    if value is None or isinstance(value, bool | int | float):
        return 1
    if isinstance(value, str | bytes):
        return 1 + len(value) // 2
    if not isinstance(value, list | tuple | dict) or len(value) > _MAX_ITEMS or depth > 3:
        return _MAX_ITEMS + 1
    return sum(_items(item, depth + 1) for item in (value.items() if isinstance(value, dict) else value))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    return value


def _one_period(array: np.ndarray) -> np.ndarray:
    """A sampler is given the same few rows thousands of times."""
    if array.size > _MAX_NUMBERS:
        for period in range(1, min(_MAX_PERIOD + 1, len(array))):
            if len(array) % period == 0 and np.array_equal(array[period:], array[:-period]):
                return array[:period]
    return array


def kind_of(value: Any) -> str:
    """Only values of one kind are compared, or put in each other's place."""
    if isinstance(value, np.ndarray):
        return f"array {value.dtype.kind}"
    return "sequence" if isinstance(value, list | tuple) else type(value).__name__


def is_telling(value: Any) -> bool:
    """Whether wrong code is unlikely to come upon it by chance."""
    if isinstance(value, np.ndarray):
        first = value.flat[0]
        return bool((value != first).any() or (value.dtype.kind == "f" and float(first) % 1))
    return isinstance(value, list | tuple | dict | str | bytes) and len(value) > 2


def close(value: Any, right: Any) -> bool:
    if isinstance(right, np.ndarray):
        if value.shape != right.shape:
            return False
        if right.dtype.kind != "f":
            return bool((value == right).all())
        sizes = np.abs(right)
        slack = 1e-5 * sizes + 2e-6 * sizes.max(initial=0, where=sizes < 1e8)
        with np.errstate(invalid="ignore", over="ignore"):
            return bool(((value == right) | ((np.abs(value - right) <= slack) & (sizes < np.inf))).all())
    if isinstance(right, float):
        return bool(value == right or abs(value - right) <= 1e-6 * abs(right) < np.inf)
    if isinstance(right, list | tuple):
        return len(value) == len(right) and all(
            kind_of(a) == kind_of(b) and close(a, b) for a, b in zip(value, right, strict=True)
        )
    return bool(value == right)


def is_same(value: Any, right: Any) -> bool:
    return value is not NOTHING and kind_of(value) == kind_of(right) and close(value, right)


def arrangements(right: Any, like: Any) -> Iterator[Any]:
    """`right`, laid out in the shape of `like`: by joining or cutting axes, or by exchanging them."""
    if not isinstance(right, np.ndarray):
        yield right
    elif right.size == like.size:
        yield right.reshape(like.shape)
        right, shape = right.squeeze(), like.squeeze().shape
        if sorted(right.shape) == sorted(shape) and right.ndim < 6:
            for order in itertools.islice(itertools.permutations(range(right.ndim)), 1, None):
                if tuple(right.shape[axis] for axis in order) == shape:
                    yield right.transpose(order).reshape(like.shape)


def agrees(value: Any, right: Any) -> bool:
    """Whether it is `right` in another layout. Reading the numbers off in order into other axes is no layout."""
    for number, arranged in enumerate(arrangements(right, value)):
        if close(value, arranged):
            return number > 0 or not isinstance(right, np.ndarray) or _nested(value.shape, right.shape)
    return False


def _nested(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    """Whether one shape comes from the other by joining neighbouring axes."""
    cuts, others = ({1, *itertools.accumulate(shape, int.__mul__)} for shape in (first, second))
    return cuts <= others or others <= cuts


def likeness(value: Any, right: Any) -> float:
    """From 0 to 1. A wrong value tends to resemble the right one."""
    if isinstance(value, np.ndarray):
        if value.shape != right.shape:
            return 0.5 * min(value.size, right.size) / max(value.size, right.size)
        a, b = (
            np.nan_to_num(x.astype(float), posinf=9, neginf=-9).clip(-1e9, 1e9).ravel()
            for x in (value, right)
        )
        cosine = abs(a @ b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-30)
        return float(max(cosine, np.isclose(a, b).mean()))
    if isinstance(value, int | float):
        return 1 / (1 + abs(value - right)) if value == value and abs(value) < 1e300 else 0.0
    return difflib.SequenceMatcher(None, repr(value)[:80], repr(right)[:80]).quick_ratio()


def in_place_of(live: Any, right: Any) -> Any:
    """A kept value, as the kind of object that the program has there."""
    if not isinstance(right, np.ndarray):
        right = copy.deepcopy(right)
        return type(live)(right) if type(live) in (list, tuple) else right
    if np.prod(live.shape) > _MAX_NUMBERS and right.ndim and len(live) % len(right) == 0:
        right = np.tile(right, (len(live) // len(right),) + (1,) * (right.ndim - 1))
    if isinstance(live, np.ndarray):
        return right.astype(live.dtype)
    new = torch.tensor(right, dtype=live.dtype, device=live.device)
    return new.requires_grad_().clone() if live.requires_grad else new
