"""Code as a graph of the values that it computes.

A variable is only a way to reach a value, so the graph has no names, no temporaries and no order of statements.
What reaches no result and has no effect is left out, and a helper is read where it is called.
"""

import ast
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from autograder.budget import check_budget

_SAME = {"matmul": "MatMult", "bmm": "MatMult", "mm": "MatMult", "div": "Div", "mul": "Mult", "pow": "Pow"}
_SAME |= {"view": "reshape", "swapaxes": "transpose", "concat": "cat", "logical_not": "Invert"}
_IN_ANY_ORDER = {"Add", "Mult", "BitAnd", "BitOr", "And", "Or", "Eq", "NotEq"}
_MIRRORED = {"Gt": "Lt", "GtE": "LtE"}
_MODULES = {"torch", "math", "np", "numpy", "F", "nn", "functional", "itertools", "collections"}
_MAX_INLINED = 30


@dataclass(eq=False, slots=True)
class Value:
    """`x.exp()` and `torch.exp(x)` have one `meaning`, and differ in `spelling`. `node` is where it is written."""

    meaning: str
    parts: Sequence["Value"] = ()
    node: ast.expr | ast.stmt | None = None
    spelling: str = ""

    @property
    def is_unordered(self) -> bool:
        return self.meaning in _IN_ANY_ORDER


@dataclass
class _Scope:
    """`guard` is the condition or the loop that the current statement is under."""

    names: dict[str, Value] = field(default_factory=dict)
    guard: Value | None = None
    returned: list[Value] = field(default_factory=list)

    def under(self, guard: Value | None) -> "_Scope":
        return _Scope(dict(self.names), guard, self.returned)

    def guarded(self, value: Value) -> Value:
        return Value("when", [self.guard, value]) if self.guard else value


def values_in(tree: ast.Module, exercise: str, vocabulary: Collection[str]) -> list[Value]:
    """Parts come before what is made of them. An attribute outside the `vocabulary` is the student's to name."""
    reader = _Reader(tree, vocabulary)
    reader.read_module(tree, exercise)
    found, seen, waiting = [], set(), [(effect, False) for effect in reader.effects]
    while waiting:
        value, is_ready = waiting.pop()
        if is_ready:
            found.append(value)
        elif value not in seen:
            seen.add(value)
            waiting += [(value, True), *((part, False) for part in value.parts)]
    return found


