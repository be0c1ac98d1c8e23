"""The one vector operation that depends on the CPU: picking bytes by their places."""

from typing import Any

from llvmlite import ir
from numba.core.registry import cpu_target
from numba.extending import intrinsic

#: The bytes that one shuffle chooses from, and the lanes of the narrowest vector.
LANES = 16


def _find_shuffles() -> dict[int, str]:
    """The shuffle instructions of the CPU that numba compiles for, by their lanes."""
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    if triple.startswith(("aarch64", "arm64")):
        return {16: "llvm.aarch64.neon.tbl1.v16i8"}
    x86 = ("+ssse3", 16, "llvm.x86.ssse3.pshuf.b.128"), ("+avx2", 32, "llvm.x86.avx2.pshuf.b")
    return {lanes: name for feature, lanes, name in x86 if feature in features.split(",")}


SHUFFLES = _find_shuffles()


@intrinsic
def shuffle(typing: Any, choices: Any, picks: Any) -> Any:
    """`choices[pick] if pick < LANES else 0` in each lane. `SHUFFLES` says for which widths."""
    name, lanes = SHUFFLES[picks.lanes], picks.lanes

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, wanted = arguments
        if "x86" in name:  # which gives 0 where a pick's top bit is set
            lift = wanted.type([128 - LANES] * lanes)
            wanted = _call(builder, f"llvm.uadd.sat.v{lanes}i8", wanted, lift)
        repeats = ir.VectorType(ir.IntType(32), lanes)([lane % LANES for lane in range(lanes)])
        table = builder.shuffle_vector(table, table, repeats)
        return _call(builder, name, table, wanted)

    return picks(choices, picks), emit


def _call(builder: Any, name: str, one: Any, other: Any) -> Any:
    signature = ir.FunctionType(one.type, [one.type, other.type])
    return builder.call(builder.module.declare_intrinsic(name, fnty=signature), [one, other])
