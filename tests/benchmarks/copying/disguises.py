"""Ways to change a copy without changing what it computes. Each takes a parsed answer and alters it."""

import ast
from dataclasses import replace

WORDS = "alpha beta gamma foo bar tmp val item thing stuff aux buf_ hold cur_ nxt acc_ first_ other".split()  # noqa: SIM905


def functions(tree):
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]


def blocks(tree):
    fields = [
        getattr(node, name, None)
        for f in functions(tree)
        for node in ast.walk(f)
        for name in ("body", "orelse")
    ]
    return list({id(block): block for block in fields if isinstance(block, list) and block}.values())


def names(node, context=ast.expr_context):
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def fresh(rng):
    return f"{rng.choice(WORDS)}{rng.randrange(1000)}"


def rewrite(tree, change):
    class Rewriter(ast.NodeTransformer):
        def visit(self, node):
            return change(self.generic_visit(node)) or node

    Rewriter().visit(tree)


def rename(tree, rng):
    kept = {a.arg for f in functions(tree) for a in f.args.args}
    new = {name: fresh(rng) for name in sorted(names(tree, ast.Store) - kept)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = new.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = new.get(node.arg, node.arg)


def document(tree, rng):
    for function in functions(tree):
        function.body.insert(0, ast.Expr(ast.Constant(" ".join(rng.sample(WORDS, 8)))))


def reorder(tree, rng):
    for block in blocks(tree):
        for place in range(len(block) - 1):
            a, b = block[place : place + 2]
            are_plain = isinstance(a, ast.Assign) and isinstance(b, ast.Assign)
            if are_plain and not (names(a, ast.Store) & names(b) or names(b, ast.Store) & names(a)):
                block[place : place + 2] = b, a


def pad(tree, rng):
    for function in functions(tree):
        given = function.args.args[-1].arg
        lines = [f"{fresh(rng)} = {rng.randrange(9)} * 2 + 1", f"{fresh(rng)} = [type({given}), None]"]
        lines += [
            f"if False:\n    print({given})",
            f"assert {given} is {given}",
            "for _ in range(0):\n    pass",
        ]
        for line in rng.sample(lines, 3):
            function.body.insert(rng.randrange(len(function.body)), ast.parse(line).body[0])


def extract(tree, rng):
    for block in blocks(tree):
        for statement in [s for s in block if isinstance(s, ast.Assign | ast.Return)]:
            value, name = statement.value, fresh(rng)
            if isinstance(value, ast.BinOp):
                taken, value.right = value.right, ast.Name(name, ast.Load())
            elif isinstance(value, ast.Call) and value.args and not isinstance(value.args[0], ast.Starred):
                taken, value.args[0] = value.args[0], ast.Name(name, ast.Load())
            else:
                continue
            block.insert(block.index(statement), ast.Assign([ast.Name(name, ast.Store())], taken, lineno=0))


def inline(tree, rng):
    for block in blocks(tree):
        for first, second in zip(block[:], block[1:], strict=False):
            if isinstance(first, ast.Assign) and isinstance(target := first.targets[0], ast.Name):
                uses = [n for n in ast.walk(tree) if isinstance(n, ast.Name) and n.id == target.id]
                if (
                    len(uses) == 2
                    and isinstance(second, ast.Assign | ast.Return)
                    and target.id in names(second)
                ):
                    rewrite(second, lambda n, uses=uses, first=first: first.value if n in uses else None)
                    block.remove(first)


def respell(tree, rng):
    def change(node):
        match node:
            case ast.BinOp(op=ast.MatMult()):
                return ast.Call(ast.parse("torch.matmul").body[0].value, [node.left, node.right], [])
            case ast.Call(
                func=ast.Attribute(value=ast.Name(id="torch"), attr="exp" | "sum" | "max" | "tril")
            ):
                return ast.Call(ast.Attribute(node.args[0], node.func.attr), node.args[1:], node.keywords)
            case ast.Call(keywords=[ast.keyword(arg="dim" | "mask" | "diagonal") as first, *rest]):
                return ast.Call(node.func, [*node.args, first.value], rest)
            case ast.AugAssign(target=ast.Name(id=name)):
                return ast.Assign(
                    [node.target], ast.BinOp(ast.Name(name, ast.Load()), node.op, node.value), lineno=0
                )

    rewrite(tree, change)


def flip(tree, rng):
    def change(node):
        match node:
            case ast.If(orelse=[_, *_]):
                return ast.If(ast.UnaryOp(ast.Not(), node.test), node.orelse, node.body)
            case ast.Compare(ops=[ast.Lt() | ast.LtE() as operator]):
                mirrored = ast.Gt() if isinstance(operator, ast.Lt) else ast.GtE()
                return ast.Compare(node.comparators[0], [mirrored], [node.left])

    rewrite(tree, change)


def delegate(tree, rng):
    """The body moves into a helper."""
    if isinstance(function := tree.body[-1], ast.FunctionDef):
        helper, given = fresh(rng), ", ".join(a.arg for a in function.args.args)
        wrapper = f"def {function.name}({ast.unparse(function.args)}):\n    return {helper}({given})"
        function.name = helper
        tree.body += ast.parse(wrapper).body


def unroll(tree, rng):
    """A list comprehension becomes a loop."""
    for block in blocks(tree):
        for s in [s for s in block if isinstance(s, ast.Assign) and isinstance(s.value, ast.ListComp)]:
            (loop, *more), name = s.value.generators, fresh(rng)
            if not more:
                test = " and ".join(map(ast.unparse, loop.ifs))
                step = f"{f'if {test}: ' * bool(test)}{name}.append({ast.unparse(s.value.elt)})"
                text = f"{name} = []\nfor {ast.unparse(loop.target)} in {ast.unparse(loop.iter)}:\n    {step}"
                block[block.index(s) : block.index(s)] = ast.parse(text).body
                s.value = ast.Name(name, ast.Load())


def meddle(tree, rng):
    """Steps that change nothing, and yet lie on the way to the result."""
    for block in blocks(tree):
        for statement in block:
            if (
                isinstance(statement, ast.Assign)
                and isinstance(statement.value, ast.BinOp)
                and rng.random() < 0.7
            ):
                statement.value = ast.BinOp(statement.value, ast.Mult(), ast.Constant(1))
            elif isinstance(statement, ast.Return) and statement.value:
                statement.value = ast.Subscript(ast.List([statement.value]), ast.Constant(0))


def disguised(source, changes, rng):
    """Any change also loses the comments and the layout."""
    for change in changes:
        change(tree := ast.parse(source), rng)
        source = ast.unparse(tree)
    return source


def reworded(text, rng):
    return " ".join(
        rng.choice(["really", "thus", "then"]) if rng.random() < 0.12 else w for w in text.split()
    )


def copy_of(original, own, kind, rng):
    """`own` is what the copier would have written. Unless the kind says otherwise, the written answers are theirs."""
    taken = list(original.code)
    if "half" in kind:
        taken = rng.sample(taken, (len(taken) + 1) // 2)
    changes = [change for change in kind if callable(change)]
    code = own.code | {name: disguised(original.code[name], changes, rng) for name in taken}
    writing = (
        {name: reworded(text, rng) for name, text in original.writing.items()} if "prose" in kind else {}
    )
    shuffled = rng.randrange(1, 1000) if "cells" in kind else 0
    return replace(
        own, code=code, writing=own.writing | writing, is_script="script" in kind, cell_order=shuffled
    )


TUNING = {
    "as it is": [],
    "renamed": [rename],
    "renamed, new docstrings, as a script": [rename, document, "script"],
    "renamed, statements and cells reordered": [rename, reorder, "cells"],
    "renamed, dead code": [rename, pad],
    "renamed, temporaries extracted": [extract, rename],
    "renamed, temporaries inlined": [inline, rename],
    "renamed, with reworded written answers": [rename, "prose"],
    "renamed, half of the exercises": [rename, "half"],
    "all those changes to the code": [inline, extract, reorder, pad, document, rename, "cells", "script"],
}
HELD_OUT = {
    "calls respelled": [respell, rename],
    "branches and comparisons flipped": [flip, rename],
    "moved into helpers": [delegate, rename],
    "comprehensions as loops": [unroll, rename],
    "idle steps on the way": [meddle, rename],
    "respelled, flipped and moved": [respell, flip, delegate, rename],
    "respelled, with dead code, as a script": [respell, pad, rename, "script"],
    "moved, with reworded written answers": [delegate, extract, rename, "prose"],
    "flipped, half of the exercises": [flip, rename, "half"],
    "all five new changes": [respell, flip, unroll, meddle, delegate, rename],
}
