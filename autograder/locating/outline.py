"""The lines of a program that could be marked, and what can be said of them without running it."""

import ast
from collections.abc import Callable, Iterator, Sequence

from autograder.locating.program import Place, Unit
from autograder.locating.sites import variable


def is_plain(statement: ast.stmt) -> bool:
    """It only hands values on, with no number or operator to get wrong."""
    choices = ast.BinOp | ast.Constant | ast.Compare | ast.UnaryOp | ast.Slice | ast.AugAssign
    return not (hasattr(statement, "body") or any(isinstance(node, choices) for node in ast.walk(statement)))


def _is_a_copy(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assign) and bool(variable(statement.value))


_LOOKS: dict[str, Callable[[ast.stmt], bool]] = {
    "plain": is_plain,
    "a return": lambda s: isinstance(s, ast.Return),
    "a test": lambda s: isinstance(s, ast.If | ast.While),
    "a loop's head": lambda s: isinstance(s, ast.For),
    "a raise": lambda s: isinstance(s, ast.Raise),
    "a call for its effect": lambda s: isinstance(s, ast.Expr),
    "an expression with no effect": lambda s: (
        isinstance(s, ast.Expr)
        and not any(isinstance(n, ast.Call | ast.Yield | ast.YieldFrom) for n in ast.walk(s))
    ),
    "a mere copy": lambda s: _is_a_copy(s) and "self." not in ast.unparse(s),
    "a mere copy, to or from an attribute": lambda s: _is_a_copy(s) and "self." in ast.unparse(s),
    "returns a variable": lambda s: isinstance(s, ast.Return) and bool(variable(s.value)),
    "unpacks a shape": lambda s: ast.unparse(s).endswith((".shape", ".size()")),
    "has little in it": lambda s: _size(s) < 10,
    "has much in it": lambda s: _size(s) > 30,
}


class Outline:
    """`statements` has the innermost statement of each line. A compound one has only its head."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self.statements: dict[Place, ast.stmt] = {}
        for unit in units:
            for node in ast.walk(unit.node):
                is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
                if isinstance(node, ast.stmt) and not (is_text or isinstance(node, ast.FunctionDef)):
                    end = max((getattr(part, "end_lineno", 0) for part in _head(node)), default=0)
                    end = max(end, node.lineno) if hasattr(node, "body") else node.end_lineno or node.lineno
                    self.statements |= {(unit.file, line): node for line in range(node.lineno, end + 1)}

    def looks(self) -> Iterator[tuple[str, list[Place]]]:
        for name, applies in _LOOKS.items():
            yield name, [place for place, statement in self.statements.items() if applies(statement)]


def _head(statement: ast.stmt) -> list[ast.AST]:
    parts = (part for part in ast.iter_child_nodes(statement) if isinstance(part, ast.expr | ast.withitem))
    return [node for part in parts for node in ast.walk(part)]


def _size(statement: ast.stmt) -> int:
    return len(_head(statement))
