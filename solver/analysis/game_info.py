"""`solvox games` and `solvox rules`: the built-in games, and any game's rules page."""

import inspect
import re
import textwrap
from dataclasses import dataclass

from games.kit.errors import TableError
from games.kit.game import Game
from games.kit.options import HouseRule, Setting, every_setting, options_of
from games.text.position import after, legal_moves, start_position, write_position
from solver.loading.catalogue import CATALOGUE, title_of
from solver.loading.spec import GameLike, load_game, name_of
from solver.loading.user_files import users_code
from solver.results import Result, ResultList
from solver.tables.folders import Folder
from solver.tables.inventory import list_tables
from solver.tables.solving import open_stored

_EXAMPLE_PLIES = 3
_PAGE_WIDTH = 80
#: In a docstring, words for one setting alone: `{switch: words}` or `{option=setting: words}`.
_CONDITIONAL = re.compile(r"\{([\w-]+)(?:=([\w-]+))?: ([^{}]*)\}")
_MISERE = "Misère: whoever would win by the rules below loses, and whoever would lose wins."
_HOUSE_RULES = {
    "blocked": "The blocked cells, {}, are out of the game, and are written #.",
    "optional-flip": "The mover may skip the flip.",
    "diagonal-flips": (
        "A tile may flip diagonally too (NE, SE, SW, NW), so a line is locked only if no cell "
        "around it is empty."
    ),
    "start": "Play begins at '{}'.",
}


@dataclass(frozen=True)
class GameInfo(Result):
    name: str
    title: str
    #: Each option's default.
    options: dict[str, Setting]
    #: Whether the game has a table with those defaults.
    solved: bool
    #: The names of all its variants that have tables.
    tables: list[str]


@dataclass(frozen=True)
class RulesPage(Result):
    game: str
    title: str
    #: Paragraphs, with an empty line between them.
    rules: str
    notation: str
    options: dict[str, Setting]
    #: A few moves from the start, and the position that they lead to.
    example_moves: list[str]
    example_position: str

    def __str__(self) -> str:
        paragraphs = [f"{self.title} ({self.game})", *self.rules.split("\n\n"), self.notation]
        return "\n\n".join(
            textwrap.fill(text, _PAGE_WIDTH, break_on_hyphens=False) for text in paragraphs if text
        )


def games(*, tables: Folder | None = None) -> ResultList[GameInfo]:
    """Lists the built-in games, their options, and which of them are solved."""
    ready = [t.game for t in list_tables(tables=tables) if t.game and t.status == "ready"]
    listed: ResultList[GameInfo] = ResultList()
    for name, entry in CATALOGUE.items():
        game = load_game(name)
        base = name_of(game).partition(":")[0]
        variants = [each for each in ready if each.partition(":")[0] == base]
        if entry.misere:
            variants = [each for each in variants if each.endswith("misere")]
        defaults = every_setting(entry.kind, {})
        solved = name_of(game) in ready and _opens(game, tables)
        listed.append(GameInfo(name, title_of(game), defaults, solved, variants))
    return listed


def _opens(game: Game, tables: Folder | None) -> bool:
    """Tells whether the game's table opens. One with its name may be misplaced, or outdated."""
    try:
        open_stored(game, tables, solve=False)
    except TableError:
        return False
    return True


def rules(game: GameLike) -> RulesPage:
    """Returns a game's rules and notation, with an example."""
    loaded = load_game(game)
    text = inspect.cleandoc(type(loaded).__doc__ or "This game's class has no docstring.")
    for name, setting in loaded.options.items():
        text = text.replace(f"{{{name}}}", str(setting))
    text = _CONDITIONAL.sub(lambda found: _if_set(loaded, found), text)
    if house_rules := _house_rules(loaded):
        text += f"\n\nThese house rules override the above. {house_rules}"
    if loaded.options["misere"]:
        text = f"{_MISERE}\n\n{text}"
    with users_code():
        example = _example(loaded)
    settings = every_setting(type(loaded), loaded.options)
    return RulesPage(name_of(loaded), title_of(loaded), text, loaded.notation, settings, *example)


def _if_set(game: Game, found: re.Match[str]) -> str:
    """Returns the words of a conditional passage if its setting applies, and otherwise nothing."""
    name, wanted, words = found.groups()
    if name not in game.options:
        return found[0]
    setting = game.options[name]
    applies = bool(setting) if wanted is None else str(setting) == wanted
    return words if applies else ""


def _house_rules(game: Game) -> str:
    return " ".join(
        _HOUSE_RULES[name].format(setting)
        for name, setting in game.options.items()
        if isinstance(options_of(type(game))[name], HouseRule)
    )


def _example(game: Game) -> tuple[list[str], str]:
    """Returns the names of a few moves from the start, and the position that they lead to."""
    names, position = [], start_position(game)
    for _ in range(_EXAMPLE_PLIES):
        if moves := legal_moves(game, position.state):
            move = moves[len(moves) // 2]
            names.append(move.name)
            position = after(game, position, move)
    return names, write_position(game, position)
