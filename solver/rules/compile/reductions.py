"""Rewrites expressions that hold a loop: comprehensions, and `sum`, `any` and their like.

Each becomes a call to a new function, in which the loop is an ordinary `for` statement.
"""

import ast
from typing import TYPE_CHECKING

from solver.rules.compile import allowed, templates
from solver.rules.compile.scope import UNKNOWN
from solver.rules.compile.templates import Block, UnsupportedError, expression, is_inert

if TYPE_CHECKING:
    from solver.rules.compile.translate import Rewriter


def reduced(
    rewriter: "Rewriter", reduction: allowed.Reduction, items: ast.expr, given: dict[str, ast.expr]
) -> ast.expr:
    """Defines a function that applies the reduction to the items, and returns a call to it."""
    can_wait = isinstance(items, ast.GeneratorExp) and is_inert(items.generators[0].iter)
    if not can_wait and not all(map(is_inert, given.values())):
        raise UnsupportedError("Put the second argument in a variable first.")
    outside = templates.own_nodes([ast.Expr(items)], skipping=templates.Comprehension)
    if any(isinstance(part, ast.NamedExpr) for part in outside):
        raise UnsupportedError("Set this variable on a line of its own, in place of :=.")
    if reduction.ignores_order and "start" not in given:  # which may be a float or a list
        items = _in_any_order(rewriter, items)
    text, options = reduction.body, {name: rewriter.fresh(name) for name in given}
    for name, default in reduction.options.items():
        if name not in given and not default:
            text = text.replace(f"return {name}", "raise ValueError")
        text = text.replace(f" {name}", f" {options.get(name, default)}")
    used = rewriter.scope.free_variables(items)
    body = templates.passive(rewriter.filled(text, items, ITEMS=items), not reduction.stops_early)
    arguments = [*map(rewriter.visit, given.values()), *used]
    name = rewriter.builder.fresh("loop")
    rewriter.builder.define(name, [*options.values(), *used], body, rewriter.block)
    return rewriter.call(name, items, *arguments)


def listed(rewriter: "Rewriter", node: ast.expr) -> ast.expr:
    """Rewrites `list(...)`, or a list comprehension."""
    return reduced(rewriter, allowed.REDUCTIONS[list], node, {})


def set_comprehension(rewriter: "Rewriter", node: ast.SetComp) -> ast.AST:
    return set_of(rewriter, ast.copy_location(ast.GeneratorExp(node.elt, node.generators), node))


def set_of(rewriter: "Rewriter", items: ast.expr) -> ast.expr:
    """Rewrites `set(items)`."""
    members = reduced(rewriter, allowed.REDUCTIONS[list]._replace(ignores_order=True), items, {})
    return rewriter.primitive("new_set", items, members)


def _in_any_order(rewriter: "Rewriter", items: ast.expr) -> ast.expr:
    """Marks items whose order does not matter to their reader, so that a local set can give them.

    A comprehension qualifies only if it changes nothing, for its own order would then matter.
    """
    scope = rewriter.scope
    match items:
        case ast.Name() if scope.known(items) is UNKNOWN:
            return expression("__in_any_order(A)", items, A=items)
        case ast.GeneratorExp(item, clauses) | ast.ListComp(item, clauses):
            sources = [each.iter.id for each in clauses if isinstance(each.iter, ast.Name)]
            variables = ", ".join(filter(scope.is_variable, sources))
            if variables and not scope.may_change_things(items):
                items.elt = expression(f"__whole_if_from_set(A, {variables})", item, A=item)
                for clause in clauses:
                    if isinstance(clause.iter, ast.Name):
                        clause.iter = _in_any_order(rewriter, clause.iter)
    return items


def kept_generator(rewriter: "Rewriter", node: ast.expr) -> ast.expr:
    """Rewrites a generator that is kept in a variable or passed on.

    It is run at once into a list, which means the same only if nothing that it reads can change.
    """
    if isinstance(node, ast.Call) and rewriter.last_kept is node.func:
        name = getattr(rewriter.scope.known(node.func), "__name__", "")
        raise UnsupportedError(f"Compiled rules cannot make this call to {name}().")
    late = [p for p in ast.walk(node) if isinstance(p, ast.GeneratorExp)]
    if not all(
        rewriter.scope.is_steady(name) for p in late for name in rewriter.scope.free_variables(p)
    ):
        raise UnsupportedError(
            "A variable that this generator reads may change before it is used. "
            "Use a list: [...] in place of (...)."
        )
    rewriter.has_late_reads |= bool(late)
    read = expression(f"(0, {', '.join(rewriter.scope.free_variables(node))})", node)
    rewriter.last_kept = getattr(node, "func", None)
    made = reduced(rewriter, allowed.KEPT_GENERATOR, node, {})
    return rewriter.primitive("kept", node, made, read)


def searched(rewriter: "Rewriter", item: ast.expr, among: ast.expr) -> ast.expr:
    """Rewrites `item in among`, where `among` is an iterator."""
    wanted = rewriter.fresh("wanted")
    (search,) = rewriter.filled(f"(V == {wanted} for V in AMONG)", item, AMONG=among)
    kept = rewriter.visit(item)
    found = reduced(rewriter, allowed.REDUCTIONS[any], search.value, {})  # type: ignore[attr-defined]
    return expression(f"({wanted} := ITEM, FOUND)[1]", item, ITEM=kept, FOUND=found)


def extended(rewriter: "Rewriter", name: str, more: ast.expr) -> Block:
    """Rewrites `name.extend(more)` as a loop that appends each item.

    A generator sees the list grow. Anything else is copied first, since it may be that list.
    """
    is_live = rewriter.scope.is_iterator(more)
    items = "MORE" if is_live or isinstance(more, ast.List) else "[U for U in __items(MORE)]"
    return rewriter.block(rewriter.filled(f"for V in {items}: {name}.append(V)", more, MORE=more))


def updated(rewriter: "Rewriter", name: str, more: ast.expr) -> Block:
    """Rewrites `name.update(more)` as a loop that adds each item."""
    items = "MORE" if rewriter.scope.is_iterator(more) else "[U for U in __in_any_order(MORE)]"
    return rewriter.block(rewriter.filled(f"for V in {items}: {name}.add(V)", more, MORE=more))
