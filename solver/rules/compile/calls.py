"""Rewrites calls: to other rules, to inner functions, and to what `allowed.py` lists."""

import ast
import dataclasses
import inspect
from typing import Any

import numpy as np

from games.kit.game import Points, Step
from solver.rules.compile import allowed
from solver.rules.compile.primitive import PREFIX, PRIMITIVES
from solver.rules.compile.reductions import ReductionRewriter
from solver.rules.compile.scope import UNKNOWN, rule_function
from solver.rules.compile.templates import UnsupportedError, expression

_CHANGING = {"add", "discard", "remove", "sort", "extend", *allowed.LIST_METHODS} - {"copy"}


class CallRewriter(ReductionRewriter):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id in self._inner_functions:
            return self._inner_call(node, node.func.id)
        if self.is_iterator(node):
            return self._kept(node)
        if call := self.rule_call(node):
            return self._call(self.builder.function(call.function, call.objects), node, *call.given)
        callee = self.scope.known(node.func)
        if callee is Step or callee is Points:
            return self._step_or_points(node, callee)
        if allowed.listed(PRIMITIVES.values(), callee):
            name, like = callee.__name__.removeprefix(PREFIX), self._blamed_for(node)
            return self.primitive(name, like, *map(self.visit, node.args))
        if (self.is_kernel and callee in (len, range)) or _is_named_tuple(callee):
            node.args = list(map(self.visit, node.args))
            node.keywords = list(map(self.visit, node.keywords))
            node.func = expression(self.builder.constant(callee), node)
            return node
        if rewritten := self._function(node, callee) or self._method(node):
            return rewritten
        name = getattr(node.func, "attr", None) or getattr(callee, "__name__", None)
        raise UnsupportedError(
            f"Compiled rules cannot make this call to {name}()."
            if name
            else "Compiled rules can call a function only by its own name."
        )

    def _step_or_points(self, node: ast.Call, kind: type) -> ast.expr:
        try:
            bound = inspect.signature(kind).bind(
                *node.args, **{keyword.arg or "**": keyword.value for keyword in node.keywords}
            )
        except TypeError as error:
            raise UnsupportedError(f"{kind.__name__}(): {error}.") from None
        names = {id(argument): name for name, argument in bound.arguments.items()}
        given = {}  # in the order written, which is the order in which Python works them out
        for argument in *node.args, *(keyword.value for keyword in node.keywords):
            name = names[id(argument)]
            given[name] = self.test(argument) if name == "again" else self.visit(argument)
        held = {name: self.fresh(name) for name in given}
        steps = "".join(f"{held[name]} := {name.upper()}, " for name in given)
        members = (expression(held.get(each.name, "0"), node) for each in dataclasses.fields(kind))
        holes = {name.upper(): value for name, value in given.items()}
        made = self.record(kind, node, *members)
        return expression(f"({steps}MADE)[{len(given)}]", node, MADE=made, **holes)

    def _blamed_for(self, call: ast.Call) -> ast.AST:
        """Where a kernel cannot take a rule's result, the rule is at fault."""
        match call.args:
            case [ast.Call(callee), *_] if self.is_kernel:
                if rule := rule_function(self.scope.known(callee)):
                    return self.builder.header_of(rule[0])
        return call

    def _function(self, node: ast.Call, callee: Any) -> ast.expr | None:
        given, named = node.args, {keyword.arg or "": keyword.value for keyword in node.keywords}
        if allowed.listed(allowed.FUNCTIONS, callee) and not named:
            if len(given) > 2 and callee in (min, max):
                first = ast.copy_location(ast.Call(node.func, given[:-1], []), node)
                given = [first, given[-1]]
            if template := allowed.FUNCTIONS[callee].get(len(given)):
                return self.restated(template, node, **dict(zip("ABC", given, strict=False)))
        if allowed.listed(allowed.NEW_ARRAYS, callee):
            match [*given, *named.values()]:
                case [shape, kind] if named.keys() <= {"dtype"}:
                    if allowed.listed((int, np.int64), self.scope.known(kind)):
                        return self.restated("__from_int64(__zeros(__whole(A)))", node, A=shape)
        if callee is set and len(given) == 1 and not named:
            return self._set_of(given[0])
        if not allowed.listed(allowed.REDUCTIONS, callee) or not given:
            return None
        reduction = allowed.REDUCTIONS[callee]
        if callee in (next, sum) and len(given) == 2:
            named = named | dict(zip(reduction.options, given[1:], strict=True))
        elif len(given) > 1:
            return None
        if not named.keys() <= reduction.options.keys():
            return None
        items = given[0]
        is_rule = isinstance(items, ast.Call) and rule_function(self.scope.known(items.func))
        if callee is next and not is_rule and not self.is_iterator(items):
            return None
        is_variable = isinstance(items, ast.Name) and self.scope.known(items) is UNKNOWN
        if reduction.ignores_order and is_variable:
            items = expression("__in_any_order(A)", items, A=items)
        return self._reduce(reduction, items, named)

    def _method(self, node: ast.Call) -> ast.expr | None:
        if not isinstance(node.func, ast.Attribute):
            return None
        owner, name, given = node.func.value, node.func.attr, node.args
        if [name, *given, *(keyword.arg for keyword in node.keywords)] == ["sort", "reverse"]:
            return self.restated("__sort(A, B)", node, A=owner, B=node.keywords[0].value)
        if node.keywords:
            return None
        table = self.scope.known(owner)
        match owner, name, given:
            case ast.Call(callee, [number], []), "count", [ast.Constant("1")]:
                if self.scope.known(callee) is bin:
                    return self.restated("__bit_count(A)", node, A=number)
            case _, "get", [key] | [key, _] if isinstance(table, dict):
                return self.entry(table, key, [*given, expression("None", node)][1])
            case _, "index", [item] if isinstance(table, list | tuple):
                return self.entry(_first_places(table), item)
        if table is not UNKNOWN and name in _CHANGING:
            raise UnsupportedError("Rules must not change a table. Copy it with list().")
        if template := allowed.METHODS.get((name, len(given))):
            return self.restated(template, node, **dict(zip("AB", [owner, *given], strict=False)))
        if name not in allowed.LIST_METHODS or len(given) > len(allowed.LIST_METHODS[name]):
            return None
        node.func.value = self.visit(owner)
        guards = zip(allowed.LIST_METHODS[name], given, strict=False)
        node.args = [self.primitive(guard, node, self.visit(each)) for guard, each in guards]
        return node


def _is_named_tuple(callee: Any) -> bool:
    """A subclass of one may have methods of its own."""
    return getattr(callee, "__bases__", None) == (tuple,) and hasattr(callee, "_fields")


def _first_places(items: list[Any] | tuple[Any, ...]) -> dict[Any, int]:
    if not all(isinstance(item, int | tuple) for item in items):
        raise UnsupportedError("index() needs a table of ints, or of tuples of ints.")
    return {item: place for place, item in reversed(list(enumerate(items)))}
