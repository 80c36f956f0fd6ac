"""Every small edit of a program, by line. One that makes all cases pass shows where the mistake is."""

import ast
import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from autograder.locating.data import NOTHING, kind_of
from autograder.locating.expression_edits import edits_of, steps_after, traps_of
from autograder.locating.program import Place, Unit
from autograder.locating.sites import Watched, base_of, variable
from autograder.locating.trace import Trace

_CHORES = (
    "zero_grad",
    "step",
    "train",
    "eval",
)  # Methods that are called for their effect, and get forgotten.
_FURTHEST = 4


@dataclass(frozen=True)
class Edit:
    """The `field` of a node, set to `value`. `kind` is a pointer's kind, or trap."""

    unit: Unit
    owner: ast.AST
    field: str
    value: Any
    lines: tuple[int, ...]
    kind: str = "change"
    wraps: ast.expr | None = (
        None  # A value that it works on, and that could as well be mended where it is made.
    )

    @property
    def is_usual(self) -> bool:
        """It mends one of Python's own traps, and is tried first."""
        return self.kind in ("unused", "shared", "trap", "early")

    @property
    def places(self) -> list[Place]:
        return [(self.unit.file, line) for line in dict.fromkeys(self.lines)]

    @contextmanager
    def made(self) -> Iterator[None]:
        before = getattr(self.owner, self.field)
        setattr(self.owner, self.field, self.value)
        try:
            yield
        finally:
            setattr(self.owner, self.field, before)


