"""Running jobs on a student's code, or on the reference: both go the same way."""

import gc
import math
import os
import random
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import cache
from typing import Any, TextIO, cast

import numpy as np
import torch
from torch import Tensor, nn

from autograder import values, wire
from autograder.kit import Instance, Job
from autograder.running.guards import StrayTensor, StrictDevices, shallow_backward, watching
from autograder.running.instances import Unfit, build, call, look_up
from autograder.running.loading import execute
from autograder.running.outcome import Outcome, Raised

MAX_PRINTED = 1500

Builder = Callable[[Instance, Mapping[str, Any], str], Any]


def run_jobs(
    name: str, names: Mapping[str, Any], jobs: list[Job], barred: list[str], device: str = "cpu"
) -> list[Outcome]:
    """Run the definition `name` of the namespace `names` on every job.

    A job that raises on another `device` is run again on the CPU, so that the grader's choice of device
    costs nobody points. Whether code keeps to its inputs' device is a case of its own.
    """
    outcomes = []
    with undisturbed():
        for job in jobs:
            for place in dict.fromkeys([device, "cpu"]):
                outcome = run_job(name, names, job, barred, place)
                if not (outcome.raised or outcome.raised_in_backward):
                    break
            outcomes.append(outcome)
    return outcomes


def run_job(
    name: str,
    names: Mapping[str, Any],
    job: Job,
    barred: list[str] | None = None,
    device: str = "cpu",
    builder: Builder = build,
) -> Outcome:
    """Call it while `undisturbed`."""
    random.seed(0)
    (torch.default_generator if device == "cpu" else torch).manual_seed(0)
    heard: list[str] = []
    out, err = (cast(TextIO, _Listener(stream, heard)) for stream in (sys.stdout, sys.stderr))
    try:
        with redirect_stdout(out), redirect_stderr(err):
            outcome = _run(name, names, job, barred or [], device, builder)
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["printed"] = "".join(heard)
        raise
    if job.other_device and not (outcome.unfit or outcome.raised or outcome.barred):
        outcome = replace(outcome, stray=_stray_tensor(name, names, job))
    return replace(outcome, printed="".join(heard)) if heard else outcome


def printed_before(interrupt: KeyboardInterrupt) -> str:
    """The start of what the job that it ended had printed."""
    return vars(interrupt).get("printed", "")


