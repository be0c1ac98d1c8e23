"""The `start` option: any game, begun at a position that it can read."""

import copy
import inspect

from games.kit.errors import PositionError, quoted
from games.kit.game import ChosenStart, Game
from games.kit.options import in_order
from games.text.position import start_position, write_position
from games.text.reading import Reader


def started_at(game: Game, text: str) -> Game:
    """The variant of a game that begins at a position."""
    usual, reader = start_position(game), Reader(game)
    try:
        turns = reader.turns(text)
        # Play need not reach a start, so either player could move on any board but the usual one.
        position = usual if usual in turns else reader.only(turns)
    except PositionError as error:
        raise PositionError(f"The start {quoted(text)} does not read. {error}") from error
    if position == usual:
        return game
    variant = copy.copy(game)
    options = game.options | {"start": write_position(game, position)}
    vars(variant)["options"] = in_order(type(game), options)
    # A user's rules may call self.start(), say for the full board. They must get the usual one.
    vars(variant).update({name: getattr(game, name) for name in _users_methods(type(game))})
    vars(variant)["start"] = ChosenStart(position.state, position.to_move, usual.state)
    return variant


def _users_methods(kind: type[Game]) -> list[str]:
    return [
        name
        for base in kind.__mro__
        if base.__module__.partition(".")[0] != "games"
        for name, member in vars(base).items()
        if not name.startswith("__") and inspect.isroutine(member) and callable(member)
    ]