class Editor:
    """It edits only what the `traces` of failing cases ran, and puts in only variables of a fitting kind."""

    def __init__(self, units: Sequence[Unit], watched: Watched, traces: Sequence[Trace]) -> None:
        self._kinds: dict[ast.AST, str] = {}
        self._variables: dict[Unit, dict[str, str]] = {unit: {} for unit in units}
        self._ran: set[ast.stmt] = set()
        for site, steps in (item for trace in traces for item in trace.of_site.items()):
            step = next((step for step in steps if step.value is not NOTHING), steps[0])
            kind = kind_of(step.value) if step.value is not NOTHING else _kind_of_form(step.form)
            if self._kinds.get(site.node, "NoneType") == "NoneType":
                self._kinds[site.node] = kind
            self._ran.add(site.statement)
            is_bound = len(site.binds) == 1 and isinstance(site.statement, ast.Assign)
            for name in [variable(site.node)] if site.is_variable else site.binds * is_bound:
                for unit in units if name.startswith("self.") else [site.unit]:
                    if self._variables[unit].get(name, "NoneType") == "NoneType":
                        self._variables[unit][name] = kind
        self.statements = [(unit, *found) for unit in units for found in _statements(unit.node)]

    def at(self, unit: Unit, owner: ast.AST, field: str, statement: ast.stmt) -> Iterator[Edit]:
        streams = [self._of_the_block(unit, owner, field, statement)]
        options = [argument.arg for argument in unit.node.args.args if argument.arg != "self"]
        known = dict.fromkeys(options, "unused") | self._variables[unit]
        if statement in self._ran or isinstance(statement, ast.Return):
            streams += [
                self._of_expression(unit, *found, known, options) for found in _expressions(statement)
            ]
        while streams:  # In turns, as the first edits of each expression are the likeliest.
            edits = [next(stream, None) for stream in streams]
            streams = [stream for stream, edit in zip(streams, edits, strict=True) if edit]
            yield from filter(None, edits)

    def _of_expression(
        self, unit: Unit, parent: Any, field: str, node: Any, known: Mapping[str, str], options: list[str]
    ) -> Iterator[Edit]:
        kind = (
            type(node.value).__name__
            if isinstance(node, ast.Constant)
            else self._kinds.get(node) or known.get(variable(node), "")
        )
        is_test = field in ("test", "ifs") or isinstance(parent, ast.BoolOp)
        unused = [_name(name) for name, its in known.items() if its == "unused" and kind]
        line = (isinstance(node, ast.Call) and node.func.end_lineno) or node.lineno
        kinds = [("trap", traps_of(node, kind, is_test)), ("change", edits_of(node, kind, known, options))]
        if isinstance(parent, ast.stmt) and kind == "array f":
            kinds.insert(1, ("change", steps_after(node, known)))
        for how, news in [*kinds, ("change", unused)]:
            for new in news:
                _locate(new, node)
                old = getattr(parent, field)
                value = [new if item is node else item for item in old] if isinstance(old, list) else new
                is_shared = isinstance(new, ast.ListComp) and how == "trap"
                is_layout = isinstance(new, ast.Call) and getattr(new.func, "attr", "") in (
                    "swapaxes",
                    "flip",
                )
                is_stored = variable(node.value if isinstance(node, ast.Subscript) else node)
                wraps = (
                    node if (is_stored or is_layout) and how == "change" and node in ast.walk(new) else None
                )
                yield Edit(unit, parent, field, value, (line,), "shared" if is_shared else how, wraps)

    def _of_the_block(self, unit: Unit, owner: Any, field: str, statement: Any) -> Iterator[Edit]:
        block = getattr(owner, field)
        place, line = block.index(statement), statement.lineno
        before, after = block[:place], block[place + 1 :]

        def edit(statements: list[Any], kind: str, *lines: int) -> Edit:
            for new in statements:
                _locate(new, statement) if not hasattr(new, "lineno") else None
            return Edit(
                unit, owner, field, statements or [_locate(ast.Pass(), statement)], lines or (line,), kind
            )

        match statement:
            case ast.Expr(ast.Constant()):
                return
            case ast.Expr(ast.Call(called, arguments) as call):
                for name in {base_of(getattr(called, "value", None)), *map(base_of, arguments[:1])}:
                    if (
                        name in self._variables[unit]
                        and self._kinds.get(call) != "NoneType"
                        and "." not in name
                    ):
                        yield edit([*before, ast.Assign([_name(name, ast.Store())], call), *after], "unused")
            case ast.AugAssign(ast.Name(name), op, value):
                anew = ast.Assign([_name(name, ast.Store())], ast.BinOp(_name(name), op, value))
                yield edit([*before, anew, *after], "change")
                yield edit([*before, ast.Assign([_name(name, ast.Store())], value), *after], "change")
            case ast.Assign([_, _, *_] as targets, value):
                yield edit([*before, *(ast.Assign([target], value) for target in targets), *after], "shared")
            case ast.Assign([ast.Name(name) as target], value):
                yield edit(
                    [*before, ast.AugAssign(_name(name, ast.Store()), ast.Add(), value), *after], "change"
                )
                for gap, other in enumerate(after[:_FURTHEST]):
                    if isinstance(other, ast.Assign) and type(other.value) is type(value):
                        first, second = ast.Assign(other.targets, value), ast.Assign([target], other.value)
                        yield edit(
                            [*before, first, *after[:gap], second, *after[gap + 1 :]],
                            "change",
                            line,
                            other.lineno,
                        )
            case ast.Assign([ast.Tuple(targets)], value):
                for one, two in itertools.combinations(range(min(len(targets), 4)), 2):
                    swapped = list(targets)
                    swapped[one], swapped[two] = targets[two], targets[one]
                    yield edit(
                        [*before, ast.Assign([ast.Tuple(swapped, ast.Store())], value), *after], "change"
                    )
            case ast.If(test, body, [ast.If() as second]):
                yield edit([*before, ast.If(test, body, []), second, *after], "trap", second.lineno)
            case ast.If(test, body, []):
                yield edit([*before, ast.While(test, body, []), *after], "change")
            case ast.While(test, body):
                yield edit([*before, ast.If(test, body, []), *after], "change")
            case ast.Break() | ast.Continue():
                other = ast.Continue() if isinstance(statement, ast.Break) else ast.Break()
                yield edit([*before, other, *after], "change")
        if isinstance(statement, ast.AugAssign):
            for op in (ast.Add(), ast.Sub(), ast.Mult(), ast.Div()):
                yield edit([*before, ast.AugAssign(statement.target, op, statement.value), *after], "change")
        yield edit([*before, *after], "needless")
        if isinstance(statement, ast.If | ast.For | ast.While | ast.With):
            yield from self._regrouped(statement, before, after, edit)
        for distance in range(1, _FURTHEST + 1):
            if distance <= len(after):
                moved = [*before, *after[:distance], statement, *after[distance:]]
                yield edit(moved, "order", line, after[distance - 1].lineno)
            if 1 < distance <= len(before):
                moved = [*before[:-distance], statement, *before[-distance:], *after]
                yield edit(moved, "order", line, before[-distance].lineno)
        for name, kind in self._variables[unit].items():
            for chore in _CHORES if kind in ("module", "optimiser") else ():
                added = ast.Expr(
                    ast.Call(ast.Attribute(ast.parse(name, mode="eval").body, chore, ast.Load()), [], [])
                )
                if not name.startswith("self."):
                    yield edit(
                        [*before, added, statement, *after], "missing", line, *(s.lineno for s in before[-1:])
                    )

    @staticmethod
    def _regrouped(statement: Any, before: list[Any], after: list[Any], edit: Any) -> Iterator[Edit]:
        """A statement that is indented too far, or not far enough."""

        def holding(body: list[Any]) -> Any:
            return type(statement)(**dict(ast.iter_fields(statement)) | {"body": body})

        first, last = statement.body[0], statement.body[-1]
        if not isinstance(statement, ast.For | ast.While):
            yield edit([*before, *statement.body, *after], "change")
        if len(statement.body) > 1:
            is_hasty = isinstance(statement, ast.For | ast.While) and isinstance(last, ast.Return)
            yield edit(
                [*before, holding(statement.body[:-1]), last, *after],
                "early" if is_hasty else "order",
                last.lineno,
            )
            yield edit([*before, first, holding(statement.body[1:]), *after], "order", first.lineno)
        if isinstance(statement, ast.For) and isinstance(first, ast.For) and first is last:
            outer = ast.For(first.target, first.iter, [_locate(holding(first.body), first)], [])
            yield edit([*before, outer, *after], "order", statement.lineno, first.lineno)
        if after:
            yield edit([*before, holding([*statement.body, after[0]]), *after[1:]], "order", after[0].lineno)
        if before:
            yield edit(
                [*before[:-1], holding([before[-1], *statement.body]), *after], "order", before[-1].lineno
            )


