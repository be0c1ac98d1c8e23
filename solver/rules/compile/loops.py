"""Rewrites generators and comprehensions as plain loops, which numba compiles best.

`for x in generator(): BODY` becomes the generator's own code, with `x = value; BODY` in place of
each `yield value`. That is what Python does with a generator. A list is finished before its loop
starts, so the making of one is merged only into a *passive* loop: one that runs to the end and
changes nothing that the rules can read.
"""

import ast
import copy

from solver.rules.compile.templates import (
    LOOPS,
    Block,
    Comprehension,
    Namer,
    is_generator,
    own_nodes,
    passive,
    replace,
    statements,
)


def is_passive(loop: ast.For) -> bool:
    return vars(loop).get("is_passive", False)


def as_generator(body: Block, fresh: Namer, for_passive_loop: bool) -> Block:
    """A function that yields or returns a collection, as one that has only simple yields."""
    returns_items = not is_generator(body)
    if returns_items and not isinstance(body[-1], ast.Return):
        body = body + statements("raise TypeError", body[-1])  # None cannot be looped over
    gathered = _gathering_list(body) if returns_items and for_passive_loop else None

    def rewrite(statement: ast.stmt) -> Block | None:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)]) if name == gathered:
                return []
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name)), [item])) if name == gathered:
                return statements("yield ITEM", statement, ITEM=item)
            case ast.Return(None) if returns_items:
                return statements("raise TypeError", statement)
            case ast.Return(ast.expr() as items) if returns_items:
                rest = [] if gathered else yield_each(items, fresh, for_passive_loop)
                return rest + statements("return", statement)
            case ast.Return(ast.expr() as unused):
                return statements("UNUSED\nreturn", statement, UNUSED=unused)
            case ast.Expr(value=ast.YieldFrom(value=items)):
                return yield_each(items, fresh, for_passive_loop)
        return None

    body = replace(body, rewrite, loops=True)
    return body[:-1] if len(body) > 1 and isinstance(body[-1], ast.Return) else body


def yield_each(items: ast.expr, fresh: Namer, for_passive_loop: bool) -> Block:
    if isinstance(items, ast.List | ast.Tuple) and for_passive_loop:
        return [statements("yield ITEM", items, ITEM=item)[0] for item in items.elts]
    if isinstance(items, ast.IfExp):
        one, other = (
            yield_each(choice, fresh, for_passive_loop) or statements("pass", items)
            for choice in (items.body, items.orelse)
        )
        return statements("if TEST: ONE\nelse: OTHER", items, TEST=items.test, ONE=one, OTHER=other)
    item = fresh("item")
    loop = statements(f"for {item} in ITEMS: yield {item}", items, ITEMS=items)
    return passive(loop, for_passive_loop)


def unrolled(items: Comprehension) -> Block:
    """A comprehension as the body of a generator."""
    body = statements("yield ITEM", items, ITEM=items.elt)
    for clause in reversed(items.generators):
        for test in reversed(clause.ifs):
            body = statements("if TEST: BODY", items, TEST=test, BODY=body)
        body = statements(
            "for EACH in ALL: BODY", items, EACH=clause.target, ALL=clause.iter, BODY=body
        )
    return body


def inline(loop: ast.For, generator: Block, fresh: Namer, *, is_ours: bool) -> Block:
    """The loop, run inside the code of the generator that it loops over.

    A loop of our own takes the line of each yield, which is where any fault in it lies.
    """
    done, passed, broken = fresh("done"), fresh("passed"), fresh("broken")

    def from_generator(statement: ast.stmt) -> Block | None:
        match statement:
            case ast.Return():
                return _leave(done, statement)
            case ast.Expr(value=ast.Yield(value=ast.expr() as item)):
                target, body = copy.deepcopy((loop.target, loop.body))
                for node in own_nodes(body) if is_ours else ():
                    ast.copy_location(node, statement)
                body = _leavable(passed, replace(body, from_loop, loops=False), loop)
                return statements("EACH = ITEM\nBODY", statement, EACH=target, ITEM=item, BODY=body)
        return None

    def from_loop(statement: ast.stmt) -> Block | None:
        if isinstance(statement, ast.Break):
            noted = statements(f"{broken} = True", statement) if loop.orelse else []
            return noted + _leave(done, statement)
        return _leave(passed, statement) if isinstance(statement, ast.Continue) else None

    block = _leavable(done, replace(generator, from_generator, loops=True), loop)
    if loop.orelse:
        template = f"{broken} = False\nLOOP\nif not {broken}: ELSE"
        return statements(template, loop, LOOP=block, ELSE=loop.orelse)
    return block or statements("pass", loop)


def _leave(flag: str, like: ast.AST) -> Block:
    return statements(f"{flag} = True\nbreak", like)


def _leavable(flag: str, block: Block, like: ast.AST) -> Block:
    """Python cannot break out of several loops at once, so each loop passes the flag outward."""

    def sets_flag(nodes: Block) -> bool:
        return any(isinstance(node, ast.Name) and node.id == flag for node in own_nodes(nodes))

    def pass_outward(statement: ast.stmt) -> Block | None:
        if not isinstance(statement, LOOPS) or not sets_flag([statement]):
            return None
        statement.body = replace(statement.body, pass_outward, loops=True)
        statement.orelse = replace(statement.orelse, pass_outward, loops=True)
        return [statement, *statements(f"if {flag}: break", like)]

    if not sets_flag(block):
        return block
    body = replace(block, pass_outward, loops=True)
    return statements(f"{flag} = False\nwhile True:\n  BODY\n  break", like, BODY=body)


def _gathering_list(body: Block) -> str | None:
    """The name of a list that is only started empty, appended to and returned."""
    nodes = list(own_nodes(body, skipping=()))
    returned = {getattr(node.value, "id", None) for node in nodes if isinstance(node, ast.Return)}
    name = returned.pop() if len(returned) == 1 else None
    plain_uses = starts = 0
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(used)], ast.List([])) if used == name and node in body:
                starts += 1
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(used), "append"), [_])) if used == name:
                plain_uses += 1
            case ast.Return():
                plain_uses += 1
    uses = sum(isinstance(node, ast.Name) and node.id == name for node in nodes)
    return name if starts == 1 and uses == plain_uses + 1 else None
