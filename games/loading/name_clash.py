"""A user's own solver.py hides ours, which then never runs to say so. So `games` says it."""

import importlib.util
import os
import sys
import warnings


def warn_if_solver_is_hidden() -> None:
    module = sys.modules.get("solver")
    found = module.__spec__ if module else importlib.util.find_spec("solver")
    folders = (found and found.submodule_search_locations) or ()
    if found and not any(os.path.isdir(os.path.join(each, "engines")) for each in folders):
        warnings.warn(
            f"{next(iter(folders), found.origin)} hides the package `solver`, which is part of "
            "solvox. Rename it, or run Python from another folder.",
            stacklevel=2,
        )
