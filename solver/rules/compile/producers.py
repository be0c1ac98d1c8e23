"""Rewrites loops, and merges into each the generator or the helper that it loops over."""

import ast
import inspect
import itertools
from types import FunctionType
from typing import Any, NamedTuple

from games.kit.game import Game
from solver.rules.compile import allowed, loops, templates
from solver.rules.compile.constants import UNINDEXED, is_data, is_wide
from solver.rules.compile.operators import OperatorRewriter
from solver.rules.compile.scope import UNKNOWN, rule_function
from solver.rules.compile.simplify import stored_in
from solver.rules.compile.source import syntax_of
from solver.rules.compile.templates import Block, UnsupportedError, expression, statements

_MOST_NESTED = 20


class RuleCall(NamedTuple):
    function: Any
    objects: dict[str, Any]  # the arguments that are frozen into it
    given: list[ast.expr]  # the others, rewritten


def is_inert(node: ast.expr) -> bool:
    """Whether it neither changes anything nor reads a list, so that it may be worked out early."""
    reading = ast.Subscript, ast.Compare, ast.IfExp, ast.BoolOp, ast.Not, ast.comprehension
    return not any(isinstance(part, (ast.Call, ast.NamedExpr, *reading)) for part in ast.walk(node))


class LoopRewriter(OperatorRewriter):
    def is_iterator(self, node: ast.expr) -> bool:
        """An iterator has no value in compiled code, but can be merged into a loop."""
        if not isinstance(node, ast.Call):
            return isinstance(node, ast.GeneratorExp)
        callee = self.scope.known(node.func)
        return allowed.listed(allowed.ITERATORS, callee) or inspect.isgeneratorfunction(callee)

    def visit_For(self, node: ast.For) -> ast.AST | Block:
        is_ours = self.is_kernel or self.scope.function is Game.canonical
        generator = self._generator(node.iter, is_ours or loops.is_passive(node))
        if generator is None:
            node.iter = self._items(node.iter)
        node.target = self.visit(node.target)
        node.body, node.orelse = self.block(node.body), self.block(node.orelse)
        if generator is None:
            return node
        return loops.inline(node, generator, self.fresh, is_ours=is_ours)

    def _items(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Call) and self.scope.known(node.func) is zip and node.args:
            if any(k.arg != "strict" or self.scope.known(k.value) for k in node.keywords):
                raise UnsupportedError("Use zip() without strict=True.")
            rows = list(map(self._items, node.args))
            return templates.call(self.builder.constant(zip), node, *rows)
        items = self.collection(node)
        if isinstance(node, ast.List) and isinstance(items, ast.List):  # nothing can change it
            items = ast.copy_location(ast.Tuple(items.elts, ast.Load()), node)
        return items if self.is_kernel else self.primitive("items", node, items)

    def _generator(self, items: ast.expr, is_passive: bool) -> Block | None:
        """The rewritten code that yields the items, if it is to be merged into their loop."""
        if isinstance(items, ast.GeneratorExp) or (isinstance(items, ast.ListComp) and is_passive):
            return self.block(loops.unrolled(items))
        if not isinstance(items, ast.Call):
            return None
        if block := self._iterator(items):
            return self.block(block)
        target = rule_function(self.scope.known(items.func))
        merging = self.builder.merging
        if target is None:
            return None
        if len(merging) == _MOST_NESTED:
            raise UnsupportedError("A generator must not call itself. Use a loop.")
        if target[0] in merging and not inspect.isgeneratorfunction(target[0]):
            return None  # it may call itself
        call = self.rule_call(items)
        assert call
        callee = self.builder.open(call.function, call.objects)
        block = []
        for parameter, argument in zip(callee.scope.parameters, call.given, strict=True):
            block += statements(f"{parameter} = GIVEN", items, GIVEN=argument)
        merging.append(call.function)
        block += callee.block(loops.as_generator(callee.scope.body, callee.fresh, is_passive))
        merging.pop()
        return block

    def _iterator(self, call: ast.Call) -> Block | None:
        callee = self.scope.known(call.func)
        named = {keyword.arg: keyword.value for keyword in call.keywords}
        match [*call.args, *named.values()]:
            case [items, *start] if callee is enumerate and set(named) <= {"start"}:
                if len(start) <= 1 and all(map(is_inert, start)):
                    first = start[0] if start else expression("0", call)
                    text = "T = __whole(FIRST)\nfor V in ITEMS:\n  yield T, V\n  T += 1"
                    return self.filled(text, call, FIRST=first, ITEMS=items)
            case [items] if callee is reversed and not named:
                is_range = isinstance(items, ast.Call) and self.scope.known(items.func) is range
                text = f"for V in __backwards({'[U for U in A]' if is_range else 'A'}): yield V"
                return self.filled(text, call, A=items)
            case [_, *_] if callee is itertools.product and set(named) <= {"repeat"}:
                repeat = self.scope.known(named["repeat"]) if named else 1
                if type(repeat) is int and 0 < repeat * len(call.args) < _MOST_NESTED // 2:
                    return self._product(call, repeat)
        return None

    def _product(self, call: ast.Call, repeat: int) -> Block:
        block, pools = [], [self.fresh("pool") for _ in call.args]
        for pool, items in zip(pools, call.args, strict=True):
            block += self.filled(f"{pool} = [V for V in ITEMS]", call, ITEMS=items)
        names = [self.fresh("item") for _ in pools * repeat]
        body = statements(f"yield {', '.join(names)},", call)
        for name, pool in reversed(list(zip(names, pools * repeat, strict=True))):
            body = statements(f"for {name} in {pool}: BODY", call, BODY=body)
        return block + body

    def rule_call(self, call: ast.Call) -> RuleCall | None:
        target = rule_function(self.scope.known(call.func))
        if target is None:
            return None
        function, bound = target
        name = getattr(function, "__wrapped__", function).__name__
        wanted = inspect.signature(function, follow_wrapped=False)
        if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in wanted.parameters.values()):
            raise UnsupportedError(
                f"{name}(), or a decorator on it, must name its arguments one by one, without *.",
                self.builder.header_of(function),
            )
        written = [*call.args, *(keyword.value for keyword in call.keywords)]
        named = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
        if len(named) < len(call.keywords) or ast.Starred in map(type, call.args):
            raise UnsupportedError(allowed.ADVICE[ast.Starred])
        try:
            matched = wanted.bind(*bound, *call.args, **named)
        except TypeError as error:
            raise UnsupportedError(f"{name}(): {error}.") from None
        in_order = [each for each in matched.arguments.values() if isinstance(each, ast.expr)]
        if in_order != written and any(map(self._may_change_things, written)):
            raise UnsupportedError(f"Give {name}() its arguments in the order that it lists them.")
        matched.apply_defaults()
        objects, given = {}, []
        for parameter, argument in matched.arguments.items():
            value = self.scope.known(argument) if isinstance(argument, ast.expr) else argument
            if value is UNKNOWN:
                given.append(self.visit(argument))
            elif _is_passed(value, function, parameter):
                given.append(self.constant(value, call))
            else:
                objects[parameter] = value
        return RuleCall(function, objects, given)

    def _may_change_things(self, node: ast.expr) -> bool:
        harmless = [*allowed.FUNCTIONS, *allowed.REDUCTIONS]
        callees = (
            self.scope.known(part.func) for part in ast.walk(node) if isinstance(part, ast.Call)
        )
        assigns = any(isinstance(part, ast.NamedExpr) for part in ast.walk(node))
        return assigns or not all(allowed.listed(harmless, callee) for callee in callees)


def _is_passed(value: Any, function: FunctionType, parameter: str) -> bool:
    """Other constants get a copy of the function to themselves."""
    if value is None or isinstance(value, str) or is_wide(value):
        return parameter in stored_in(*syntax_of(function).body)
    return is_data(value) and not isinstance(value, UNINDEXED) and not hasattr(value, "_fields")
