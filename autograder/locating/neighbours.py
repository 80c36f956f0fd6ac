"""Steps that bear on another. A fault can often be made up for a little before or after its own place."""

import ast
from collections.abc import Iterable

from torch import nn

from autograder.locating.data import NOTHING, is_same
from autograder.locating.trace import Step, Trace, ancestry


def makers(steps: Iterable[Step]) -> list[Step]:
    """Where each variable that the steps read got its value, passing over mere copies."""
    return [_maker(read) for read in _reads(steps)]


def _maker(read: Step) -> Step:
    made = read.sources[-1]
    while copied := next((s for s in made.sources if s.sources and is_same(s.value, read.value)), None):
        made = copied
    return made


def setters(steps: Iterable[Step]) -> list[Step]:
    """The steps that last set or changed the variables that these read."""
    return [source for read in _reads(steps) for source in read.sources]


def feeders(steps: Iterable[Step]) -> list[Step]:
    """Where the items were made of a list of tensors that the steps read."""
    lists = [read for read in _reads(steps) if read.value is NOTHING and read.form in (list, tuple, dict)]
    return makers(source for read in lists for made in read.sources for source in [made, *made.sources])


def calls_round(trace: Trace, step: Step) -> list[Step]:
    """The calls of the student's own helpers within which the step ran, the innermost first."""
    found, scope = [], step.site.scope
    for later in trace.steps[step.time :]:
        called = getattr(later.site.node, "func", None)
        if later.site.scope is not scope and getattr(called, "attr", getattr(called, "id", "")) == scope.name:
            found.append(later)
            scope = later.site.scope
    return found


def loops_read(steps: Iterable[Step]) -> list[Step]:
    """The heads of the loops whose counters the steps read."""
    return [made for made in setters(steps) if isinstance(made.site.statement, ast.For)]


def layers_built(steps: Iterable[Step]) -> list[Step]:
    """Those that build a layer. Its weights are the check's, and its settings are not."""
    layers = (s for s in steps if isinstance(s.form, type) and issubclass(s.form, nn.Module))
    return [
        s
        for s in layers
        if isinstance(s.site.node, ast.Call) and not s.site.alters and s.form is not nn.ModuleList
    ]


def _reads(steps: Iterable[Step]) -> list[Step]:
    reached = ancestry(steps, lambda step: step.site.is_variable)
    return [read for read in reached if read.site.is_variable and read.sources]
