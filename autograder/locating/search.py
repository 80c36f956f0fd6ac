"""The search for the wrong line: evidence, then clues, then a pointer that says what was found."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from autograder import values
from autograder.judging.pointer import Pointer
from autograder.kit import Kit
from autograder.locating.bench import Bench
from autograder.locating.clues import suspects
from autograder.locating.data import NOTHING, close, datum, is_telling, kind_of
from autograder.locating.differences import difference
from autograder.locating.evidence import Evidence
from autograder.locating.landmarks import weight
from autograder.locating.naming import known_mistakes
from autograder.locating.patching import Cure
from autograder.locating.program import Place
from autograder.locating.ranking import likeliest
from autograder.locating.repairing import Repair
from autograder.locating.sites import Watched, variable
from autograder.locating.trace import Step, Trace
from autograder.running.runner import undisturbed

SECONDS = 1.7  # Of CPU time.
_FOR_THE_WORDS = 0.15  # More, to say how a value differs.


def locate(kit: Kit, names: Mapping[str, Any], seconds: float = SECONDS) -> Pointer | None:
    """`kit` is the public one. The search is only a help, so no fault of its own may cost a student their verdict."""
    with suppress(Exception), undisturbed():
        return search(kit, names, seconds)
    return None


def gathered(kit: Kit, names: Mapping[str, Any], seconds: float) -> Evidence:
    evidence = Evidence(bench := Bench(kit, names, kit.settled, seconds + _FOR_THE_WORDS))
    if bench.program.units:
        with bench.at_most(seconds):
            evidence.gather(seconds)
    return evidence


def search(kit: Kit, names: Mapping[str, Any], seconds: float) -> Pointer | None:
    evidence = gathered(kit, names, seconds)
    if not (evidence.faults and (pointer := _pointer(evidence))):
        return None
    with evidence.bench.at_most(_FOR_THE_WORDS):
        if evidence.repairs and not pointer.difference:
            pointer = _as_repaired(pointer, evidence.repairs[0], evidence.bench)
        if cure := not (evidence.repairs or pointer.has_more) and pointer.kind == "value" and evidence.cure:
            pointer = replace(
                pointer, has_more=any(run.is_cured_like(cure) is False for run in evidence.runs)
            )
        if pointer.has_more:
            pointer = replace(pointer, mistakes=list(dict.fromkeys(known_mistakes(evidence))))
    return pointer


def _pointer(found: Evidence) -> Pointer | None:
    """The clues choose the lines. The words come from the firmest finding about one of them."""
    trial = next(iter(found.faults))
    usual = [repair for repair in found.repairs if repair.edit.is_usual]
    if found.sign:
        return _of_repair(found, usual[0], []) if usual else Pointer(*found.sign, trial)
    if not (places := likeliest(suspects(found))):
        return None
    telling = [repair for repair in found.partial if repair.edit.is_usual]
    for repair in (*found.repairs, *telling):
        if set(repair.edit.places) <= set(places):
            return _of_repair(found, repair, places)
    if found.earlier and found.earlier.step.site.place in places:
        return replace(_of_cure("first", found.earlier, places), has_more=bool(found.cure))
    if found.cure and found.cure.step.site.place in places:
        return _of_cure("value", found.cure, places)
    for repair in found.partial:
        if set(repair.edit.places) <= set(places):
            return _of_repair(found, repair, places)
    for rival in () if found.cure else found.rivals:
        if rival.step.site.place == places[0]:
            return _of_cure("taken", rival, places)
    if found.raised and found.raised in places:
        return Pointer("raised", _first(found.raised, *places), trial)
    return Pointer("change", places, trial)


def _first(*places: Place) -> list[Place]:
    return list(dict.fromkeys(places))


def _of_repair(found: Evidence, repair: Repair, others: list[Place]) -> Pointer:
    edit, places = repair.edit, _first(*repair.edit.places, *others)
    cure = next((c for c in (found.earlier, found.cure) if c and c.step.site.place == places[0]), None)
    if cure and edit.kind in ("change", "trap"):
        pointer = _of_cure("value" if cure is found.cure else "first", cure, places)
    else:
        kind = "change" if edit.kind == "trap" else edit.kind
        pointer = Pointer(kind, places, next(index for index in found.faults if index not in repair.left))
    return replace(pointer, is_whole=not repair.left, has_more=bool(repair.left))


def _of_cure(kind: str, cure: Cure, others: list[Place]) -> Pointer:
    run, step = cure.run, cure.step
    behind = run.behind([step])
    own = [s for s in behind if s.site.statement is step.site.statement]
    read = [
        s
        for s in run.trace.steps[: step.time]
        if s.site.statement is step.site.statement and s.site.is_variable
    ]
    last = {variable(s.site.node): s for s in read}
    strange = [s for s in behind if s not in own and run.is_strange(s)]
    places = _first(step.site.place, *others)
    return Pointer(
        kind,
        places,
        run.index,
        _name(step),
        [
            name
            for name, s in last.items()
            if run.is_right(s) and s.sources and s.sources[-1].site.place not in places
        ],
        # A plain number may cure a case by chance.
        difference(step.value, cure.right, _masks(run.bench, run.index)) if is_telling(cure.right) else None,
        is_first=not strange and kind != "taken",
        landmark=weight(cure.right) + run.index
        if not strange and is_telling(cure.right) and weight(cure.right)
        else None,
    )


def _as_repaired(pointer: Pointer, repair: Repair, bench: Bench) -> Pointer:
    """Adds the first value of the marked line that the repair changes."""
    before, _ = bench.trace(pointer.trial)
    with repair.edit.made():
        watched = Watched(bench.program)
    bench.fault(pointer.trial, watched.codes, after := Trace(watched.sites))
    mended = {(s.site.statement, s.turn, len(s.site.binds)): s.value for s in after.steps if s.site.is_whole}
    for step in before.steps:
        right = mended.get((step.site.statement, step.turn, len(step.site.binds)), NOTHING)
        is_comparable = step.site.is_whole and right is not NOTHING and kind_of(right) == kind_of(step.value)
        if is_comparable and not close(step.value, right):
            if step.site.place != pointer.places[0] or pointer.kind not in ("change", "value"):
                return pointer
            masks = _masks(bench, pointer.trial)
            return replace(pointer, name=_name(step), difference=difference(step.value, right, masks))
    return pointer


def _name(step: Step) -> str:
    """The variable that holds the step's value, if one does."""
    site = step.site
    is_bound = site.is_whole and len(site.binds) == 1 and not isinstance(site.statement, ast.For)
    return site.binds[0] if is_bound else variable(site.node)


def _masks(bench: Bench, index: int) -> list[np.ndarray]:
    inputs = (datum(leaf) for _, leaf in values.leaves(bench.kit.trials[index].job.inputs))
    return [value for value in inputs if kind_of(value) == "array b"]
