"""What the `start` option leaves on a game. games/text/start.py reads the option."""

from typing import NamedTuple

from games.kit.game import Game


class ChosenStart(NamedTuple):
    """Stands in for the game's `start` method."""

    state: int
    to_move: str
    usual_state: int

    def __call__(self) -> int:
        return self.state


def chosen_start(game: Game) -> ChosenStart | None:
    start = vars(game).get("start")
    return start if isinstance(start, ChosenStart) else None


def usual_start(game: Game) -> int:
    """The first state that the rules give, whatever the `start` option says."""
    chosen = chosen_start(game)
    return chosen.usual_state if chosen else game.start()
