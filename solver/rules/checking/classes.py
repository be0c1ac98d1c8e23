"""A game without its symmetries."""

from collections.abc import Iterable

from games.kit.game import Game, Value, is_scored
from games.kit.steps import Points, Step


def unreduced(game: Game) -> Game:
    """A game without its symmetries, so that `expand` gives the children as they were yielded."""
    wrapper = _Unreduced()
    wrapper.options["misere"] = game.options["misere"]
    vars(wrapper).update(game=game, throws=game.throws, scored=is_scored(game))
    return wrapper


class _Unreduced(Game):
    game: Game

    def start(self) -> int:
        return self.game.start()

    def moves(self, state: int) -> Iterable[int | Step]:
        yield from self.game.moves(state)

    def moves_after(self, state: int, throw: int) -> Iterable[int | Step]:
        yield from self.game.moves_after(state, throw)

    def ending(self, state: int) -> Value | Points | None:
        return self.game.ending(state)

    def canonical(self, state: int) -> int:
        return state

    def format(self, state: int) -> str:
        return self.game.format(state)
