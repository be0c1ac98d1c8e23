"""The syntax tree of a function that is to be compiled."""

import ast
from types import FunctionType

from solver.loading.syntax import find_syntax
from solver.rules.plain import UncompilableError


def syntax_of(function: FunctionType) -> ast.FunctionDef:
    """A tree that the caller may change."""
    tree = find_syntax(function)
    if tree is None:
        raise UncompilableError(
            f"The source of {function.__qualname__} ({function.__code__.co_filename}) is missing "
            "or has changed since it was loaded, so it cannot be compiled. Put the game in a "
            "file, or reload it."
        )
    return tree
