"""Imports an optional package, or says how to install it."""

import importlib
from types import ModuleType

from games.kit.errors import ResourceError


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ResourceError(
            f"This needs {module.partition('.')[0]}, which cannot be imported ({error}). "
            f'From a clone of solvox, install it with: pip install ".[{extra}]"'
        ) from None
