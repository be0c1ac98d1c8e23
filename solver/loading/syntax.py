"""Finds the syntax tree of a function, and makes sure that it is the code that is running."""

import ast
import functools
import linecache
import pickle
from collections.abc import Iterator
from types import CodeType, FunctionType


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """The code, and all that is defined inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def find_syntax(function: FunctionType) -> ast.FunctionDef | None:
    """A tree that the caller may change, or None if the source is missing or has been edited."""
    code = function.__code__
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    tree = _find(text, code)
    return None if tree is None else pickle.loads(tree)  # a far quicker copy than deepcopy


@functools.lru_cache(maxsize=1024)
def _find(text: str, code: CodeType) -> bytes | None:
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
    if not isinstance(node, ast.Lambda):
        return node
    template = ast.parse("def anonymous(): pass").body[0]
    assert isinstance(template, ast.FunctionDef)
    template.args, template.body = node.args, [ast.copy_location(ast.Return(node.body), node)]
    return ast.copy_location(template, node)


def _holds(outer: CodeType, code: CodeType) -> bool:
    return any(
        inner.co_firstlineno == code.co_firstlineno and _behaviour(inner) == _behaviour(code)
        for inner in codes_in(outer)
    )


def _behaviour(code: CodeType) -> tuple[object, ...]:
    constants = [_behaviour(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return code.co_code, code.co_names, code.co_varnames, constants
