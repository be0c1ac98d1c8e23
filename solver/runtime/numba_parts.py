"""The private parts of numba that solvox uses. If one has moved, nothing is compiled."""

import pkgutil
from typing import Any

import numba

from games.kit.errors import ResourceError

#: An override that numba no longer calls would fail silently, so overridden methods are here too.
_PARTS = {
    "numba.core.caching": (
        *("FunctionCache.load_overload", "FunctionCache.save_overload", "FunctionCache._index_key"),
        *("FunctionCache.cache_path", "CompileResultCacheImpl.filename_base"),
        *("CompileResultCacheImpl.reduce", "CompileResultCacheImpl.rebuild"),
        "CompileResultCacheImpl.check_cachable",
    ),
    "numba.core.compiler": (
        "CompilerBase.define_pipelines",
        "DefaultPassBuilder.define_nopython_pipeline",
    ),
    "numba.core.compiler_machinery": (
        *("AnalysisPass.run_pass", "PassManager.add_pass_after", "register_pass"),
    ),
    "numba.core.codegen": ("CPUCodegen.magic_tuple",),
    "numba.core.config": ("BOUNDSCHECK", "OPT"),
    "numba.core.interpreter": ("Interpreter._remove_unused_temporaries",),
    "numba.core.registry": ("cpu_target.target_context",),
    "numba.core.runtime": ("rtsys.initialize",),
    "numba.core.serialize": ("dumps",),
    "numba.core.typed_passes": ("NopythonTypeInference",),
    "numba.core.untyped_passes": ("TranslateByteCode",),
    "numba.cpython.hashing": ("__name__",),  # imported for the symbols that it registers
}


def require_numba_parts() -> None:
    if numba.config.DISABLE_JIT:
        raise ResourceError("solvox needs numba's compiler. Unset NUMBA_DISABLE_JIT.")
    for module, names in _PARTS.items():
        for name in names:
            try:
                pkgutil.resolve_name(f"{module}:{name}")
            except (ImportError, AttributeError):
                raise _moved(f"{module}.{name}") from None


def require_attributes(instance: Any, *names: str) -> None:
    """For the parts that only an instance has."""
    for name in names:
        if not hasattr(instance, name):
            raise _moved(f"{type(instance).__name__}.{name}")


def _moved(part: str) -> ResourceError:
    return ResourceError(
        f"numba {numba.__version__} lacks {part}, which solvox uses. Install a numba that solvox "
        "was tested with: pip install --upgrade solvox"
    )
