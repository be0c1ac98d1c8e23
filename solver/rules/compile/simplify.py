"""Restates a function's body in fewer forms, and gives each of its inner scopes its own names."""

import ast
import collections
import itertools

from solver.rules.compile import templates
from solver.rules.compile.templates import (
    Block,
    Comprehension,
    Namer,
    UnsupportedError,
    expression,
    replace,
    statements,
)


def stored(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name, ast.Store()) | ast.arg(name) | ast.FunctionDef(name):
            return name
    return None


def stored_in(*nodes: ast.AST) -> list[str]:
    return [name for node in nodes for part in ast.walk(node) if (name := stored(part))]


def rename(parts: list[ast.AST], names: dict[str, str]) -> None:
    for part in parts:
        field = {ast.Name: "id", ast.arg: "arg", ast.FunctionDef: "name"}.get(type(part), "")
        if getattr(part, field, "") in names:
            setattr(part, field, names[getattr(part, field)])


def simplified(body: Block, fresh: Namer) -> Block:
    def restate(statement: ast.stmt) -> Block | None:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Lambda(arguments, result)):
                (function,) = statements(f"def {name}(): return RESULT", statement, RESULT=result)
                function.args = arguments  # type: ignore[attr-defined]
                return [function]
            case ast.AnnAssign(target, _, ast.expr() as value):
                return statements("NAME = VALUE", statement, NAME=target, VALUE=value)
            case ast.Match(_, cases) if all(_is_simple(case.pattern) for case in cases):
                return replace(_as_ifs(statement, fresh("subject")), restate, loops=True)
            case ast.FunctionDef():
                statement.body = replace(statement.body, restate, loops=True)
        return None

    module = ast.Module(replace(body, restate, loops=True), [])
    _separate_scopes(module, fresh)
    _use_generators_in_place(module)
    return module.body


def _is_simple(pattern: ast.pattern) -> bool:
    match pattern:
        case ast.MatchValue() | ast.MatchSingleton() | ast.MatchAs(None, None):
            return True
    return isinstance(pattern, ast.MatchOr) and all(map(_is_simple, pattern.patterns))


def _as_ifs(match: ast.Match, subject: str) -> Block:
    def test(pattern: ast.pattern) -> ast.expr:
        match pattern:
            case ast.MatchValue(value):
                return expression(f"{subject} == VALUE", pattern, VALUE=value)
            case ast.MatchSingleton(constant):
                return expression(f"{subject} is {constant}", pattern)
            case ast.MatchOr(choices):
                return ast.copy_location(ast.BoolOp(ast.Or(), list(map(test, choices))), pattern)
        return expression("True", pattern)

    rest: Block = []
    for case in reversed(match.cases):
        fits = test(case.pattern)
        if case.guard:
            fits = expression("FITS and GUARD", fits, FITS=fits, GUARD=case.guard)
        rest = [ast.copy_location(ast.If(fits, case.body, rest), fits)]
    return statements(f"{subject} = VALUE", match, VALUE=match.subject) + rest


def _separate_scopes(module: ast.Module, fresh: Namer) -> None:
    """The variables of a comprehension or an inner function must stay its own once it is merged."""
    for node in reversed(list(ast.walk(module))):  # inner ones first
        if isinstance(node, Comprehension):
            own = stored_in(*(clause.target for clause in node.generators))
            outside = set(ast.walk(node.generators[0].iter))
        elif isinstance(node, ast.FunctionDef):
            own, outside = stored_in(node.args, *node.body), {node}
        else:
            continue
        parts = [part for part in ast.walk(node) if part not in outside]
        rename(parts, {name: fresh(name) for name in own})
    _separate_walruses(module, fresh)


def _separate_walruses(module: ast.Module, fresh: Namer) -> None:
    """`:=` in a comprehension sets a variable outside it, which is fine only if that is unused."""
    walruses = []
    for node in templates.own_nodes(module.body, skipping=Comprehension):
        if isinstance(node, Comprehension):
            parts = list(ast.walk(node))
            own = [part.target.id for part in parts if isinstance(part, ast.NamedExpr)]
            walruses += [(name, node) for name in own]
            rename(parts, {name: fresh(name) for name in own})
    names = {getattr(node, "id", None) for node in ast.walk(module)}
    for name, node in walruses:
        if name in names:
            raise UnsupportedError("A variable that := sets here is used elsewhere too.", node)


def _use_generators_in_place(module: ast.Module) -> None:
    """`cells = (...)` and then, as its only use, `sum(cells)` is `sum(...)`."""
    uses = collections.Counter(getattr(node, "id", None) for node in ast.walk(module))
    for node in list(ast.walk(module)):
        block = getattr(node, "body", None)
        for first, then in list(itertools.pairwise(block if isinstance(block, list) else [])):
            match first:
                case ast.Assign([ast.Name(name)], ast.GeneratorExp() | ast.Call() as made):
                    if uses[name] == 2 and _put_in_place(then, name, made):
                        block.remove(first)  # type: ignore[union-attr]


def _put_in_place(node: ast.AST, name: str, made: ast.expr) -> bool:
    """Only where the name is the first thing that the statement works out."""
    match node:
        case ast.For(iter=ast.Name(used)) if used == name:
            node.iter = made
        case ast.YieldFrom(ast.Name(used)) | ast.Return(ast.Name(used)) if used == name:
            node.value = made
        case ast.Call(ast.Name(), [ast.Name(used), *_]) if used == name:
            node.args[0] = made
        case ast.Return(inner) | ast.Assign(_, inner) | ast.Expr(inner) | ast.If(inner) if inner:
            return _put_in_place(inner, name, made)
        case ast.Yield(inner) | ast.IfExp(inner) if inner:
            return _put_in_place(inner, name, made)
        case _:
            return False
    return True
