"""Gathering what can be known of where an answer goes wrong, from the cheapest evidence to the dearest."""

import ast
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from torch import nn

from autograder.judging.compare import Fault
from autograder.judging.verdict import size_of
from autograder.locating.bench import Bench
from autograder.locating.data import NOTHING, is_same, is_telling
from autograder.locating.edits import Edit, Editor
from autograder.locating.endings import Ending, ending_of
from autograder.locating.patching import Cure, Run, confirmed, first_cure
from autograder.locating.program import Place, Unit
from autograder.locating.repairing import Repair, Workshop
from autograder.locating.signs import raised_at, sign_of
from autograder.locating.trace import Step, Trace, ancestry

_ROOMY = 12  # A case with fewer numbers than this is often right or wrong by chance.


@dataclass
class Evidence:
    """Filled in step by step, so that what was found stands when the time runs out.

    `cure` is the earliest strange value whose landmark cures a case. `earlier` is one before it whose landmark only
    helps. `rivals` are right values just before the cure, of which another landmark cures too. `strange` are the
    lines between the last right values and the cure, and `plain` those that give it sizes, constants and layers.
    Of those, the `unseen` have values that cannot be compared. `near` are the lines of the last right values,
    and `callers` those that passed them to a helper. `trace` is of a failing case, and `passing` of a few others.
    """

    bench: Bench
    faults: dict[int, Fault] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)
    trace: Trace = field(default_factory=lambda: Trace([]))
    passing: list[Trace] = field(default_factory=list)
    ending: Ending = field(default_factory=Ending)
    sign: tuple[str, list[Place]] | None = None
    raised: Place | None = None
    cure: Cure | None = None
    earlier: Cure | None = None
    rivals: list[Cure] = field(default_factory=list)
    strange: list[Place] = field(default_factory=list)
    plain: list[Place] = field(default_factory=list)
    unseen: list[Place] = field(default_factory=list)
    callers: list[Place] = field(default_factory=list)
    near: list[Place] = field(default_factory=list)
    repairs: list[Repair] = field(default_factory=list)
    partial: list[Repair] = field(default_factory=list)

    def gather(self, seconds: float) -> None:
        bench = self.bench
        self._try_every_case()
        if not self.faults:
            bench.is_thorough, bench.cost = True, {}
            self._try_every_case()
        if not self.faults:
            return
        index, fault = next(iter(self.faults.items()))
        self.raised, self.sign = raised_at(bench, fault), sign_of(bench, index, fault)
        if self.sign:
            if self.sign[0] == "dtype":  # A conversion may be there, with its result dropped.
                self._repair(0.1 * seconds)
            return
        with bench.at_most(0.3 * seconds):
            self._find_a_cure()
        with bench.at_most(0.2 * seconds):
            self._look_before_it() if self.cure else self._make_do_without()
        with bench.at_most(0.1 * seconds):
            self._watch_whole_runs()
        self._repair(seconds)

    def _try_every_case(self) -> None:
        bench, trials = self.bench, self.bench.kit.trials
        for index in sorted(range(len(trials)), key=lambda index: _preference(*size_of(trials[index]))):
            fault = bench.fault(index)
            if fault and bench.cost[index] >= bench.patience:  # Torch may only have been warming up.
                del bench.cost[index]
                fault = bench.fault(index)
            if fault and bench.cost[index] < bench.patience:
                self.faults[index] = fault

    def _find_a_cure(self) -> None:
        for index in [index for index in self.faults if index in self.bench.kit.landmarks]:
            is_quick = (
                not self.runs or self.bench.cost[index] < 0.001 + 2 * self.bench.cost[self.runs[0].index]
            )
            if is_quick and len(self.runs) < 4 and (run := Run(self.bench, index)).fault:
                self.runs.append(run)
        self.cure = first_cure(self.runs)

    def _watch_whole_runs(self) -> None:
        bench, run = self.bench, self.cure.run if self.cure else next(iter(self.runs), None)
        index = run.index if run else next(iter(self.faults))
        self.trace = run.trace if run else bench.trace(index)[0]
        self.ending = ending_of(bench, index, self.trace)
        others = [i for i in bench.cost if i not in self.faults and not bench.kit.trials[i].raises]
        for other in sorted(others, key=bench.cost.__getitem__)[:4]:
            self.passing.append(bench.trace(other)[0])

    def _look_before_it(self) -> None:
        assert self.cure
        run, last = self.cure.run, self.cure.step
        behind = self._note_lines(run, [last])
        before = [s for s in run.strange() if s in behind and s.site.statement is not last.site.statement]
        self.earlier = next(filter(None, (run.helps(s.site) for s in before if is_telling(s.value))), None)
        # A step that was left out can be made up for anywhere after its place, so each rival is followed back.
        waiting, tried = [s for s in behind if s.site.is_variable and s in run.known], set()
        # Within a loop, a wrong value may well be one that right answers have at another turn.
        waiting += [s for s in behind if s.site.guards and s.site.parts and run.is_right(s)]
        for step in waiting:
            rival = None if step.site in tried else confirmed(run, step.site, self.runs)
            tried.add(step.site)
            if rival:
                self.rivals.append(rival)
                made = ancestry(step.sources, lambda source: source.site.is_variable)
                waiting += [s for s in made if s.site.is_variable and is_telling(s.value)]

    def _make_do_without(self) -> None:
        """A landmark may only help. Or every value is one that right answers have, as when a step is left out."""
        if not self.runs:
            return
        run = self.runs[0]
        self._note_lines(run, run.trace.unfinished if self.raised else [])
        self.earlier = next(
            filter(None, (run.helps(s.site) for s in run.strange() if is_telling(s.value))), None
        )
        steps = [s for s in reversed(run.trace.steps) if s not in run.cleared and s in run.known]
        for site in dict.fromkeys(step.site for step in steps):
            if rival := confirmed(run, site, self.runs):
                self.rivals.append(rival)

    def _note_lines(self, run: Run, steps: list[Step]) -> dict[Step, int]:
        behind = run.behind(steps)
        doubtful = [step for step in behind if not run.is_right(step)]
        strange = [s for s in doubtful if run.is_strange(s)]
        self.strange = list(dict.fromkeys(s.site.place for s in sorted(strange, key=lambda s: s.time)))
        # The head of a loop, or a line that only unpacks a shape, is seldom the one.
        doubtful.sort(key=lambda s: isinstance(s.site.statement, ast.For | ast.If) or _is_a_shape(s))
        self.plain = list(dict.fromkeys(s.site.place for s in doubtful if s.site.place not in self.strange))
        self.unseen = [p for p in self.plain if any(s.site.place == p and _is_unseen(s) for s in doubtful)]
        scopes = {step.site.scope for step in steps}
        given = (
            s for step in behind if step.site.is_variable for s in step.sources if s.site.scope not in scopes
        )
        self.callers = list(dict.fromkeys(s.site.place for s in given if not (s.site.binds or s.site.alters)))
        self.near = list(dict.fromkeys(s.site.place for s in behind if run.is_right(s)))
        return behind

    def _repair(self, seconds: float) -> None:
        bench = self.bench
        failing = sorted(
            self.faults, key=lambda index: bench.cost[index] > 3 * min(bench.cost.values()) + 0.002
        )
        traces = [run.trace for run in self.runs] or [bench.trace(index)[0] for index in failing[:3]]
        workshop = Workshop(bench, failing)
        by_kind = {self.faults[index].kind: index for index in reversed(failing)}
        probes = list(dict.fromkeys([failing[0], *by_kind.values()]))[:2]
        is_pinned = self.cure and len(self.strange) == 1
        with bench.at_most(seconds * (0.5 if is_pinned else 1)):
            mended: set[Place] = set()
            edits = (edit for edit in self._edits(traces) if not mended.issuperset(edit.places))
            for repair in workshop.repairs(edits, probes):
                (self.partial if repair.left else self.repairs).append(repair)
                if not repair.left:
                    mended.update(repair.edit.places)
                    bench.finish_within(min(0.04 + 80 * bench.cost[probes[0]], 0.3))

    def _edits(self, traces: list[Trace]) -> Iterator[Edit]:
        """The statements take turns, and the likeliest get the most."""
        editor = Editor(self.bench.program.units, self.bench.watched, traces)
        rank: Counter[Place] = Counter()
        rank.update(
            {
                step.site.place: 1
                for run in self.runs[:1]
                for step in run.trace.steps
                if step not in run.cleared
            }
        )
        rank.update(dict.fromkeys(self.plain, 2) | dict.fromkeys(self.strange, 4))
        rank.update({place: 4 for rival in self.rivals for place in places_of(rival)})
        rank.update({cure.step.site.place: 8 for cure in (self.cure, self.earlier) if cure})
        rank.update({self.raised: 3} if self.raised else {})

        def likelihood(unit: Unit, statement: ast.stmt) -> int:
            inner = getattr(statement, "body", None)
            lines = range(statement.lineno, inner[0].lineno if inner else (statement.end_lineno or 0) + 1)
            return max((rank[unit.file, line] for line in lines), default=0)

        def timed(found: tuple[Unit, ast.AST, str, ast.stmt]) -> Iterator[tuple[float, Edit]]:
            share = (1 + likelihood(found[0], found[3])) ** 1.5
            return (
                (0 if edit.is_usual or edit.kind == "needless" else number / share, edit)
                for number, edit in enumerate(itertools.islice(editor.at(*found), 200), start=1)
            )

        pairs = [pair for found in editor.statements for pair in timed(found)]
        return (edit for _, edit in sorted(pairs, key=lambda pair: pair[0]))


def places_of(rival: Cure) -> list[Place]:
    """Where the value is used, and where it was made."""
    chain = [rival.step]
    while copied := next(
        (s for s in reversed(chain[-1].sources) if is_same(s.value, rival.step.value)), None
    ):
        chain.append(copied)
    made = [step for step in chain[1:] if step.sources or not step.site.is_variable]
    before = rival.step.sources[-1:] if rival.step.site.is_variable else []
    return list(dict.fromkeys(step.site.place for step in [rival.step, *made[-1:], *before, *made]))


def _is_unseen(step: Step) -> bool:
    """A layer, say, of which nothing is known."""
    is_whole = step.site.is_whole and not isinstance(step.site.statement, ast.For)
    is_copy = isinstance(step.site.statement, ast.Assign) and step.site.is_variable
    return (
        step.value is NOTHING
        and is_whole
        and not is_copy
        and not _is_a_shape(step)
        and step.form is not nn.ModuleList
    )


def _is_a_shape(step: Step) -> bool:
    return ast.unparse(step.site.statement).endswith((".shape", ".size()"))


def _preference(has_driver: bool, size: int) -> tuple[bool, bool, int]:
    return has_driver, size < _ROOMY, abs(size - _ROOMY)
