"""Rewrites operators, subscripts and displays as calls to primitives."""

import ast
from typing import Any

from solver.rules.compile.allowed import OPERATORS
from solver.rules.compile.constants import frozen, is_scalar, is_wide
from solver.rules.compile.kinds import LEAST, MOST
from solver.rules.compile.rewrite import Rewriter
from solver.rules.compile.scope import UNKNOWN
from solver.rules.compile.templates import Block, UnsupportedError, expression

#: The low bits of their results depend only on the low bits of their operands.
_MODULAR = (ast.Add, ast.Sub, ast.Mult, ast.BitAnd, ast.BitOr, ast.BitXor)
_OPPOSITES: dict[type, type] = {ast.IsNot: ast.Is, ast.NotIn: ast.In}
_LONGEST_STEP = 1 << 32


class OperatorRewriter(Rewriter):
    # Arithmetic

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if self.is_kernel:
            return self.generic_visit(node)
        if type(node.op) not in OPERATORS:
            raise UnsupportedError("This operator has no meaning for ints.")
        left, right = self.scope.known(node.left), self.scope.known(node.right)
        match node.op, node.left:
            case ast.BitAnd(), _ if type(right) is int and (right >= 0 or is_wide(right)):
                return self._masked(node.left, right)
            case ast.BitAnd(), _ if type(left) is int and (left >= 0 or is_wide(left)):
                return self._masked(node.right, left)
            case ast.Mod(), ast.BinOp(_, ast.Add() | ast.Sub() | ast.Mult() | ast.LShift()):
                if type(right) is int and right > 0 and right.bit_count() == 1:
                    return self._masked(node.left, right - 1)
        operands = self.visit(node.left), self.visit(node.right)
        return self.primitive(OPERATORS[type(node.op)], node, *operands)

    def _masked(self, node: ast.expr, mask: int) -> ast.expr:
        if 0 <= mask < 1 << 64:
            low = self.primitive("and_", node, self._low_bits(node), self._word(mask, node))
            return self.primitive("unsigned", node, low) if mask > MOST else low
        number = self.primitive("unsigned", node, self.visit(node))
        return self.primitive("and_", node, number, self._word(mask, node))

    def _low_bits(self, node: ast.expr) -> ast.expr:
        """The low 64 bits of an expression, for which it may wrap."""
        if (value := self.scope.known(node)) is not UNKNOWN:
            return self._word(value, node) if type(value) is int else self.visit(node)
        match node:
            case ast.BinOp(left, op, right) if isinstance(op, _MODULAR):
                operands = [self._low_bits(left), self._low_bits(right)]
            case ast.BinOp(left, ast.LShift(), count):
                operands = [self._low_bits(left), self.visit(count)]
            case ast.UnaryOp(ast.Invert() | ast.USub(), operand):
                operands = [self._low_bits(operand)]
            case _:
                return self.visit(node)
        return self.primitive(f"masked_{OPERATORS[type(node.op)]}", node, *operands)

    def _word(self, number: int, like: ast.AST) -> ast.expr:
        return self.constant((number - LEAST) % (1 << 64) + LEAST, like)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return expression("not TEST", node, TEST=self.test(node.operand))
        return self.primitive(OPERATORS[type(node.op)], node, self.visit(node.operand))

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST | Block:
        if self.is_kernel:
            return self.generic_visit(node)
        match node.target:
            case ast.Name(name):
                template, holes = f"{name} = {{}}", {}
                before = expression(name, node)
            case ast.Subscript(owner, index) if self.scope.known(owner) is UNKNOWN:
                items, place = self.fresh("items"), self.fresh("place")
                template = f"{items} = OWNER\n{place} = INDEX\n{items}[{place}] = {{}}"
                before = expression(f"{items}[{place}]", node)
                holes = {"OWNER": owner, "INDEX": index}
            case _:
                raise UnsupportedError("Rules must not change the game, a global or a dict.")
        after: ast.expr = ast.copy_location(ast.BinOp(before, node.op, node.value), node)
        if isinstance(node.op, ast.Add | ast.Mult):  # which change a list, and make no new one
            text = f"__{OPERATORS[type(node.op)]}_in_place(A, B)"
            after = expression(text, node, A=before, B=node.value)
        return self.block(self.filled(template.format("AFTER"), node, AFTER=after, **holes))

    # Comparisons

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        first, *others = node.values
        rest = ast.copy_location(ast.BoolOp(node.op, others), node) if others[1:] else others[0]
        is_or = isinstance(node.op, ast.Or)
        if is_scalar(value := self.scope.known(first)):
            return self.visit(first if bool(value) == is_or else rest)
        template = "T if (T := A) else B" if is_or else "B if (T := A) else T"
        return self.restated(template, node, A=first, B=rest)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if self.is_kernel:
            return self.generic_visit(node)
        left, test, right = node.left, node.ops[0], node.comparators[0]
        if len(node.ops) > 1:
            middle = self.fresh("middle")
            kept = expression(f"({middle} := B)", node, B=right)
            first = ast.Compare(left, [test], [kept])
            rest = ast.Compare(expression(middle, node), node.ops[1:], node.comparators[1:])
            first, rest = ast.copy_location(first, node), ast.copy_location(rest, node)
            return self.restated("A and B", node, A=first, B=rest)
        if type(test) in _OPPOSITES:
            node.ops = [_OPPOSITES[type(test)]()]
            return self.restated("not A", node, A=node)
        if isinstance(test, ast.In):
            return self.membership(left, right)
        return self.primitive(OPERATORS[type(test)], node, self.visit(left), self.visit(right))

    def membership(self, item: ast.expr, among: ast.expr) -> ast.expr:
        keys = self.scope.known(among)
        if isinstance(keys, dict | set | frozenset | list | tuple) and _are_tuples(keys):
            return expression(f"PLACE < {len(keys)}", item, PLACE=self._place(keys, item))
        shown = among.elts if isinstance(among, ast.Tuple | ast.List | ast.Set) else []
        if shown and all(is_scalar(self.scope.known(each)) for each in shown):
            choices = {f"B{place}": each for place, each in enumerate(shown)}
            tests = " or ".join(f"T == {name}" for name in choices).replace("T", "(T := A)", 1)
            return self.restated(f"True if {tests} else False", item, A=item, **choices)
        return self.primitive("contains", item, self.visit(item), self.collection(among))

    # Tables, lists and sets

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if isinstance(table := self.scope.known(node.value), dict):
            return self.entry(table, node.slice)
        node.value = self.visit(node.value)
        if not isinstance(part := node.slice, ast.Slice):
            node.slice = self._index(part)
            return node
        step = self.scope.known(part.step) if part.step else 1
        if not isinstance(node.ctx, ast.Load):
            raise UnsupportedError("Change the items of a list one by one.")
        if type(step) is not int or not 0 < abs(step) < _LONGEST_STEP:
            raise UnsupportedError("The step of a slice must be a constant.")
        for name in "lower", "upper", "step":
            setattr(part, name, getattr(part, name) and self._index(getattr(part, name)))
        return node

    def visit_Slice(self, node: ast.Slice) -> ast.AST:
        raise UnsupportedError("Use a slice only to read from one list or row.")

    def _index(self, node: ast.expr) -> ast.expr:
        index = self.visit(node)
        if self.is_kernel or (isinstance(index, ast.Constant) and type(index.value) is int):
            return index
        return self.primitive("whole", node, index)

    def entry(
        self, table: dict[Any, Any], key: ast.expr, default: ast.expr | None = None
    ) -> ast.expr:
        frozen(table)  # refuses a dict with ways of its own
        place, found = self._place(table, key), self.fresh("place")
        values = [table[each] for each in sorted(table)]
        stand_in = next((value for value in values if value is not None), 0)
        present = [stand_in if value is None else value for value in values]
        entry = expression(f"VALUES[{found}]", key, VALUES=self.constant(present, key))
        if any(value is None for value in values):
            is_none = self.constant([value is None for value in values], key)
            entry = expression(f"None if NONE[{found}] else ENTRY", key, NONE=is_none, ENTRY=entry)
        if default is None:  # a missing key gives an IndexError
            return expression(f"({found} := PLACE, ENTRY)[1]", key, PLACE=place, ENTRY=entry)
        other = self.fresh("default")
        text = f"ENTRY if ({found} := PLACE, {other} := DEFAULT)[0] < {len(table)} else {other}"
        return expression(text, key, PLACE=place, DEFAULT=self.visit(default), ENTRY=entry)

    def _place(self, keys: Any, key: ast.expr) -> ast.expr:
        """Where the key lies among the sorted keys, or else their number."""
        rows = [each if isinstance(each, tuple) else (each,) for each in keys]
        if (
            len(set(map(len, rows))) != 1
            or len({isinstance(each, tuple) for each in keys}) != 1
            or not all(isinstance(n, int) for row in rows for n in row)
        ):
            raise UnsupportedError("A dict needs keys: all ints, or all tuples of as many ints.")
        table = self.constant([list(map(int, row)) for row in sorted(rows)], key)
        wanted = expression("KEY" if _are_tuples(keys) else "(KEY,)", key, KEY=self.visit(key))
        return self.primitive("place_of", key, table, wanted)

    def visit_List(self, node: ast.List) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.elts = [self.primitive("stored", node, item) for item in node.elts]
        return node

    def visit_Set(self, node: ast.Set) -> ast.AST:
        members = ast.copy_location(ast.List(node.elts, ast.Load()), node)
        # CPython makes a display of three constants or more by way of a frozenset.
        is_ordered = any(isinstance(part, ast.Name) for part in ast.walk(node))
        return self.restated(f"__ordered_if(__new_set(A), {is_ordered})", node, A=members)


def _are_tuples(keys: Any) -> bool:
    return len(keys) > 0 and all(isinstance(key, tuple) for key in keys)
