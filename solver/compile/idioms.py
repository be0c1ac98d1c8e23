"""Everyday Python that numba lacks, or would give another meaning, rewritten so that it works."""

import ast
from typing import Any

from games.kit.game import Value
from solver.compile.constants import UnsupportedError
from solver.compile.loops import Block, expression, statements
from solver.compile.meaning import ChangedMeaningError
from solver.compile.rewrite import Rewriter

# Each is a result to start from, and the body of a loop over the items.
_REDUCTIONS = {
    id(any): ("False", "if {item}: return True"),
    id(all): ("True", "if not {item}: return False"),
    id(sum): ("0", "{found} += {item}"),
}
#: Numba's own operators are right only if the second operand is from 0 to 63.
_GUARDED: dict[type, str] = {ast.LShift: "shift_left", ast.RShift: "shift_right", ast.Pow: "power"}


class IdiomRewriter(Rewriter):
    # Ints

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if type(node.op) in _GUARDED:
            if any(isinstance(part, ast.Call) for part in ast.walk(node.target)):
                raise UnsupportedError("Put this index in a variable first.")  # it is used twice
            before = expression(ast.unparse(node.target), node)
            after = ast.copy_location(ast.BinOp(before, node.op, node.value), node)
            return self.visit(statements("NAME = VALUE", node, NAME=node.target, VALUE=after)[0])
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        # Numba cannot type `row + (1,)`, so the check on types would never get to explain it.
        if any(map(self.scope.is_row, (node.left, node.right))):
            raise UnsupportedError(ChangedMeaningError.hint)
        if isinstance(node.op, ast.BitAnd):
            node.left, node.right = self._low_bits(node.left), self._low_bits(node.right)
        self.generic_visit(node)
        count = node.right.value if isinstance(node.right, ast.Constant) else None
        if type(node.op) in _GUARDED and not (isinstance(count, int) and 0 <= count < 64):
            return expression(f"{_GUARDED[type(node.op)]}(A, B)", node, A=node.left, B=node.right)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            node.operand = self._truth(node.operand)
        self.generic_visit(node)
        if isinstance(node.op, ast.Invert):  # numba takes ~True for False, and Python for -2
            node.operand = expression("NUMBER + 0", node, NUMBER=node.operand)
        return node

    def _low_bits(self, node: ast.expr) -> ast.expr:
        """A mask such as 2**64 - 1, as the signed int with the same 64 bits."""
        mask = self.scope.known(node)
        if type(mask) is not int:
            return node
        return ast.copy_location(ast.Constant((mask + 2**63) % 2**64 - 2**63), node)

    # Tables

    def visit_If(self, node: ast.If | ast.IfExp | ast.While) -> ast.AST:
        node.test = self._truth(node.test)
        return self.generic_visit(node)

    visit_IfExp = visit_While = visit_If

    def _truth(self, test: ast.expr) -> ast.expr:
        """A row is true if it has items. An array's truth is that of its one item."""
        if isinstance(test, ast.BoolOp):
            test.values = list(map(self._truth, test.values))
        return expression("len(ROW) > 0", test, ROW=test) if self.scope.is_row(test) else test

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        table = self.scope.known(node.value)
        if isinstance(table, dict):
            return self._entry(table, node.slice)
        return self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        match node:
            case ast.Compare(key, [ast.In() | ast.NotIn() as test], [container]):
                keys = self.scope.known(container)
                if isinstance(keys, dict | set | frozenset | list | tuple) and _are_tuples(keys):
                    comparison = ">= 0" if isinstance(test, ast.In) else "< 0"
                    return expression(f"PLACE {comparison}", node, PLACE=self._place(keys, key))
            case ast.Compare(left, [test], [right]) if self._compares_results(left, test, right):
                text = "same(A, B)" if isinstance(test, ast.Is | ast.Eq) else "not same(A, B)"
                return expression(text, node, A=self.visit(left), B=self.visit(right))
        return self.generic_visit(node)

    def _compares_results(self, left: ast.expr, test: ast.cmpop, right: ast.expr) -> bool:
        values = self.scope.known(left), self.scope.known(right)
        if isinstance(test, ast.Is | ast.IsNot):
            return all(value is not None for value in values)
        return isinstance(test, ast.Eq | ast.NotEq) and any(isinstance(v, Value) for v in values)

    def _entry(
        self, table: dict[Any, Any], key: ast.expr, default: ast.expr | None = None
    ) -> ast.expr:
        place = self._place(table, key)
        values = self.builder.constant([table[each] for each in sorted(table)])
        if default is None:
            return expression(f"{values}[found(PLACE)]", key, PLACE=place)
        text = f"entry_or({values}, PLACE, DEFAULT)"
        return expression(text, key, PLACE=place, DEFAULT=self.visit(default))

    def _place(self, keys: Any, key: ast.expr) -> ast.expr:
        """Where the key lies among the sorted keys, or -1."""
        rows = [each if isinstance(each, tuple) else (each,) for each in keys]
        if len(set(map(len, rows))) != 1 or not all(isinstance(n, int) for r in rows for n in r):
            raise UnsupportedError("A dict needs keys: all ints, or all tuples of as many ints.")
        text = "place_of({}, KEY)" if _are_tuples(keys) else "place_of({}, (KEY,))"
        return expression(
            text.format(self.builder.constant(sorted(rows))), key, KEY=self.visit(key)
        )

    # Calls

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Attribute(number, "bit_count" | "bit_length" as name), []):
                return expression(f"{name}(NUMBER)", node, NUMBER=self.visit(number))
            case ast.Call(
                ast.Attribute(ast.Call(ast.Name("bin"), [number]), "count"), [ast.Constant("1")]
            ):
                return expression("bit_count(NUMBER)", node, NUMBER=self.visit(number))
            case ast.Call(ast.Attribute(owner, "get"), [key, *default], []):
                if isinstance(table := self.scope.known(owner), dict):
                    return self._entry(table, key, [*default, expression("None", node)][0])
            case ast.Call(ast.Attribute(owner, "index"), [item], []):
                if isinstance(items := self.scope.known(owner), list | tuple):
                    return self._entry(_first_places(items), item)
            case ast.Call(callee, [ast.GeneratorExp() as each, *default], []) if (
                self.scope.known(callee) is next
            ):
                last = "return DEFAULT" if default else "raise ValueError"
                return self._loop_over(each, "0", "return {item}", last, *default[:1])
            case ast.Call(callee, [each], []) if id(self.scope.known(callee)) in _REDUCTIONS:
                return self._loop_over(each, *_REDUCTIONS[id(self.scope.known(callee))])
        return super().visit_Call(node)

    def _loop_over(
        self,
        items: ast.expr,
        first: str,
        step: str,
        last: str = "return {found}",
        default: ast.expr | None = None,
    ) -> ast.expr:
        """A call to a new function with a loop in it, which is what an expression cannot hold."""
        parts = {"ITEMS": items} | ({"DEFAULT": default} if default else {})
        names = [n for part in parts.values() for n in ast.walk(part) if isinstance(n, ast.Name)]
        inner = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        if any(map(self.scope.is_reassigned, inner & _set_by_walrus(items))):
            raise UnsupportedError("A variable that := sets here is set elsewhere too. Use a loop.")
        used = sorted({name.id for name in names if self.scope.is_variable(name.id)} - inner)
        found, item, name = self.fresh("found"), self.fresh("item"), self.builder.fresh("loop")
        text = f"{found} = {first}\nfor {item} in ITEMS:\n  {step}\n{last}"
        body: Block = statements(text.format(found=found, item=item), items, **parts)
        self.builder.define(name, used, self.block(body))
        return self._call(name, [expression(variable, items) for variable in used], items)


def _set_by_walrus(node: ast.expr) -> set[str]:
    return {part.target.id for part in ast.walk(node) if isinstance(part, ast.NamedExpr)}


def _are_tuples(keys: Any) -> bool:
    return len(keys) > 0 and all(isinstance(key, tuple) for key in keys)


def _first_places(items: list[Any] | tuple[Any, ...]) -> dict[Any, int]:
    if not all(isinstance(item, int | tuple) for item in items):
        raise UnsupportedError("index() needs a table of ints, or of tuples of ints.")
    return {item: place for place, item in reversed(list(enumerate(items)))}