class _Reader:
    def __init__(self, tree: ast.Module, vocabulary: Collection[str]) -> None:
        self.effects: list[Value] = []
        self._helpers: dict[str, ast.FunctionDef] = {}
        self._open: set[ast.AST] = set()
        self._inlined = 0
        self._globals = _Scope()
        self._private = {name for node in ast.walk(tree) if (name := _defined_by(node))}
        self._private = {name for name in self._private if name not in vocabulary}

    def read_module(self, tree: ast.Module, exercise: str) -> None:
        self._block(tree.body, self._globals)
        if main := self._helpers.pop(exercise, None):
            self.effects.append(self._function(main, self._globals))
        elif exercise in self._globals.names:
            self.effects.append(self._globals.names[exercise])

    def _function(
        self, node: ast.FunctionDef | ast.Lambda, outer: _Scope, given: dict[str, Value] | None = None
    ) -> Value:
        names = {a.arg: Value(f"argument {place}") for place, a in enumerate(_parameters(node))}
        scope = _Scope(outer.names | names | (given or {}), outer.guard if given else None)
        if isinstance(node, ast.Lambda):
            return Value("function", [self._value(node.body, scope)], node)
        self._open.add(node)
        self._block(node.body, scope)
        self._open.discard(node)
        if given is not None and len(scope.returned) == 1:
            (result,) = scope.returned
            return result.parts[1] if result.meaning == "when" else result
        return Value("function", scope.returned)

    def _block(self, body: Sequence[ast.stmt], scope: _Scope) -> None:
        for statement in body:
            check_budget()
            self._statement(statement, scope)
            if isinstance(statement, ast.Return | ast.Raise | ast.Break | ast.Continue):
                return

    def _statement(self, node: ast.stmt, scope: _Scope) -> None:
        match node:
            case ast.FunctionDef():
                self._helpers[node.name] = node
            case ast.ClassDef():
                methods = [item for item in node.body if isinstance(item, ast.FunctionDef)]
                self.effects += [self._function(method, scope) for method in methods]
            case ast.Assign(targets=targets, value=right):
                value = self._value(right, scope)
                for target in targets:
                    self._bind(target, value, scope)
            case ast.AnnAssign(target=target, value=ast.expr() as right):
                self._bind(target, self._value(right, scope), scope)
            case ast.AugAssign(target=target, op=operator, value=right):
                parts = [self._value(target, scope), self._value(right, scope)]
                self._bind(target, Value(type(operator).__name__, parts, node, "in place"), scope)
            case ast.Return(value=result):
                scope.returned.append(scope.guarded(self._value(result, scope) if result else Value("None")))
            case ast.If():
                self._branches(node, scope)
            case ast.For() | ast.While():
                self._loop(node, scope)
            case ast.With(items=items, body=body):
                for item in items:
                    self.effects.append(manager := self._value(item.context_expr, scope))
                    if item.optional_vars:
                        self._bind(item.optional_vars, manager, scope)
                self._block(body, scope)
            case ast.Try():
                for body in (node.body, *(h.body for h in node.handlers), node.orelse, node.finalbody):
                    self._block(body, scope)
            case ast.Match(subject=subject, cases=cases):
                for case in cases:
                    self._block(case.body, scope.under(self._value(subject, scope)))
            case ast.Expr(value=ast.Constant() | ast.Name() | ast.Call(func=ast.Name(id="print"))):
                pass
            case ast.Expr(value=expression):
                self.effects.append(scope.guarded(self._value(expression, scope)))
            case ast.Raise() | ast.Delete() | ast.Break() | ast.Continue():
                parts = self._parts(node, scope)
                self.effects.append(scope.guarded(Value(type(node).__name__, parts, node)))

    def _bind(self, target: ast.expr, value: Value, scope: _Scope) -> None:
        match target:
            case ast.Name(id=name):
                scope.names[name] = value
            case ast.Starred(value=inner):
                self._bind(inner, Value("rest", [value]), scope)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                is_spelled_out = value.meaning == "Tuple" and len(value.parts) == len(targets)
                for place, inner in enumerate(targets):
                    taken = Value("Subscript", [value, Value(repr(place))], spelling="unpacked")
                    self._bind(inner, value.parts[place] if is_spelled_out else taken, scope)
            case _:
                self.effects.append(scope.guarded(Value("store", [self._value(target, scope), value])))

    def _branches(self, node: ast.If, scope: _Scope) -> None:
        if isinstance(node.test, ast.Constant):
            return self._block(node.body if node.test.value else node.orelse, scope)
        test, is_negated = self._test(node.test, scope)
        yes, no = scope.under(test), scope.under(Value("Not", [test]))
        self._block(node.body, no if is_negated else yes)
        self._block(node.orelse, yes if is_negated else no)
        for name in yes.names.keys() | no.names.keys():
            either = [branch.names[name] for branch in (yes, no) if name in branch.names]
            scope.names[name] = either[0] if either[0] is either[-1] else Value("either", [test, *either])

    def _test(self, node: ast.expr, scope: _Scope) -> tuple[Value, bool]:
        """Without its negation, so that it does not matter which branch is written first."""
        test, is_negated = self._value(node, scope), False
        while test.meaning == "Not" and test.parts:
            test, is_negated = test.parts[0], not is_negated
        if opposite := {"IsNot": "Is", "NotEq": "Eq", "NotIn": "In"}.get(test.meaning):
            return Value(opposite, test.parts, test.node), not is_negated
        return test, is_negated

    def _loop(self, node: ast.For | ast.While, scope: _Scope) -> None:
        stored = {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        carried = {name: Value("carried", [scope.names[name]]) for name in stored & scope.names.keys()}
        inner = _Scope(scope.names | carried, None, scope.returned)
        if isinstance(node, ast.For):
            inner.guard = Value("each", [self._value(node.iter, scope)])
            self._bind(node.target, inner.guard, inner)
            for own in ast.walk(node.target):
                carried.pop(getattr(own, "id", ""), None)
        else:
            inner.guard = Value("while", [self._value(node.test, inner)])
        self._block(node.body, inner)
        for name in stored & inner.names.keys():
            scope.names[name] = Value("after", [inner.guard, inner.names[name]])
        self.effects += [scope.names[name] for name in carried]  # The next round may read them.
        self._block(node.orelse, scope)

    def _value(self, node: ast.expr, scope: _Scope) -> Value:
        match node:
            case ast.Name(id=name):
                if name not in scope.names and (helper := self._helper(name)):
                    return self._function(helper, scope)
                return scope.names.get(name) or Value(self._public(name))
            case ast.Constant(value=constant):
                return Value(_constant(constant))
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=constant)):
                return Value(f"-{_constant(constant)}")
            case ast.Attribute(value=owner, attr=name):
                parts = [] if _is_module(owner, scope) else [self._value(owner, scope)]
                return Value(f".{self._public(name)}", parts, node)
            case ast.Call():
                return self._call(node, scope)
            case (
                ast.BinOp(left=kept, op=ast.Mult() | ast.Div(), right=ast.Constant(value=1))
                | ast.BinOp(left=kept, op=ast.Add() | ast.Sub(), right=ast.Constant(value=0))
                | ast.BinOp(left=ast.Constant(value=1), op=ast.Mult(), right=kept)
            ):
                return self._value(kept, scope)
            case ast.BinOp(op=operator) | ast.UnaryOp(op=operator) | ast.BoolOp(op=operator):
                return Value(type(operator).__name__, self._parts(node, scope), node)
            case ast.Compare(ops=operators):
                name, parts = " ".join(type(o).__name__ for o in operators), self._parts(node, scope)
                return Value(_MIRRORED.get(name, name), parts[::-1] if name in _MIRRORED else parts, node)
            case ast.IfExp():
                test, is_negated = self._test(node.test, scope)
                either = [self._value(node.body, scope), self._value(node.orelse, scope)]
                return Value("either", [test, *(either[::-1] if is_negated else either)], node, "inline")
            case ast.NamedExpr(target=target, value=right):
                self._bind(target, value := self._value(right, scope), scope)
                return value
            case ast.Lambda():
                return self._function(node, scope)
            case ast.Slice(lower=lower, upper=upper, step=step):
                ends = [self._value(end, scope) if end else Value("None") for end in (lower, upper, step)]
                return Value("Slice", ends if lower or upper or step else (), node)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                inner, parts = scope.under(None), []
                for loop in node.generators:
                    self._bind(loop.target, each := Value("each", [self._value(loop.iter, inner)]), inner)
                    parts += [each, *(self._value(test, inner) for test in loop.ifs)]
                return Value("collect", [*self._parts(node, inner), *parts], node, type(node).__name__)
        return Value(type(node).__name__, self._parts(node, scope), node)

    def _call(self, node: ast.Call, scope: _Scope) -> Value:
        callee, parts = node.func, [self._value(argument, scope) for argument in node.args]
        named = {k.arg or "": self._value(k.value, scope) for k in node.keywords}
        if isinstance(callee, ast.Name) and callee.id not in scope.names:
            if helper := self._helper(callee.id):
                given = dict(zip((a.arg for a in _parameters(helper)), parts, strict=False))
                return self._function(helper, scope, given | named)
            name, style = self._public(callee.id), "plain"
        elif isinstance(callee, ast.Attribute) and _is_module(callee.value, scope):
            name, style = callee.attr, "module"
        elif isinstance(callee, ast.Attribute):
            name, style = self._public(callee.attr), "method"
            parts.insert(0, self._value(callee.value, scope))
        else:
            name, style, parts = "call", "", [self._value(callee, scope), *parts]
        parts += [named[keyword] for keyword in sorted(named)]
        return Value(_SAME.get(name, name), parts, node, " ".join([name, style, *sorted(named)]))

    def _helper(self, name: str) -> ast.FunctionDef | None:
        if (helper := self._helpers.get(name)) is None or helper in self._open:
            return None
        self._inlined += 1
        return helper if self._inlined <= _MAX_INLINED else None

    def _parts(self, node: ast.AST, scope: _Scope) -> list[Value]:
        return [self._value(part, scope) for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]

    def _public(self, name: str) -> str:
        return "own" if name in self._private else name


def _defined_by(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
        return node.attr
    return node.name if isinstance(node, ast.FunctionDef | ast.ClassDef) else ""


def _parameters(node: ast.FunctionDef | ast.Lambda) -> list[ast.arg]:
    own = node.args
    return [*own.posonlyargs, *own.args, *own.kwonlyargs, *filter(None, [own.vararg, own.kwarg])]


def _is_module(node: ast.expr, scope: _Scope) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr in _MODULES and _is_module(node.value, scope)
    return isinstance(node, ast.Name) and node.id in _MODULES and node.id not in scope.names


def _constant(value: object) -> str:
    """A message is easily reworded, and counts among the comments."""
    if isinstance(value, str) and " " in value.strip() and "->" not in value:
        return "message"
    return hex(value)[:40] if type(value) is int and value > 10**9 else repr(value).removesuffix(".0")
