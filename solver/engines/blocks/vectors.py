"""Vectors of bytes, for kernels. Nothing here checks bounds.

All but `shuffle` is plain LLVM, which runs on any CPU.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

#: The bytes that one shuffle chooses from, and the lanes of the narrowest vector.
LANES = 16
CACHE_LINE = 64

_BYTE, _INT = ir.IntType(8), ir.IntType(32)


def _find_shuffles() -> dict[int, str]:
    """The shuffle instructions of the CPU that numba compiles for, by their lanes."""
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    if triple.startswith(("aarch64", "arm64")):
        return {16: "llvm.aarch64.neon.tbl1.v16i8"}
    x86 = ("+ssse3", 16, "llvm.x86.ssse3.pshuf.b.128"), ("+avx2", 32, "llvm.x86.avx2.pshuf.b")
    return {lanes: name for feature, lanes, name in x86 if feature in features.split(",")}


SHUFFLES = _find_shuffles()


class _Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector({lanes})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_BYTE, vector.lanes))


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    """`array[at : at + lanes]`, where `lanes` is a constant."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, lanes.literal_value)
        return builder.load(address, align=1)

    return _Vector(lanes.literal_value)(array, types.int64, lanes), emit


@intrinsic
def store(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    """`array[at : at + lanes] = vector`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, vector.lanes)
        builder.store(arguments[2], address, align=1)

    return types.void(array, types.int64, vector), emit


@intrinsic
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Starts to bring `array[at]` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, 1)
        address = builder.bitcast(address, _BYTE.as_pointer())
        to_read, keep_close, is_data = _INT(0), _INT(3), _INT(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, to_read, keep_close, is_data)

    return types.void(array, types.int64), emit


@intrinsic
def splat(typing: Any, byte: Any) -> Any:
    """The byte in each of `LANES` lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _splat(builder, arguments[0], LANES)

    return _Vector(LANES)(types.uint8), emit


@intrinsic
def xor(typing: Any, vector: Any, byte: Any) -> Any:
    """`lane ^ byte` in each lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.xor(arguments[0], _splat(builder, arguments[1], vector.lanes))

    return vector(vector, types.uint8), emit


@intrinsic
def larger(typing: Any, one: Any, other: Any) -> Any:
    """The larger of the two in each lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.icmp_unsigned(">", *arguments), *arguments)

    return one(one, one), emit


@intrinsic
def where(typing: Any, flags: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen if flag else otherwise` in each lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_set = builder.icmp_unsigned("!=", arguments[0], arguments[0].type(None))
        return builder.select(is_set, *arguments[1:])

    return flags(flags, flags, flags), emit


@intrinsic
def shuffle(typing: Any, choices: Any, picks: Any) -> Any:
    """`choices[pick] if pick < LANES else 0` in each lane. `SHUFFLES` says for which widths."""
    name, lanes = SHUFFLES[picks.lanes], picks.lanes

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, wanted = arguments
        if "x86" in name:  # which gives 0 where a pick's top bit is set
            lift = wanted.type([128 - LANES] * lanes)
            wanted = _call(builder, f"llvm.uadd.sat.v{lanes}i8", wanted.type, wanted, lift)
        repeats = ir.VectorType(_INT, lanes)([lane % LANES for lane in range(lanes)])
        table = builder.shuffle_vector(table, table, repeats)
        return _call(builder, name, wanted.type, table, wanted)

    return picks(choices, picks), emit


def _address(context: Any, builder: Any, signature: Any, arguments: Any, lanes: int) -> Any:
    """Where the first two arguments, an array and an index, point."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    element = builder.gep(array.data, [arguments[1]])
    return builder.bitcast(element, ir.VectorType(_BYTE, lanes).as_pointer())


def _splat(builder: Any, byte: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(_BYTE, lanes)(None), byte, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, lanes)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(name, fnty=signature), arguments)
