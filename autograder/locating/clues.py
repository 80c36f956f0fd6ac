"""The evidence, line by line: each clue names the lines that it speaks for or against. `weights` says how much."""

import ast
from collections.abc import Iterable, Iterator

import numpy as np

from autograder.judging.pointer import MAX_LINES
from autograder.locating.data import NOTHING, datum, is_same, is_telling
from autograder.locating.evidence import Evidence, places_of
from autograder.locating.neighbours import calls_round, feeders, layers_built, loops_read, makers, setters
from autograder.locating.outline import Outline, is_plain
from autograder.locating.program import Place
from autograder.locating.ranking import Suspect
from autograder.locating.repairing import Repair
from autograder.locating.signs import caller_of
from autograder.locating.trace import Step, ancestry

Clue = tuple[str, Iterable[Place]]


def suspects(found: Evidence) -> list[Suspect]:
    """Every statement of the answer, with its clues."""
    outline = Outline(found.bench.program.units)
    of_line: dict[Place, set[str]] = {place: set() for place in outline.statements}
    sources = (_of_edits, _of_the_cure, _of_lesser_patches, _of_the_values, _of_the_error, _of_the_result)
    every = [
        *(clue for source in sources for clue in source(found)),
        *_of_what_ran(found, outline),
        *outline.looks(),
    ]
    for name, places in every:
        for place in set(places) & of_line.keys():
            of_line[place].add(name)
    lines: dict[ast.stmt, list[Place]] = {}
    # In a long call, what is left out is missing at the end.
    for place in sorted(of_line, key=lambda place: (-len(of_line[place]), -place[1])):
        lines.setdefault(outline.statements[place], []).append(place)
    for statement, places in lines.items():
        if len(places) > MAX_LINES:
            places[1:] = sorted(places[1:], key=lambda place: place[1] != statement.end_lineno)
    return [
        Suspect(places, {name for place in places for name in of_line[place]}) for places in lines.values()
    ]


def _at(steps: Iterable[Step] | None) -> list[Place]:
    return [step.site.place for step in steps or ()]


def _edited(repairs: Iterable[Repair]) -> list[Place]:
    return [place for repair in repairs for place in repair.edit.places]


def _of_edits(found: Evidence) -> Iterator[Clue]:
    whole, partial, steps = found.repairs, found.partial, found.trace.steps
    yield "an edit mends all", _edited(whole)
    yield "the first edit to mend all", _edited(whole[:1])
    yield "an edit mends all, without wrapping a value", _edited(r for r in whole if not r.edit.wraps)
    yield "an edit of a usual trap helps", _edited(r for r in whole + partial if r.edit.is_usual)
    yield "an edit mends some", _edited(partial)
    yield "an edit mends half", _edited(r for r in partial if 2 * len(r.left) <= len(found.faults))
    yield "only edits here mend any", _edited(partial) if len({r.edit.lines for r in partial}) == 1 else ()
    wrapped = [s for repair in whole[:3] for s in steps if s.site.node is repair.edit.wraps][-3:]
    yield "makes a value that an edit wraps", _at(makers(wrapped) + setters(wrapped))
    yield "feeds a list that an edit wraps", _at(feeders(wrapped))
    edited = [step for step in steps if step.site.place in _edited(whole) and not step.turn]
    yield "makes a value of an edited line", _at(makers(edited))
    yield "counts for an edited line", _at(loops_read(edited))
    numbers = [r for r in found.rivals if isinstance(r.step.value, int | float)]
    yield (
        "makes a number of an edited line, and another cures",
        [place for r in numbers if r.step.site.place in _edited(whole) for place in places_of(r)],
    )


def _of_the_cure(found: Evidence) -> Iterator[Clue]:
    if not (cure := found.cure):
        return
    step, run, here = cure.step, cure.run, [cure.step.site.place]
    behind = run.behind([step])
    yield "a landmark cures", here
    yield "a telling landmark cures", here * is_telling(cure.right)
    yield "the result itself cures", here * is_same(datum(run.bench.kit.trials[run.index].value), cure.right)
    yield "a landmark cures, and no other line is strange", here * (found.strange == here)
    yield (
        "a landmark cures real numbers",
        here * (isinstance(step.value, np.ndarray) and step.value.dtype.kind == "f"),
    )
    yield "a landmark cures, after values that cannot be seen", here * bool(found.unseen or feeders([step]))
    yield "a landmark cures, and so do others before it", here * bool(found.rivals)
    yield "a landmark cures a value made of nothing", here * (not is_telling(step.value))
    unmended = [] if found.repairs else here
    if unmended and is_plain(step.site.statement):
        yield "a landmark cures a plain line, and no edit does", here
        yield "builds a layer behind such a plain line", _at(layers_built(behind))
    yield "a landmark cures the one strange line, and no edit does", unmended * (found.strange == here)
    yield "makes a value of the cured line, and no edit mends", _at(makers([step]) if unmended else ())
    yield "makes a value of the cured line", _at(makers([step]))
    yield "sets a variable of the cured line", _at(setters([step]))
    yield "makes a value of the cured line, in a loop", _at(makers([step]) if step.site.guards else ())
    kept = [
        s for s in setters([step]) if s.site.scope.name != "__init__" and "self." in "".join(s.site.binds)
    ]
    yield "makes what an earlier call kept for the cured line", _at(kept + setters(kept))
    yield "two steps before the cure", _at(makers(makers([step])))
    yield "feeds a list behind the cure", _at(feeders(s for s in behind if not run.is_right(s)))
    yield "builds a layer behind the cure", _at(layers_built(behind))
    yield "guards the cure", [guard.place for guard in step.site.guards[-1:]]
    yield "calls the cured helper", _at(calls_round(run.trace, step))
    yield (
        "calls the cured helper, which did well before",
        _at(calls_round(run.trace, step) if step.turn else ()),
    )
    later = [s for s in run.strange() if s.time > step.time][:12]
    yield "strange after the cure", _at(later)
    # Masks differ so little that an early one can make up for a late fault.
    is_mask = isinstance(step.value, np.ndarray) and step.value.dtype.kind == "b"
    yield "strange after a cured mask", _at(s for s in later if is_mask and step in ancestry([s]))