def _kind_of_form(form: Any) -> str:
    if not isinstance(form, type):
        return "array f" if form.is_floating_point else "array b" if "bool" in str(form) else "array i"
    if hasattr(form, "zero_grad"):
        return "module" if hasattr(form, "forward") else "optimiser"
    return "sequence" if form in (list, tuple) else form.__name__


def _name(name: str, context: ast.expr_context | None = None) -> ast.Name:
    return ast.Name(name, context or ast.Load())


def _locate(new: Any, old: Any) -> Any:
    """New nodes take the line of the old one. The student's own nodes keep theirs."""
    if not hasattr(new, "end_lineno") or new.end_lineno is None or new.lineno == 1 != old.lineno:
        new.lineno = new.end_lineno = old.lineno
        new.col_offset = new.end_col_offset = 0
        for child in ast.iter_child_nodes(new):
            _locate(child, old)
    return new


def _statements(node: Any) -> Iterator[tuple[ast.AST, str, ast.stmt]]:
    for field in ("body", "orelse", "finalbody"):
        for statement in getattr(node, field, ()):
            yield node, field, statement
            yield from _statements(statement)
    for branch in (*getattr(node, "cases", ()), *getattr(node, "handlers", ())):
        yield from _statements(branch)


def _expressions(node: Any) -> Iterator[tuple[ast.AST, str, ast.expr]]:
    """Those of one statement, less those of the statements inside it."""
    if isinstance(node, ast.Raise | ast.match_case | ast.FunctionDef) or variable(node):
        return
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and not isinstance(child, ast.stmt) and field != "annotation":
                is_read = isinstance(getattr(child, "ctx", ast.Load()), ast.Load)
                if (
                    isinstance(child, ast.expr)
                    and is_read
                    and not isinstance(child, ast.Slice | ast.Starred | ast.FormattedValue)
                ):
                    yield node, field, child
                yield from _expressions(child)
