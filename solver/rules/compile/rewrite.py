"""Rewrites the body of one rule function: its constants and its statements.

`operators`, `producers`, `inner`, `reductions` and `calls` extend it in turn. Most rewriting
fills a template with the user's code, and then rewrites that.
"""

import ast
import dataclasses
import re
from typing import TYPE_CHECKING, Any

from games.kit.game import Points, Step, Value
from games.kit.traits import run_time_sizes
from solver.rules.compile import allowed
from solver.rules.compile.constants import (
    UNINDEXED,
    frozen,
    is_data,
    is_scalar,
    is_wide,
    numpy_type,
)
from solver.rules.compile.program import FLAG, SIZES, uncompilable
from solver.rules.compile.scope import UNKNOWN, Scope
from solver.rules.compile.templates import Block, UnsupportedError, call, expression, statements

if TYPE_CHECKING:
    from solver.rules.compile.translate import Builder


class Rewriter(ast.NodeTransformer):
    def __init__(self, builder: "Builder", scope: Scope) -> None:
        self.builder, self.scope = builder, scope
        self.is_kernel = scope.function.__module__ in builder.kernel_modules
        #: Whether a generator that is kept reads this function's variables.
        self.has_late_reads = False

    def fresh(self, name: str) -> str:
        self.scope.add_variable(name := self.builder.fresh(name))
        return name

    def block(self, body: Block) -> Block:
        module = ast.Module(body, [])
        self.generic_visit(module)
        return module.body

    def filled(self, template: str, like: ast.AST, **holes: Any) -> Block:
        """A template's code, with new variables for `T`, `U` and `V`."""
        spare = {name: self.fresh("spare") for name in "TUV" if name in template}
        text = re.sub(r"\b[TUV]\b", lambda name: spare[name[0]], template)
        return statements(text, like, **holes)

    def restated(self, template: str, like: ast.AST, **holes: ast.AST) -> ast.expr:
        """The rewritten form of an expression's template."""
        (statement,) = self.filled(template, like, **holes)
        assert isinstance(statement, ast.Expr)
        return self.visit(statement.value)

    def primitive(self, name: str, like: ast.AST, *operands: ast.expr) -> ast.expr:
        """A call with operands that are rewritten already."""
        return call(f"__{name}", like, FLAG, *operands)

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.stmt | ast.expr):
            return self.generic_visit(node)
        lines = self.builder.lines
        lines.append(node.lineno)
        try:
            if not isinstance(node, allowed.SYNTAX):
                raise UnsupportedError(allowed.ADVICE.get(type(node), "Write it in another way."))
            return self._frozen_in(node) or super().visit(node)
        except UnsupportedError as error:
            inward = [*lines, getattr(error.node, "lineno", node.lineno)]
            places = [self.builder.origins[line] for line in reversed(inward)]
            raise uncompilable(places, str(error)) from None
        finally:
            lines.pop()

    # Constants

    def _frozen_in(self, node: ast.AST) -> ast.expr | None:
        if not isinstance(node, ast.expr):
            return None
        if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            if isinstance(node, ast.Attribute) or (
                isinstance(node, ast.Subscript) and self.scope.known(node.value) is not UNKNOWN
            ):
                raise UnsupportedError("Rules must not change the game, a global or a dict.")
            return None
        if self.scope.is_run_time(node):
            assert isinstance(node, ast.Attribute)
            place = list(run_time_sizes(self.builder.game)).index(node.attr)
            return expression(f"{SIZES}[{place}]", node)
        value = self.scope.known(node)
        if isinstance(value, dict):
            raise UnsupportedError("Choose between dicts in __init__, or merge them into one.")
        if isinstance(value, UNINDEXED):
            raise UnsupportedError(
                "A set that is a table, or a row of one, can only be looped over, searched or "
                "measured."
            )
        return None if value is UNKNOWN else self.constant(value, node)

    def constant(self, value: Any, like: ast.AST) -> ast.expr:
        if type(value) in (Step, Points):
            members = (self.constant(each, like) for each in dataclasses.astuple(value))
            return self.record(type(value), like, *members)
        if is_wide(value):
            return self.primitive("too_wide", like)
        if is_scalar(value) and not isinstance(value, Value):
            held: ast.expr = ast.copy_location(ast.Constant(frozen(value)), like)
        else:
            if not is_data(value):
                frozen(value)  # refuses it, with a hint
            held = expression(self.builder.constant(value), like)
        name = numpy_type(value)
        return self.primitive(f"from_{name}", like, held) if name else held

    def record(self, kind: type, like: ast.AST, *members: ast.expr) -> ast.expr:
        """A `Step` or `Points`, from its rewritten members."""
        self.builder.makes_steps |= kind is Step
        return self.primitive(f"new_{kind.__name__.lower()}", like, *members)

    def collection(self, node: ast.expr) -> ast.expr:
        """For a place where a set will do, and a dict stands for its keys."""
        value = self.scope.known(node)
        return self.constant(value, node) if isinstance(value, UNINDEXED) else self.visit(node)

    # Truth

    def test(self, node: ast.expr) -> ast.expr:
        """An expression of which only the truth is wanted, so its parts may be of any kinds."""
        if is_scalar(value := self.scope.known(node)):
            return expression(str(bool(value)), node)
        if isinstance(node, ast.BoolOp):
            parts = []
            for part in node.values:
                parts.append(self.test(part))
                if getattr(parts[-1], "value", None) is isinstance(node.op, ast.Or):
                    break  # the rest is never reached, and need not compile
            node.values = parts
            return node if len(parts) > 1 else parts[0]
        test = self.visit(node)
        return test if self.is_kernel else self.primitive("truth", node, test)

    def visit_If(self, node: ast.If) -> ast.AST | Block:
        node.test = self.test(node.test)
        if isinstance(node.test, ast.Constant):  # the branch that these options never take
            return self.block(node.body if node.test.value else node.orelse) or self._nothing(node)
        node.body, node.orelse = self.block(node.body), self.block(node.orelse)
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        node.test = self.test(node.test)
        if isinstance(node.test, ast.Constant):
            return self.visit(node.body if node.test.value else node.orelse)
        node.body, node.orelse = self.visit(node.body), self.visit(node.orelse)
        return node

    def visit_While(self, node: ast.While) -> ast.AST:
        node.test = self.test(node.test)
        node.body = statements(f"__stop_if_wrapped({FLAG})", node) + self.block(node.body)
        node.orelse = self.block(node.orelse)
        return node

    # Statements

    def _nothing(self, node: ast.AST) -> Block:
        return statements("pass", node)

    visit_AnnAssign = _nothing  # one with a value has become a plain assignment

    def visit_Expr(self, node: ast.Expr) -> ast.AST | Block:
        match node.value:
            case ast.Constant():
                return self._nothing(node)
            case ast.Yield(ast.expr() as item):
                item = self.visit(item)  # which must not outlive those variables, once merged
                text = f"__unchanging({FLAG}, ITEM)" if self.has_late_reads else "ITEM"
                return statements(f"yield {text}", node, ITEM=item)
        return self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST | Block:
        match node.targets, self.scope.known(node.value):
            case [ast.Name(name)], value if value is not UNKNOWN:
                is_held = is_data(value) and not isinstance(value, UNINDEXED) and not is_wide(value)
                if self.scope.bind_object(name, value) and not is_held:
                    return self._nothing(node)
        return self.generic_visit(node)

    def visit_Delete(self, node: ast.Delete) -> ast.AST:
        if not all(isinstance(target, ast.Subscript) for target in node.targets):
            raise UnsupportedError("Only an item of a list can be deleted.")
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> Block:
        return statements("raise ValueError", node)  # the plain rules then give the message

    def visit_Assert(self, node: ast.Assert) -> Block:
        return statements("if not TEST: raise ValueError", node, TEST=self.test(node.test))
