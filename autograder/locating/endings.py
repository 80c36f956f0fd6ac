"""The wrong parts of a result, traced to the steps that computed them, or that had computed the right ones."""

from dataclasses import dataclass, field

from autograder import values
from autograder.locating.bench import Bench
from autograder.locating.data import NOTHING, datum, is_same, is_telling
from autograder.locating.trace import Step, Trace

_MOST_PARTS = 3


@dataclass
class Ending:
    """`written` are the steps that first gave a wrong part its value. `held` are the last that had the right one."""

    written: list[Step] = field(default_factory=list)
    held: list[Step] = field(default_factory=list)
    is_partly_right: bool = False


def ending_of(bench: Bench, index: int, trace: Trace) -> Ending:
    trial = bench.trial(index, whole=False)
    actual = dict(values.leaves(bench.outcome(index, None, None, trial).value))
    parts = [(datum(right), datum(actual.get(path))) for path, right in values.leaves(trial.value)]
    parts = [(right, own) for right, own in parts if right is not NOTHING]
    wrong = [(right, own) for right, own in parts if not is_same(own, right)]
    ending = Ending(is_partly_right=0 < len(wrong) < len(parts))
    for right, own in wrong[:_MOST_PARTS]:
        if is_telling(own):
            ending.written += [s for s in trace.steps if s.site.is_whole and is_same(s.value, own)][:1]
        if is_telling(right):
            ending.held += [s for s in trace.steps if is_same(s.value, right)][-1:]
    return ending
