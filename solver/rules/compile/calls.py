"""Rewrites calls: to other rules, to inner functions, and to what `allowed.py` lists."""

import ast
import copy
import functools
import inspect
from typing import Any

from solver.rules.compile import allowed, loops
from solver.rules.compile.constants import UnsupportedError
from solver.rules.compile.loops import Block, expression, statements
from solver.rules.compile.primitive import PREFIX, PRIMITIVES
from solver.rules.compile.producers import LoopRewriter, is_inert
from solver.rules.compile.program import FLAG, SIZES
from solver.rules.compile.scope import UNKNOWN, rule_function
from solver.rules.compile.simplify import stored_in

_CHANGING = {"add", "discard", "remove", "sort", "extend", *allowed.LIST_METHODS} - {"copy"}


class CallRewriter(LoopRewriter):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id in self._inner_functions:
            return self._inner_call(node, node.func.id)
        if call := self.rule_call(node):
            return self._call(self.builder.function(call.function, call.objects), call.given, node)
        callee = self.scope.known(node.func)
        if allowed.listed(PRIMITIVES.values(), callee):
            name, like = callee.__name__.removeprefix(PREFIX), self._blamed_for(node)
            return self.primitive(name, like, *map(self.visit, node.args))
        if (self.is_kernel and callee in (len, range)) or _is_named_tuple(callee):
            self._rewrite_arguments(node)
            node.func = expression(self.builder.constant(callee), node)
            return node
        if rewritten := self._function(node, callee) or self._method(node):
            return rewritten
        name = getattr(node.func, "attr", None) or getattr(callee, "__name__", None)
        if allowed.listed(allowed.ITERATORS, callee):
            raise UnsupportedError(f"Loop over {name}() where it is called, with plain arguments.")
        raise UnsupportedError(
            f"Compiled rules cannot make this call to {name}()."
            if name
            else "Compiled rules can call a function only by its own name."
        )

    def _blamed_for(self, call: ast.Call) -> ast.AST:
        """Where a kernel cannot take a rule's result, the rule is at fault."""
        match call.args:
            case [ast.Call(callee)] if self.is_kernel:
                if rule := rule_function(self.scope.known(callee)):
                    return self.builder.header_of(rule[0])
        return call

    def _rewrite_arguments(self, node: ast.Call) -> None:
        node.args = list(map(self.visit, node.args))
        node.keywords = list(map(self.visit, node.keywords))

    def _call(self, name: str, arguments: list[ast.expr], like: ast.expr) -> ast.expr:
        call = expression(f"{name}({SIZES}, {FLAG})", like)
        assert isinstance(call, ast.Call)
        call.args += arguments
        if name in self.builder.unfinished:
            return self.primitive("returned", like, self.primitive("recurse", like), call)
        return call

    def _function(self, node: ast.Call, callee: Any) -> ast.expr | None:
        given, named = node.args, {keyword.arg or "": keyword.value for keyword in node.keywords}
        if allowed.listed(allowed.FUNCTIONS, callee) and not named:
            if len(given) > 2 and callee in (min, max):
                first = ast.copy_location(ast.Call(node.func, given[:-1], []), node)
                given = [first, given[-1]]
            if template := allowed.FUNCTIONS[callee].get(len(given)):
                return self.restated(template, node, **dict(zip("ABC", given, strict=False)))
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
        if callee is next and not self.is_lazy(given[0]):
            return None
        return self._reduce(reduction, given[0], named)

    def _method(self, node: ast.Call) -> ast.expr | None:
        if not isinstance(node.func, ast.Attribute) or node.keywords:
            return None
        owner, name, given = node.func.value, node.func.attr, node.args
        table = self.scope.known(owner)
        match owner, name, given:
            case ast.Call(callee, [number], []), "count", [ast.Constant("1")]:
                if self.scope.known(callee) is bin:
                    return self.restated("__bit_count(A)", node, A=number)
            case _, "get", [key] | [key, _] if isinstance(table, dict):
                return self.entry(table, key, [*given, expression("None", node)][1])
            case _, "index", [item] if isinstance(table, list | tuple):
                return self.entry(_first_places(table), item)
        if table is not UNKNOWN and (name in _CHANGING):
            raise UnsupportedError("Rules must not change a table. Copy it with list().")
        if template := allowed.METHODS.get((name, len(given))):
            return self.restated(template, node, **dict(zip("AB", [owner, *given], strict=False)))
        if name not in allowed.LIST_METHODS or len(given) > len(allowed.LIST_METHODS[name]):
            return None
        node.func.value = self.visit(owner)
        guards = zip(allowed.LIST_METHODS[name], given, strict=False)
        node.args = [self.primitive(guard, node, self.visit(each)) for guard, each in guards]
        return node

    # Loops inside expressions

    def _reduce(
        self, reduction: allowed.Reduction, items: ast.expr, given: dict[str, ast.expr]
    ) -> ast.expr:
        """A call to a new function with a loop in it, which is what an expression cannot hold."""
        at_once = items.generators[0].iter if isinstance(items, ast.GeneratorExp) else items
        if not all(map(is_inert, given.values())) and not (
            at_once is not items and is_inert(at_once)
        ):
            raise UnsupportedError("Put the second argument in a variable first.")
        outside = loops.own_nodes([ast.Expr(items)], skipping=loops.COMPREHENSIONS)
        if any(isinstance(part, ast.NamedExpr) for part in outside):
            raise UnsupportedError("Set this variable on a line of its own, in place of :=.")
        text, options = reduction.body, {name: self.fresh(name) for name in given}
        for name, default in reduction.options.items():
            if name not in given and not default:
                text = text.replace(f"return {name}", "raise ValueError")
            text = text.replace(f" {name}", f" {options.get(name, default)}")
        used = self._free_variables(items)
        body = loops.passive(self.filled(text, items, ITEMS=items), not reduction.stops_early)
        arguments = [*map(self.visit, given.values()), *(expression(v, items) for v in used)]
        name = self.builder.fresh("loop")
        self.builder.define(name, [*options.values(), *used], body, self.block)
        return self._call(name, arguments, items)

    def _listed(self, items: ast.expr) -> ast.expr:
        return self._reduce(allowed.REDUCTIONS[list], items, {})

    def visit_ListComp(self, node: ast.ListComp) -> ast.AST:
        return self._listed(node)

    def visit_SetComp(self, node: ast.SetComp) -> ast.AST:
        return self._set_of(ast.copy_location(ast.GeneratorExp(node.elt, node.generators), node))

    def _set_of(self, items: ast.expr) -> ast.expr:
        if isinstance(items, ast.GeneratorExp) or self._is_generator_call(items):
            return self.primitive("new_set", items, self._listed(items))
        template = "__ordered_if(__new_set((T := A, [V for V in T])[1]), __copied_from(T))"
        return self.restated(template, items, A=items)

    def _is_generator_call(self, node: ast.expr) -> bool:
        if not isinstance(node, ast.Call):
            return False
        callee = self.scope.known(node.func)
        return allowed.listed(allowed.ITERATORS, callee) or inspect.isgeneratorfunction(callee)

    def membership(self, item: ast.expr, among: ast.expr) -> ast.expr:
        if not isinstance(among, ast.GeneratorExp) and not self._is_generator_call(among):
            return super().membership(item, among)
        wanted = self.fresh("wanted")
        (search,) = self.filled(f"(V == {wanted} for V in AMONG)", item, AMONG=among)
        kept = self.visit(item)
        found = self._reduce(allowed.REDUCTIONS[any], search.value, {})  # type: ignore[attr-defined]
        return expression(f"({wanted} := ITEM, FOUND)[1]", item, ITEM=kept, FOUND=found)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | Block:
        match node.value:
            case ast.Call(ast.Attribute(ast.Name(name), "extend"), [more], []):
                return self._extend(name, more)
        return super().visit_Expr(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST | Block:
        match node:  # which tells numba what a list that starts empty will hold
            case ast.AugAssign(ast.Name(name), ast.Add(), ast.List() | ast.ListComp() as more):
                return self._extend(name, more)
        return super().visit_AugAssign(node)

    def _extend(self, name: str, more: ast.expr) -> Block:
        """A generator sees the list grow. Anything else is read first, as it may be that list."""
        is_live = isinstance(more, ast.GeneratorExp) or self._is_generator_call(more)
        items = "MORE" if is_live or isinstance(more, ast.List) else "[U for U in __items(MORE)]"
        return self.block(self.filled(f"for V in {items}: {name}.append(V)", more, MORE=more))

    def visit_Assign(self, node: ast.Assign) -> ast.AST | Block:
        is_lazy = isinstance(node.value, ast.GeneratorExp) or self._is_generator_call(node.value)
        if is_lazy and [type(target) for target in node.targets] == [ast.Tuple]:
            node.targets, node.value = [self.visit(node.targets[0])], self._listed(node.value)
            return node
        return super().visit_Assign(node)

    # Inner functions, which are handed the variables that they read, as those are at each call

    @functools.cached_property
    def _inner_functions(self) -> dict[str, ast.FunctionDef]:
        return {}

    @functools.cached_property
    def _inner_translations(self) -> dict[str, tuple[str, list[str]]]:
        return {}

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Block:
        given = node.args
        extras = given.defaults, given.vararg, given.kwarg, given.kwonlyargs, given.posonlyargs
        if (
            any(extras)
            or node.decorator_list
            or loops.is_generator(node.body)
            or node not in self.scope.body
            or self.scope.is_reassigned(node.name)
        ):
            raise UnsupportedError(
                "Move this function to the top of the file, or make it a method."
            )
        self._inner_functions[node.name] = node
        return statements("pass", node)

    def _inner_call(self, call: ast.Call, name: str) -> ast.expr:
        function = self._inner_functions[name]
        if call.keywords or len(call.args) != len(function.args.args):
            raise UnsupportedError("Give an inner function all of its arguments, without names.")
        if name not in self._inner_translations:
            used = self._free_variables(function)
            self._inner_translations[name] = (translation := self.builder.fresh(name)), used
            parameters = [*stored_in(function.args), *used]
            self.builder.define(translation, parameters, copy.deepcopy(function.body), self.block)
        translation, used = self._inner_translations[name]
        arguments = [*map(self.visit, call.args), *(expression(each, call) for each in used)]
        return self._call(translation, arguments, call)

    def _free_variables(self, node: ast.AST) -> list[str]:
        """The variables that it reads from outside, itself or through inner functions."""
        free: set[str] = set()
        reached = [node]
        for each in reached:
            names = {part.id for part in ast.walk(each) if isinstance(part, ast.Name)}
            free |= names - set(stored_in(each))
            called = (self._inner_functions[n] for n in names & self._inner_functions.keys())
            reached += [function for function in called if function not in reached]
        return sorted(filter(self.scope.is_variable, free - self._inner_functions.keys()))


def _is_named_tuple(callee: Any) -> bool:
    """A subclass of one may have methods of its own."""
    return getattr(callee, "__bases__", None) == (tuple,) and hasattr(callee, "_fields")


def _first_places(items: list[Any] | tuple[Any, ...]) -> dict[Any, int]:
    if not all(isinstance(item, int | tuple) for item in items):
        raise UnsupportedError("index() needs a table of ints, or of tuples of ints.")
    return {item: place for place, item in reversed(list(enumerate(items)))}
