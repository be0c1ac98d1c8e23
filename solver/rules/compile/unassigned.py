"""Guards each read of a variable that may not have been assigned, where numba would read a zero."""

import ast
from typing import Any

from solver.rules.compile.simplify import stored, stored_in
from solver.rules.compile.templates import (
    Block,
    Comprehension,
    UnsupportedError,
    expression,
    own_nodes,
    statements,
)


def guarded(body: Block, parameters: list[str]) -> Block:
    """The body with a flag for each such variable, which its reads test."""
    variables = set(stored_in(*body))
    functions = {node.name for node in own_nodes(body) if isinstance(node, ast.FunctionDef)}
    flow = _Flow(variables)
    flow.block(body, frozenset({*parameters, *functions}))
    return _Guard(flow.doubtful).function(body) if flow.doubtful else body


Assigned = frozenset[str]


class _Flow:
    """Each method takes the variables that are surely assigned before, and returns those after."""

    def __init__(self, variables: set[str]) -> None:
        self._variables = frozenset(variables)
        self.doubtful: set[ast.Name] = set()

    def block(self, body: Block, sure: Assigned) -> Assigned:
        for statement in body:
            sure = self.after(statement, sure)
        return sure

    def after(self, node: Any, sure: Assigned) -> Assigned:
        match node:
            case ast.Name(name, ast.Store()):
                return sure | {name}
            case ast.Name(name) if name in self._variables and name not in sure:
                self.doubtful.add(node)
            case ast.AugAssign(ast.Name(name) as target, _, value):
                if name not in sure:
                    self.doubtful.add(target)
                return self.after(value, sure) | {name}
            case ast.Assign(targets, value):
                return self.block([value, *targets], sure)  # type: ignore[list-item]
            case ast.NamedExpr(target, value):
                return self.after(target, self.after(value, sure))
            case ast.If(test, body, other):
                sure, if_true = self.test(test, sure)
                return self.block(body, if_true) & self.block(other, sure)
            case ast.IfExp(test, body, other):
                sure, if_true = self.test(test, sure)
                return self.after(body, if_true) & self.after(other, sure)
            case ast.While(test, body, other):
                sure, if_true = self.test(test, sure)
                self.block(body, if_true), self.block(other, sure)
            case ast.For(target, items, body, other):
                sure = self.after(items, sure)
                self.block(body, self.after(target, sure)), self.block(other, sure)
            case ast.BoolOp(_, [first, *rest]) | ast.Compare(first, [_, _, *_], rest):
                sure = self.after(first, sure)
                self.block(rest, sure)  # type: ignore[arg-type]
            case ast.FunctionDef(_, arguments, body):
                self.block(body, sure | set(stored_in(arguments)))
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                self.comprehension(node, sure)
            case ast.Return() | ast.Raise() | ast.Break() | ast.Continue():
                self.block(list(ast.iter_child_nodes(node)), sure)  # type: ignore[arg-type]
                return self._variables | sure  # nothing follows
            case ast.Assert(test):
                return self.after(test, sure)
            case ast.AnnAssign():
                pass  # only a bare annotation is left
            case _:
                return self.block(list(ast.iter_child_nodes(node)), sure)  # type: ignore[arg-type]
        return sure

    def test(self, node: ast.expr, sure: Assigned) -> tuple[Assigned, Assigned]:
        """What is assigned after a test, and after it has come out true."""
        always = self.after(node, sure)
        if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
            return always, self.block(node.values, sure)  # type: ignore[arg-type]
        return always, always

    def comprehension(self, node: Comprehension, sure: Assigned) -> None:
        for clause in node.generators:
            sure = self.after(clause.target, self.after(clause.iter, sure))
            for test in clause.ifs:
                sure = self.test(test, sure)[1]
        self.after(node.elt, sure)
        own = set(stored_in(node))
        if any(part in self.doubtful and part.id in own for part in ast.walk(node)):
            raise UnsupportedError("A variable may be read here before it is set.", node)


class _Guard(ast.NodeTransformer):
    def __init__(self, doubtful: set[ast.Name]) -> None:
        self._doubtful = doubtful
        self._flags = {read.id: f"{read.id}_is_set" for read in doubtful}

    def function(self, body: Block) -> Block:
        own = sorted(self._flags.keys() & set(map(stored, own_nodes(body))))
        lowered = statements("\n".join(f"{self._flags[name]} = False" for name in own), body[0])
        module = ast.Module(body, [])
        self.generic_visit(module)
        return lowered + module.body

    def _raised(self, like: ast.AST, *targets: ast.expr) -> Block:
        names = sorted(self._flags.keys() & set(stored_in(*targets)))
        return statements("\n".join(f"{self._flags[name]} = True" for name in names), like)

    def _read(self, name: ast.Name) -> ast.expr:
        return expression(f"__assigned({self._flags[name.id]}, {name.id})", name)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._read(node) if node in self._doubtful and not stored(node) else node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.body = self.function(node.body)
        return node

    def visit_Assign(self, node: ast.Assign) -> Block:
        raised = self._raised(node, *node.targets)
        self.generic_visit(node)
        return [node, *raised]

    def visit_AugAssign(self, node: ast.AugAssign) -> Block:
        self.generic_visit(node)
        if isinstance(node.target, ast.Name) and node.target in self._doubtful:
            return [*statements("READ", node, READ=self._read(node.target)), node]
        return [node]

    def visit_For(self, node: ast.For) -> ast.AST:
        raised = self._raised(node, node.target)
        self.generic_visit(node)
        node.body[:0] = raised
        return node

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.AST:
        self.generic_visit(node)
        flag = self._flags.get(node.target.id)
        return expression(f"(SET, {flag} := True)[0]", node, SET=node) if flag else node
