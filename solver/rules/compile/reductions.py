"""Rewrites what holds a loop within an expression: comprehensions, `sum`, `any` and their like."""

import ast

from solver.rules.compile import allowed, templates
from solver.rules.compile.constants import UNINDEXED
from solver.rules.compile.inner import InnerRewriter
from solver.rules.compile.producers import is_inert
from solver.rules.compile.templates import Block, UnsupportedError, expression


class ReductionRewriter(InnerRewriter):
    _keeping: ast.expr | None = None  # the last callee kept, which comes again if it cannot merge

    def _reduce(
        self, reduction: allowed.Reduction, items: ast.expr, given: dict[str, ast.expr]
    ) -> ast.expr:
        """A call to a new function with a loop in it, which is what an expression cannot hold."""
        can_wait = isinstance(items, ast.GeneratorExp) and is_inert(items.generators[0].iter)
        if not can_wait and not all(map(is_inert, given.values())):
            raise UnsupportedError("Put the second argument in a variable first.")
        outside = templates.own_nodes([ast.Expr(items)], skipping=templates.Comprehension)
        if any(isinstance(part, ast.NamedExpr) for part in outside):
            raise UnsupportedError("Set this variable on a line of its own, in place of :=.")
        text, options = reduction.body, {name: self.fresh(name) for name in given}
        for name, default in reduction.options.items():
            if name not in given and not default:
                text = text.replace(f"return {name}", "raise ValueError")
            text = text.replace(f" {name}", f" {options.get(name, default)}")
        used = self._free_variables(items)
        body = templates.passive(self.filled(text, items, ITEMS=items), not reduction.stops_early)
        arguments = [*map(self.visit, given.values()), *used]
        name = self.builder.fresh("loop")
        self.builder.define(name, [*options.values(), *used], body, self.block)
        return self._call(name, items, *arguments)

    def _listed(self, items: ast.expr) -> ast.expr:
        return self._reduce(allowed.REDUCTIONS[list], items, {})

    def visit_ListComp(self, node: ast.ListComp) -> ast.AST:
        return self._listed(node)

    def visit_SetComp(self, node: ast.SetComp) -> ast.AST:
        return self._set_of(ast.copy_location(ast.GeneratorExp(node.elt, node.generators), node))

    def _set_of(self, items: ast.expr) -> ast.expr:
        if self.is_iterator(items):
            return self.primitive("new_set", items, self._listed(items))
        if isinstance(self.scope.known(items), UNINDEXED):
            return self.restated("__ordered_if({V for V in A}, False)", items, A=items)
        template = "__ordered_if(__new_set((T := A, [V for V in T])[1]), __copied_from(T))"
        return self.restated(template, items, A=items)

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        return self._kept(node)

    def _kept(self, items: ast.expr) -> ast.expr:
        """A generator as a value. It is run at once, so nothing that it reads may change."""
        if isinstance(items, ast.Call) and self._keeping is items.func:
            name = getattr(self.scope.known(items.func), "__name__", "")
            raise UnsupportedError(f"Compiled rules cannot make this call to {name}().")
        late = [p for p in ast.walk(items) if isinstance(p, ast.GeneratorExp)]
        if not all(self.scope.is_steady(name) for p in late for name in self._free_variables(p)):
            raise UnsupportedError(
                "A variable that this generator reads may change before it is used. "
                "Use a list: [...] in place of (...)."
            )
        self.has_late_reads |= bool(late)
        read = expression(f"(0, {', '.join(self._free_variables(items))})", items)
        self._keeping = getattr(items, "func", None)
        made = self._reduce(allowed.KEPT_GENERATOR, items, {})
        return self.primitive("kept", items, made, read)

    def membership(self, item: ast.expr, among: ast.expr) -> ast.expr:
        if not self.is_iterator(among):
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
            case ast.Call(ast.Attribute(ast.Name(name), "update"), [more], []):
                items = "MORE" if self.is_iterator(more) else "[U for U in __in_any_order(MORE)]"
                text = f"for V in {items}: {name}.add(V)\n__ordered_if({name}, False)"
                return self.block(self.filled(text, more, MORE=more))
        return super().visit_Expr(node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST | Block:
        match node:  # which tells numba what a list that starts empty will hold
            case ast.AugAssign(ast.Name(name), ast.Add(), ast.List() | ast.ListComp() as more):
                return self._extend(name, more)
        return super().visit_AugAssign(node)

    def _extend(self, name: str, more: ast.expr) -> Block:
        """A generator sees the list grow. Anything else is read first, as it may be that list."""
        is_live = self.is_iterator(more)
        items = "MORE" if is_live or isinstance(more, ast.List) else "[U for U in __items(MORE)]"
        return self.block(self.filled(f"for V in {items}: {name}.append(V)", more, MORE=more))

    def _width_of_members(self, name: str) -> int:
        """How a set that starts empty is unpacked, if it is. A loop over it checks that."""
        for node in templates.own_nodes(self.scope.body):
            if isinstance(node, ast.For | ast.comprehension) and isinstance(node.iter, ast.Name):
                match node.target:
                    case ast.Tuple(parts) if node.iter.id == name:
                        return len(parts)
        return 0

    def visit_Assign(self, node: ast.Assign) -> ast.AST | Block:
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(callee, [], [])):
                if self.scope.known(callee) is set and (width := self._width_of_members(name)):
                    node.value = expression(f"__new_set([{(0,) * width}][:0])", node)
        if [type(target) for target in node.targets] != [ast.Tuple]:
            return super().visit_Assign(node)
        if self.is_iterator(node.value):
            node.value = self._listed(node.value)
        elif isinstance(node.value, ast.Tuple):
            node.value = self.visit(node.value)
        else:
            node.value = self.primitive("items", node, self.visit(node.value))
        node.targets = [self.visit(node.targets[0])]
        return node