def _of_lesser_patches(found: Evidence) -> Iterator[Clue]:
    if first := found.earlier:
        yield "a landmark helps", _at([first.step])
        yield "a landmark helps, and a later one cures", _at([first.step] if found.cure else ())
        yield "makes a value where a landmark helps", _at(makers([first.step]))
        yield "in doubt where a landmark helps", first.run.lines_behind(first.step)[:3]
    telling = [rival for rival in found.rivals if is_telling(rival.right)]
    yield "another landmark cures", _at(rival.step for rival in found.rivals)
    yield "another telling landmark cures", _at(rival.step for rival in telling)
    yield (
        "another landmark cures, and nothing else does",
        _at(() if found.cure else (r.step for r in found.rivals)),
    )
    yield "the nearest that another landmark cures", _at(rival.step for rival in found.rivals[:1])
    yield "the furthest that another landmark cures", _at(rival.step for rival in found.rivals[-1:])
    yield "makes what another landmark cures", [p for rival in found.rivals for p in places_of(rival)[1:]]
    yield "makes what another telling landmark cures", [p for rival in telling for p in places_of(rival)[1:]]
    yield "feeds what another landmark cures", _at(feeders(rival.step for rival in found.rivals))


def _of_the_values(found: Evidence) -> Iterator[Clue]:
    yield "strange, behind the cure or error", found.strange
    yield "the first strange line behind it", found.strange[:1]
    yield "gives it a size, constant or layer", found.plain
    yield "the likeliest to give it one", found.plain[:1]
    yield "cannot be seen", found.unseen
    yield "has the last right values", found.near
    yield "passes values to a helper", found.callers
    for run in found.runs[:1]:
        strange = run.strange()
        yield "strange", _at(strange)
        yield "the first strange line", _at(strange[:1])
        yield "the first strange and telling line", _at([s for s in strange if is_telling(s.value)][:1])
        yield "makes a value of the first strange line", _at(makers(strange[:1]))
        ends = [step for step in run.trace.steps if step.site.is_whole]
        yield "right", set(_at(ends)) - set(_at(s for s in ends if not run.is_right(s)))
        yield "something right came of it", set(_at(ends)) - set(_at(s for s in ends if s not in run.cleared))
        yield "has right values in a wrong order", _at(run.chart.out_of_order(run.trace))
        doubtful = set(_at(s for s in ends if s not in run.cleared and not run.is_right(s)))
        yield "one of the few in doubt", doubtful if len(doubtful) <= 3 else ()
        last = [s for s in ends if run.is_right(s)][-1:]
        yield "follows the last right value", _at([s for s in ends if last and s.time > last[0].time][:1])


def _of_the_error(found: Evidence) -> Iterator[Clue]:
    if not found.raised:
        return
    index, fault = next(iter(found.faults.items()))
    given, is_expected = found.trace.unfinished, found.bench.kit.trials[index].raises
    yield "raises the error", [found.raised]
    yield "raises the error, on right values", [] if set(found.strange) - {found.raised} else [found.raised]
    yield "raises another error than it should", [found.raised] if is_expected else []
    yield "makes a value for the error", _at(makers(given) + feeders(given))
    yield "calls the helper that raises", [place] if (place := caller_of(found.bench, fault)) else []
    yield "guards the error", [guard.place for step in given[:1] for guard in step.site.guards[-1:]]


def _of_the_result(found: Evidence) -> Iterator[Clue]:
    ending, steps = found.ending, found.trace.steps
    last = [step for step in steps if isinstance(step.site.statement, ast.Return)][-1:]
    is_of_another_type = next(iter(found.faults.values())).kind == "type"
    yield "returns another type", _at(last if is_of_another_type else ())
    yield "makes what is of another type", _at(makers(last) if is_of_another_type else ())
    yield "returns, though the right result was there", _at(last if ending.held else ())
    yield "last had the right result", _at(ending.held)
    yield "returns a partly right result", _at(last if ending.is_partly_right else ())
    written = ending.written if ending.is_partly_right else []
    yield "writes a wrong part", _at(written)
    yield "makes what is written to a wrong part", _at(makers(written))
    yield (
        "has a helper write a wrong part",
        _at(c for step in written for c in calls_round(found.trace, step)),
    )


def _of_what_ran(found: Evidence, outline: Outline) -> Iterator[Clue]:
    steps = found.trace.steps
    ran = {step.site.statement for step in steps}
    watched = {site.statement for site in found.bench.watched.sites}
    yield "did not run", [place for place, its in outline.statements.items() if its in watched - ran]
    if found.passing:
        usual = {site.statement for trace in found.passing for site in trace.of_site}
        yield "runs in no passing case", [p for p, its in outline.statements.items() if its in ran - usual]
    used = {source.site for step in steps for source in step.sources}
    idle = [s for s in steps if s.site.is_whole and s.site not in used and not found.raised]
    yield (
        "sets a variable that is never read",
        _at(s for s in idle if s.site.binds and not isinstance(s.site.statement, ast.For)),
    )
    dropped = [
        s for s in steps if isinstance(s.site.statement, ast.Expr) and s.site.node is s.site.statement.value
    ]
    yield "drops a result", _at(s for s in dropped if s.value is not NOTHING or s.form is tuple)
