"""Helpers for reading and building syntax trees."""

import ast
from collections.abc import Callable, Iterator
from typing import Any

Block = list[ast.stmt]
Namer = Callable[[str], str]  # makes a variable's name that nothing else has
Comprehension = ast.GeneratorExp | ast.ListComp | ast.SetComp
_SCOPES = (ast.FunctionDef, ast.Lambda)
LOOPS = (ast.For, ast.While)


class UnsupportedError(Exception):
    """Something in the rules has no compiled form. The message is a hint for their author."""

    def __init__(self, hint: str, node: ast.AST | None = None) -> None:
        super().__init__(hint)
        self.node = node


def statements(text: str, like: ast.AST, **holes: ast.AST | Block) -> Block:
    """Code from a template, placed on `like`'s line. A name in `holes` stands for that tree."""

    class Fill(ast.NodeTransformer):
        def visit_Expr(self, node: ast.Expr) -> ast.AST | Block:
            hole = holes.get(getattr(node.value, "id", ""))
            return hole if isinstance(hole, list) else self.generic_visit(node)

        def visit_Name(self, node: ast.Name) -> ast.AST | Block:
            return holes.get(node.id, node)

    module = ast.parse(text)
    for node in ast.walk(module):
        ast.copy_location(node, like)
    return Fill().visit(module).body


def expression(text: str, like: ast.AST, **holes: ast.AST) -> ast.expr:
    (statement,) = statements(text, like, **holes)
    assert isinstance(statement, ast.Expr)
    return statement.value


def call(function: str, like: ast.AST, *arguments: ast.expr | str) -> ast.expr:
    """An argument that is a str is a variable's name."""
    given = [expression(each, like) if isinstance(each, str) else each for each in arguments]
    return ast.copy_location(ast.Call(expression(function, like), given, []), like)


def own_nodes(nodes: Block, skipping: Any = _SCOPES) -> Iterator[ast.AST]:
    """Every node in a block, but not those inside nested functions."""
    waiting: list[ast.AST] = list(nodes)
    while waiting:
        node = waiting.pop()
        yield node
        if not isinstance(node, skipping):
            waiting += ast.iter_child_nodes(node)


def replace(block: Block, rewrite: Callable[[ast.stmt], Block | None], *, loops: bool) -> Block:
    """The block with statements rewritten, at any depth, inside its loops too if asked."""
    result: Block = []
    for statement in block:
        if (replacement := rewrite(statement)) is not None:
            result += replacement or statements("pass", statement)
            continue
        if not isinstance(statement, _SCOPES):
            inner = ["body"] if loops or not isinstance(statement, LOOPS) else []
            for part in [statement, *getattr(statement, "cases", ())]:
                for name in *inner, "orelse":
                    if hasattr(part, name):
                        setattr(part, name, replace(getattr(part, name), rewrite, loops=loops))
        result.append(statement)
    return result


def is_generator(body: Block) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(body))


def passive(block: Block, is_passive: bool = True) -> Block:
    """Marks the loops of a template. The mark is on the node, so that copies keep it."""
    for node in block:
        vars(node)["is_passive"] = is_passive
    return block
