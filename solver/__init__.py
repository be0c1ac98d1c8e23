"""Strongly solve two-player games, and ask questions of their tables.

Each name is imported when it is first used, so that a query never waits for numba.
"""

import ast
import importlib
import importlib.util
import os
import sys
from types import ModuleType
from typing import TYPE_CHECKING

from solver.version import __version__ as __version__

if TYPE_CHECKING:  # the one list of exports, which `_homes` reads when the package runs
    from games.kit.errors import PositionError as PositionError
    from games.kit.errors import ResourceError as ResourceError
    from games.kit.errors import RulesError as RulesError
    from games.kit.errors import SolvoxError as SolvoxError
    from games.kit.errors import TableError as TableError
    from games.kit.errors import UsageError as UsageError
    from games.loading.spec import load_game as load_game
    from solver.analysis.batch import BatchAnswer as BatchAnswer
    from solver.analysis.batch import query_batch as query_batch
    from solver.analysis.catalogue import GameInfo as GameInfo
    from solver.analysis.catalogue import RulesPage as RulesPage
    from solver.analysis.catalogue import games as games
    from solver.analysis.catalogue import rules as rules
    from solver.analysis.compare import compare as compare
    from solver.analysis.export import export as export
    from solver.analysis.metrics import metrics as metrics
    from solver.analysis.query import query as query
    from solver.analysis.review import review as review
    from solver.analysis.stats import stats as stats
    from solver.analysis.strategy.making import Strategy as Strategy
    from solver.analysis.strategy.making import strategy as strategy
    from solver.analysis.strategy.verifying import StrategyProof as StrategyProof
    from solver.analysis.sweep import sweep as sweep
    from solver.analysis.verify import Verification as Verification
    from solver.analysis.verify import verify as verify
    from solver.cli.play import play as play
    from solver.model.results import CensusRow as CensusRow
    from solver.model.results import Chances as Chances
    from solver.model.results import Outcome as Outcome
    from solver.model.results import ResultList as ResultList
    from solver.model.results import Summary as Summary
    from solver.pipeline.listing import TableInfo as TableInfo
    from solver.pipeline.listing import list_tables as list_tables
    from solver.pipeline.listing import remove_table as remove_table
    from solver.pipeline.solving import open_table as open_table
    from solver.pipeline.solving import solve as solve
    from solver.pipeline.table import Outcomes as Outcomes
    from solver.pipeline.table import Row as Row
    from solver.pipeline.table import Table as Table
    from solver.present.answer import Answer as Answer
    from solver.present.answer import MoveAnswer as MoveAnswer
    from solver.present.comparison import Comparison as Comparison
    from solver.present.export_file import ExportRow as ExportRow
    from solver.present.metrics import Metrics as Metrics
    from solver.present.review import Review as Review
    from solver.present.stats import Stats as Stats
    from solver.present.sweep import Sweep as Sweep
    from solver.rules.checking import CheckResult as CheckResult
    from solver.rules.checking import check as check
    from solver.runtime.progress import Progress as Progress
    from solver.web import serve as serve
else:

    def _require_our_games() -> None:
        """Python looks in the script's own folder first, where `games` is a likely name."""
        found = getattr(sys.modules.get("games"), "__spec__", None) or importlib.util.find_spec(
            "games"
        )
        folders = (found and found.submodule_search_locations) or ()
        if found and not any(os.path.isdir(os.path.join(each, "kit")) for each in folders):
            raise ImportError(
                f"{next(iter(folders), found.origin)} hides the package `games`, which is part of "
                "solvox. Rename it, or run Python from another folder."
            )

    def _homes() -> dict[str, str]:
        """The module of each name that is exported above."""
        lines = ast.walk(ast.parse(__loader__.get_source(__name__)))
        imports = (line for line in lines if isinstance(line, ast.ImportFrom))
        return {name.asname: line.module for line in imports for name in line.names if name.asname}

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

    _require_our_games()
    _HOMES = _homes()
    __all__ = sorted(_HOMES)
    sys.modules[__name__].__class__ = _Package
