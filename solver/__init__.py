"""Strongly solve two-player games, and ask questions of their tables.

Each name is imported when it is first used, so that a query never waits for numba.
"""

import importlib
import importlib.util
import os
import sys
from types import ModuleType

from solver.version import __version__ as __version__

#: By module. `__init__.pyi` repeats them for type checkers, and a test compares the two.
_EXPORTS = {
    "games.kit.errors": "PositionError ResourceError RulesError SolvoxError TableError UsageError",
    "solver.loading.spec": "load_game",
    "solver.analysis.batch": "BatchAnswer query_batch",
    "solver.analysis.catalogue": "GameInfo RulesPage games rules",
    "solver.analysis.compare": "compare",
    "solver.analysis.export": "export",
    "solver.analysis.metrics": "metrics",
    "solver.analysis.query": "query",
    "solver.analysis.review": "Review review",
    "solver.analysis.stats": "Stats stats",
    "solver.analysis.strategy.making": "Strategy strategy",
    "solver.analysis.strategy.verifying": "StrategyProof",
    "solver.analysis.sweep": "Sweep sweep",
    "solver.analysis.verify": "Verification verify",
    "solver.cli.play": "play",
    "solver.results": "CensusRow Chances Outcome ResultList Summary",
    "solver.tables.inventory": "TableInfo list_tables remove_table",
    "solver.tables.solving": "solve",
    "solver.tables.table": "Outcomes Row Table open_table",
    "solver.analysis.answer": "Answer MoveAnswer",
    "solver.analysis.compare.result": "Comparison",
    "solver.analysis.export.result": "ExportRow",
    "solver.analysis.metrics.result": "Metrics",
    "solver.rules.checking": "CheckResult check",
    "solver.runtime.progress": "Progress",
    "solver.web": "serve",
    "solver.version": "__version__",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_HOMES)


class _Package(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'solver' has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES[name]), name)

    def __setattr__(self, name: str, item: object) -> None:
        # Importing the package solver.rules would otherwise hide the function solver.rules.
        if name not in _HOMES or not isinstance(item, ModuleType):
            super().__setattr__(name, item)

    def __dir__(self) -> list[str]:
        return __all__


def _require_our_games() -> None:
    """Python looks in the script's own folder first, where `games` is a likely name."""
    found = getattr(sys.modules.get("games"), "__spec__", None) or importlib.util.find_spec("games")
    folders = (found and found.submodule_search_locations) or ()
    if found and not any(os.path.isdir(os.path.join(each, "kit")) for each in folders):
        raise ImportError(
            f"{next(iter(folders), found.origin)} hides the package `games`, which is part of "
            "solvox. Rename it, or run Python from another folder."
        )


_require_our_games()
sys.modules[__name__].__class__ = _Package
