"""Says what is to blame for a table that fails, and gives only advice that would help."""

from games.kit.errors import RulesError, TableError
from games.kit.game import Game
from solver.analysis.verify.judge import RowFault
from solver.loading.catalogue import built_in_name
from solver.loading.spec import name_of
from solver.rules.checking import check_compiled_at
from solver.rules.checking.playouts import check_moves
from solver.rules.checking.probe import Probe
from solver.rules.compiling import compiled_rules
from solver.tables.stored import StoredTable


class FaultyRulesError(RulesError, TableError):
    """A table fails its check because of the game's own code."""


def blame_rules(table: StoredTable, error: RulesError) -> FaultyRulesError:
    return FaultyRulesError(
        f"The rules of {name_of(table.game)} are at fault, so do not trust the table in "
        f"{table.folder}. Correct them first: solving them again as they are cannot help.\n{error}"
    )


def blame_row(table: StoredTable, fault: RowFault, more: list[str]) -> TableError:
    """A new solve is advised only if the rules pass their checks at the row."""
    found = f"It disagrees with {fault.rule}. {fault} See {_file_of(table, fault)}."
    if error := rules_error_at(table.game, fault.state):
        return blame_rules(table, RulesError(f"{error}\nThe table is wrong there. {found}"))
    cause = (
        "Its files are intact, so it was made by other rules, or by a faulty translation of these."
    )
    return blame_table(table, [found, *more, cause])


def blame_table(table: StoredTable, faults: list[str]) -> TableError:
    return table.fault(f"The table in {table.folder} is wrong. {' '.join(faults)}")


def rules_error_at(game: Game, state: int | None) -> RulesError | None:
    """What would make a new solve of a user's game go wrong at this state, if anything."""
    if state is None or built_in_name(game):
        return None
    probe = Probe(game)
    try:
        check_moves(probe, state, probe.facts(state))
        try:
            compiled = compiled_rules(game)
        except RulesError:
            return None  # a solve would use the plain rules too
        check_compiled_at(game, compiled, [state])
    except RulesError as error:
        return error
    return None


def _file_of(table: StoredTable, fault: RowFault) -> str:
    """The part that holds the row, or should."""
    parts = table.manifest.parts
    later = (
        part for part in parts if (part.tiers[-1][0], part.last_key) >= (fault.tier, fault.key)
    )
    return next(later, parts[-1]).file