class _Listener:
    """Keeps the start of what is printed, and passes all of it on, so that a flood can be told from outside."""

    def __init__(self, stream: TextIO, heard: list[str]) -> None:
        self.stream, self.heard = stream, heard

    def write(self, text: str) -> int:
        self.heard.extend(text[: MAX_PRINTED - len(self.heard)])  # A character each.
        return self.stream.write(text)

    def flush(self) -> None:
        """Nobody is waiting for it."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextmanager
def undisturbed() -> Iterator[None]:
    """Neither a notebook's settings nor a check's random draws and prints may reach the other."""
    state, dtype = random.getstate(), torch.get_default_dtype()
    with (
        shallow_backward(),
        open(os.devnull, "w", encoding="utf-8", errors="replace") as nowhere,
        redirect_stdout(nowhere),
        redirect_stderr(nowhere),
        warnings.catch_warnings(),
        torch.random.fork_rng(devices=[]),
        torch.enable_grad(),
    ):
        warnings.simplefilter("ignore")
        torch.set_default_dtype(torch.float32)
        try:
            yield
        finally:
            random.setstate(state)
            torch.set_default_dtype(dtype)


@cache
def _driver(source: str) -> Callable[..., Any]:
    names = {"__name__": "driver", "torch": torch, "nn": nn, "np": np, "math": math}
    return list(execute(source, names, provided=True).values())[-1]


class Use:
    """A job's subject and inputs, freshly built on a device."""

    def __init__(
        self, name: str, names: Mapping[str, Any], job: Job, device: str, builder: Builder = build
    ) -> None:
        self.job = job
        self.subject = builder(job.instance, names, device) if job.instance else look_up(name, names)
        self.sources: dict[str, Tensor] = {}  # What gradients are taken with respect to.
        self.inputs = {}
        for key, value in job.inputs.items():
            value = values.transform(value, Tensor, lambda tensor: tensor.to(device, copy=True))
            value = values.transform(value, np.ndarray, lambda array: array.copy(order="K"))
            value = values.transform(value, torch.device, lambda _: torch.device(device))
            value = values.transform(value, Instance, lambda instance: builder(instance, names, device))
            self.inputs[key] = self._track(key, value) if job.gradients else value
        if isinstance(self.subject, nn.Module) and job.instance and job.instance.weights:
            parameters = dict(self.subject.named_parameters(remove_duplicate=False))
            self.sources |= {key: parameters[key] for key in job.instance.weights}

    def _track(self, key: str, value: Any) -> Any:
        if type(value) in (tuple, list):
            return type(value)(self._track(f"{key}[{i}]", item) for i, item in enumerate(value))
        if not (isinstance(value, Tensor) and value.is_floating_point()):
            return value
        self.sources[key] = value.requires_grad_()
        return value.clone()  # Not a leaf, so that changing it in place is seen rather than refused.

    def result(self) -> Any:
        if self.job.driver:
            return _driver(self.job.driver)(self.subject, **self.inputs)
        return call(self.subject, self.inputs, self.job.positional)

    def changed_input(self) -> str:
        for key, before in self.job.inputs.items():
            if isinstance(before, torch.device) or Job(None, {key: before}).needs():
                continue
            if wire.dumps(before) != wire.dumps(self.inputs[key]):
                return key
        return ""

    def gradients(self, result: Any) -> dict[str, Tensor]:
        """The gradients of an uneven sum of all outputs. A plain sum would hide a softmax's."""
        outputs = [
            leaf for _, leaf in values.leaves(result) if isinstance(leaf, Tensor) and leaf.requires_grad
        ]
        for source in self.sources.values():
            source.grad = None
        if outputs:
            slopes = [values.pattern(out, i).to(out) * out.isfinite() for i, out in enumerate(outputs)]
            torch.autograd.backward(outputs, slopes)
        return {key: torch.zeros_like(s) if s.grad is None else s.grad for key, s in self.sources.items()}


def _run(
    name: str, names: Mapping[str, Any], job: Job, barred: list[str], device: str, builder: Builder
) -> Outcome:
    seen: list[str] = []
    try:
        use = Use(name, names, job, device, builder)
        with watching(barred) as seen:
            result = use.result()
        outcome = Outcome(wire.snapshot(result), changed=use.changed_input())
    except Unfit as error:
        return Outcome(unfit=str(error))
    except (Exception, SystemExit) as error:
        return Outcome(raised=Raised.of(error), barred=seen[0] if seen else "")
    if seen:
        return replace(outcome, barred=seen[0])
    if job.gradients:
        try:
            outcome = replace(outcome, gradients=wire.snapshot(use.gradients(result)))
        except Exception as error:
            outcome = replace(outcome, raised_in_backward=Raised.of(error))
    return outcome


def _stray_tensor(name: str, names: Mapping[str, Any], job: Job) -> str:
    """Run the job again on meta tensors, which have a device and a shape but no numbers."""
    try:
        use = Use(name, names, job, "meta")
        with StrictDevices():
            result = use.result()
    except StrayTensor as error:
        line = Raised.of(error).line
        return "A tensor made on the CPU is combined with the inputs" + (f" in `{line}`." if line else ".")
    except Exception:
        return ""  # Right code may need the numbers, as `if mask.any()` does. That proves nothing.
    tensors = [leaf for _, leaf in values.leaves(result) if isinstance(leaf, Tensor)]
    return "" if all(tensor.is_meta for tensor in tensors) else "The result is made on the CPU."


@cache
def warm_up() -> None:
    """Pay for torch's lazy imports now, rather than in the first check or in every forked child.

    There is no backward pass. Where torch sees a GPU, one starts threads, and no fork could then run another.
    """
    collects = gc.isenabled()
    gc.disable()  # It would find nothing, and double the time of these imports.
    try:
        import torch._dynamo
        import torch.fx.experimental.symbolic_shapes  # noqa: F401
    finally:
        if collects:
            gc.enable()

    job = Job(None, {"x": torch.ones(2, 2)}, positional=1, other_device=True)
    run_jobs("f", {"f": lambda x: (x @ x + x).exp().sum(0)}, [job], barred=["nothing"])
