"""`Step` and `Points` in compiled rules. A variable or a list may mix steps with bare states."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_cast, lower_getattr_generic, models, register_model

from solver.rules.compile.kinds import WORD, NumpyInt, is_whole
from solver.rules.compile.primitive import Code, Operand, primitive, refusal

_MEMBERS = {"state": types.int64, "again": types.boolean, "points": types.int64, "n": types.int64}


class _Record(types.Type):
    fields: tuple[str, ...]


class _StepKind(_Record):
    fields = ("state", "again", "points")

    def unify(self, context: Any, other: Any) -> Any:
        return self if is_whole(other) else None

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if is_whole(other) else None


class _PointsKind(_Record):
    fields = ("n",)


STEP, POINTS = _StepKind("Step"), _PointsKind("Points")


@register_model(_StepKind)
@register_model(_PointsKind)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: _Record) -> None:
        members = [(name, _MEMBERS[name]) for name in kind.fields]
        super().__init__(manager, kind, [*members, ("is_bare", types.boolean)])


def _record(context: Any, builder: Any, kind: _Record, **members: Any) -> Any:
    """Members that are not given are 0."""
    record = context.make_helper(builder, kind)
    for name, value in members.items():
        setattr(record, name, value)
    return record._getvalue()


@lower_cast(types.Integer, _StepKind)
@lower_cast(types.Boolean, _StepKind)
@lower_cast(types.IntEnumMember, _StepKind)
@lower_cast(NumpyInt, _StepKind)
def _from_bare_state(context: Any, builder: Any, source: Any, target: Any, state: Any) -> Any:
    state = builder.zext(state, WORD)
    return _record(context, builder, STEP, state=state, is_bare=cgutils.true_bit)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = _Record

    def generic_resolve(self, kind: _Record, name: str) -> Any:
        return _MEMBERS[name] if name in kind.fields else None


@lower_getattr_generic(_Record)
def _attribute(context: Any, builder: Any, kind: _Record, value: Any, name: str) -> Any:
    record = context.make_helper(builder, kind, value)
    Code(context, builder, Operand(types.none, None)).give_up(record.is_bare)  # an int has none
    return getattr(record, name)


def member(code: Code, operand: Operand, name: str) -> Any:
    return getattr(code.context.make_helper(code.builder, operand.kind, operand.value), name)


@primitive
def new_step(*kinds: Any) -> Any:
    def emit(code: Code, state: Operand, again: Operand, points: Operand) -> Any:
        numbers = {"state": code.whole(state), "points": code.whole(points)}
        is_again = code.test("!=", code.whole(again), 0)
        return _record(code.context, code.builder, STEP, again=is_again, **numbers)

    _require_whole(kinds, "a Step")
    return STEP, emit


@primitive
def new_points(*kinds: Any) -> Any:
    _require_whole(kinds, "Points")
    return POINTS, lambda code, n: _record(code.context, code.builder, POINTS, n=code.whole(n))


def _require_whole(kinds: tuple[Any, ...], what: str) -> None:
    for kind in kinds:
        if not is_whole(kind):
            raise refusal(f"put {{}} in {what}", kind, advice="It holds whole numbers.")
