"""Strongly solve two-player games, and ask questions of their tables.

Each name is imported when it is first used, so that a query never waits for numba.
"""

import importlib
from typing import TYPE_CHECKING

from solver.version import __version__ as __version__

_EXPORTS = {
    "games.kit.errors": (
        *("PositionError", "ResourceError", "RulesError"),
        *("SolvoxError", "TableError", "UsageError"),
    ),
    "games.loading.spec": ("load_game",),
    "solver.present.answer": ("Answer", "MoveAnswer"),
    "solver.analysis.batch": ("BatchAnswer", "query_batch"),
    "solver.analysis.catalogue": ("GameInfo", "RulesPage", "games", "rules"),
    "solver.analysis.compare": ("compare",),
    "solver.present.comparison": ("Comparison",),
    "solver.analysis.export": ("export",),
    "solver.present.export_file": ("ExportRow",),
    "solver.analysis.query": ("query",),
    "solver.analysis.stats": ("stats",),
    "solver.present.stats": ("Stats",),
    "solver.analysis.sweep": ("sweep",),
    "solver.present.sweep": ("Sweep",),
    "solver.analysis.verify": ("Verification", "verify"),
    "solver.rules.checking": ("CheckResult", "check"),
    "solver.cli.play": ("play",),
    "solver.runtime.progress": ("Progress",),
    "solver.model.results": ("CensusRow", "Chances", "Outcome", "ResultList", "Summary"),
    "solver.pipeline.solving": ("open_table", "solve"),
    "solver.pipeline.listing": ("TableInfo", "list_tables", "remove_table"),
    "solver.pipeline.table": ("Outcomes", "Row", "Table"),
    "solver.web": ("serve",),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

if TYPE_CHECKING:  # the same names again, for editors and type checkers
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
    from solver.analysis.query import query as query
    from solver.analysis.stats import stats as stats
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
    from solver.present.stats import Stats as Stats
    from solver.present.sweep import Sweep as Sweep
    from solver.rules.checking import CheckResult as CheckResult
    from solver.rules.checking import check as check
    from solver.runtime.progress import Progress as Progress
    from solver.web import serve as serve
else:
    __all__ = sorted([*_HOMES, "__version__"])

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'solver' has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
