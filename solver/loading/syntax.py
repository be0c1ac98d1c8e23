"""Reads a function without running it: its syntax tree, its instructions and the names in them."""

import ast
import dis
import functools
import itertools
import linecache
import pickle
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

#: These functions number the items of a collection, or pick its first.
_ORDERING = {"enumerate", "iter", "join", "list", "next", "tuple", "zip"}
#: These parts of a tree do not change what the code does.
_NOT_SYNTAX = {"annotation", "ctx", "kind", "returns", "type_comment"}


# Finding a function's syntax


def find_syntax(function: FunctionType) -> ast.FunctionDef | None:
    """Returns a function's tree, which the caller may change.

    It returns None if the source is missing, or has been edited and is not what is running.
    """
    code = function.__code__
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    tree = _find(text, code)
    return None if tree is None else pickle.loads(tree)  # a far quicker copy than deepcopy


@functools.lru_cache(maxsize=1024)
def _find(text: str, code: CodeType) -> bytes | None:
    """Returns the pickled definition in this source text that compiles to the code, if any."""
    try:
        module, module_code = _parse(text)
    except SyntaxError:
        return None
    for statement in module.body:
        if not _first_line(statement) <= code.co_firstlineno <= (statement.end_lineno or 0):
            continue
        nodes = [node for node in ast.walk(statement) if _defines(node, code)]
        # A notebook compiles each statement alone, which can give other bytecode.
        if len(nodes) == 1 and (
            _holds(module_code, code) or _holds(_compile(ast.Module([statement], [])), code)
        ):
            return pickle.dumps(_as_definition(nodes[0]))
    return None


@functools.lru_cache(maxsize=32)
def _parse(text: str) -> tuple[ast.Module, CodeType]:
    module = ast.parse(text)
    return module, _compile(module)


def _compile(module: ast.Module) -> CodeType:
    return compile(module, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def _defines(node: ast.AST, code: CodeType) -> bool:
    if not isinstance(node, ast.FunctionDef | ast.Lambda):
        return False
    name = getattr(node, "name", "<lambda>")
    return name == code.co_name and _first_line(node) == code.co_firstlineno


def _as_definition(node: ast.AST) -> ast.AST:
    """Rewrites a lambda as a `def`."""
    if not isinstance(node, ast.Lambda):
        return node
    template = ast.parse("def anonymous(): pass").body[0]
    assert isinstance(template, ast.FunctionDef)
    template.args, template.body = node.args, [ast.copy_location(ast.Return(node.body), node)]
    return ast.copy_location(template, node)


def _holds(outer: CodeType, code: CodeType) -> bool:
    """Tells whether some code contains this function's, on the same line."""
    return any(
        inner.co_firstlineno == code.co_firstlineno and _behaviour(inner) == _behaviour(code)
        for inner in codes_in(outer)
    )


def _behaviour(code: CodeType) -> tuple[object, ...]:
    constants = [_behaviour(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return code.co_code, code.co_names, code.co_varnames, constants


# What the syntax says


def spelling(node: Any) -> str:
    """Returns syntax as text, without docstrings, annotations or what only some Pythons record."""
    if isinstance(node, list):
        return f"[{' '.join(spelling(each) for each in node if not _is_docstring(each))}]"
    if isinstance(node, ast.Constant):
        return hex(node.value) if type(node.value) is int else ascii(node.value)
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = ((name, part) for name, part in ast.iter_fields(node) if name not in _NOT_SYNTAX)
    inside = " ".join(f"{name}={spelling(part)}" for name, part in fields if part)
    return f"{type(node).__name__}({inside})"


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def ordered_collections(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """Yields the line and the name of each collection whose order the code may depend on."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _last_name(node.func) in _ORDERING:
            yield from zip(itertools.repeat(node.lineno), map(_last_name, node.args))
        elif isinstance(node, ast.For) and _keeps_first(node):
            yield node.lineno, _last_name(node.iter)


def _keeps_first(loop: ast.For) -> bool:
    """Tells whether a loop can stop early, with a result that depends on where it stopped."""
    inside = list(ast.walk(loop))
    names = [node for node in inside if isinstance(node, ast.Name)]
    varying = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    results = [node for node in inside if isinstance(node, ast.Return)]
    returned = {getattr(part, "id", None) for node in results for part in ast.walk(node)}
    has_break = any(isinstance(node, ast.Break) for node in inside)
    return has_break or len(set(map(spelling, results))) > 1 or not varying.isdisjoint(returned)


def _last_name(node: ast.expr) -> str:
    """Returns `rays` for `self.rays[cell]`, or for a comprehension over that."""
    if isinstance(node, ast.GeneratorExp | ast.ListComp):
        node = node.generators[0].iter
    while isinstance(node, ast.Subscript):
        node = node.value
    return getattr(node, "attr", None) or getattr(node, "id", "")


# Bytecode


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """Yields the code, and all the code that is defined inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


@functools.lru_cache(maxsize=1024)
def attributes_mentioned(function: FunctionType) -> set[str]:
    """Returns every name that a function of the kit mentions, or that its helper functions do."""
    names: set[str] = set()
    functions = [function]
    for each in functions:
        for name in {name for code in codes_in(each.__code__) for name in code.co_names} - names:
            names.add(name)
            helper = each.__globals__.get(name)
            if isinstance(helper, FunctionType) and str(helper.__module__).startswith("games."):
                functions.append(helper)
    return {name for name in names if not name.startswith("__")}


@functools.lru_cache(maxsize=1024)
def instructions_of(code: CodeType) -> list[dis.Instruction]:
    padding = ("EXTENDED_ARG", "PRECALL", "PUSH_NULL")
    return [step for step in dis.get_instructions(code) if step.opname not in padding]


def line_of(step: dis.Instruction, code: CodeType) -> int:
    return (step.positions and step.positions.lineno) or code.co_firstlineno
