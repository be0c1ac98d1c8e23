"""The syntax tree of a function that is to be compiled."""

import ast
from types import FunctionType

from games.kit.errors import RulesError
from solver.loading.syntax import find_syntax


class UncompilableError(RulesError):
    """Rules that run only as plain Python."""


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
