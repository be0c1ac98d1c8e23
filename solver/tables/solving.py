"""Takes a game to its open table: finds the table, adopts an older one, or solves the game.

What only a solve needs is imported when one begins, so that a query does not wait for it.
"""

import shlex

from games.kit.errors import TableError
from games.kit.game import Game
from solver.loading.spec import GameLike, load_game, name_of
from solver.results import Summary
from solver.runtime.job import Resources
from solver.runtime.progress import QUIET, Progress, value_limit
from solver.tables.adopting import adopted_table, check_trusted_symmetries
from solver.tables.folders import Folder, tables_folder
from solver.tables.identity import Place, locate
from solver.tables.stored import StoredTable


def solve(
    game: GameLike,
    *,
    tables: Folder | None = None,
    force: bool = False,
    table: bool = True,
    value_only: bool = False,
    seconds: float | None = None,
    threads: int | None = None,
    memory: str | int | None = None,
    cluster: str | None = None,
    trust_symmetries: bool = False,
    progress: Progress = QUIET,
) -> Summary:
    """Solves a game and stores its table, or returns at once if the table is there.

    `force` solves it again. `table=False` finds the start's value and remoteness, and stores
    nothing. `value_only` leaves out the remoteness too, which lets a quicker engine answer.
    `seconds` makes that give up after so long, with a ResourceError that says what it had proved.
    `memory` caps the process, as in "600M". `cluster` is "local" or a Dask scheduler's address.
    `trust_symmetries` saves the time that checking the symmetries of your own game takes.

    >>> solver.solve("tictactoe").value
    'draw'
    """
    loaded = load_game(game)
    limit = value_limit(value_only, seconds)
    resources = Resources(
        threads, memory, cluster, progress, time_limit=limit, trust_symmetries=trust_symmetries
    )
    return solved(loaded, tables, resources, force, table, value_only)[0]


def solved(
    game: Game,
    tables: Folder | None,
    resources: Resources,
    force: bool,
    table: bool,
    value_only: bool,
) -> tuple[Summary, StoredTable | None]:
    """Does the work of `solve`. It returns any table too, as a temporary one cannot be reopened."""
    if table and not value_only:
        stored = solved_table(game, tables, resources, force)
        return stored.summary, stored
    from solver.tables.building import solve_start

    return solve_start(game, resources, tables_folder(tables), value_only=value_only), None


def solved_table(
    game: Game, tables: Folder | None, resources: Resources, force: bool
) -> StoredTable:
    """Returns the game's table, solved if need be, with no part missing or cut short."""
    place = locate(game, tables)
    if not force and place.paths.has_table() and place.paths.has_leftovers():
        from solver.tables.building import tidy_leftovers

        tidy_leftovers(place)
    table = None if force else _existing_table(game, place, resources)
    if table is None:
        from solver.tables.building import new_table

        table = new_table(game, place, resources, force)
    if table.bytes <= resources.tuning.bytes_checked:
        table.check_files()
    else:
        table.check_sizes()
    check_trusted_symmetries(table, resources)
    return table


def open_stored(
    game: GameLike,
    tables: Folder | None,
    solve: bool,
    progress: Progress = QUIET,
    memory: str | int | None = None,
    *,
    trust_symmetries: bool = False,
) -> StoredTable:
    """Returns a game's table. A missing one is solved, or without `solve` raises TableError."""
    loaded = load_game(game)
    resources = Resources(memory=memory, progress=progress, trust_symmetries=trust_symmetries)
    place = locate(loaded, tables)
    table = _existing_table(loaded, place, resources)
    if table is None:
        if not solve:
            raise _no_table(loaded, place, is_default_folder=tables is None)
        if not place.obstacle(loaded):
            progress.notice(f"There is no table of {name_of(loaded)} yet. Solving it now.")
        from solver.tables.building import new_table

        table = new_table(loaded, place, resources, force=False)
    check_trusted_symmetries(table, resources)
    return table


def _existing_table(game: Game, place: Place, resources: Resources) -> StoredTable | None:
    is_storable = not place.obstacle(game)
    if not (is_storable and place.paths.has_table()):
        adopted = adopted_table(game, place, resources)
        if adopted is not None:
            return adopted
    if is_storable and place.paths.has_table():  # another process may just have adopted it
        return StoredTable(game, place.paths, place.identity, resources.tuning)
    return None


def _no_table(game: Game, place: Place, is_default_folder: bool) -> TableError:
    name, folder = name_of(game), place.paths.folder.parent
    if obstacle := place.obstacle(game):
        return TableError(f"No table of {name} is ever stored, so it must be solved. {obstacle}")
    where = [] if is_default_folder else ["--tables", str(folder)]
    command = shlex.join(["solvox", "solve", name, *where])
    return TableError(f"{folder} has no table of {name}. Solve it with: {command}")
