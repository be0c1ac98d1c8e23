"""Every position of a game by its text, solved by the naive reference with no symmetry."""

from fractions import Fraction
from functools import cache

from games.kit.notation import split_mover
from games.text.position import position_of
from solver.loading.spec import load_game
from tests.reference import naive


class _Adapter(naive.Rules):
    def __init__(self, game):
        self.game, self.start = game, game.start()

    def ending(self, state):
        return self.game.ending(state) and str(self.game.ending(state))

    def moves(self, state):
        return {move.name: move.state for move in self.game.named_moves(state)}

    def throws(self, state):
        weights = list(self.game.throws.values())
        return [
            (Fraction(weight, sum(weights)), dict(enumerate(self.game.moves_after(state, throw))))
            for throw, weight in enumerate(weights)
        ]


@cache
def values_by_board(spec):
    """For each board's text, a (mover or "", value) for each state that shows it."""
    game = load_game(spec)
    if game.throws:
        values = {
            state: dict(zip(chances, ("win", "draw", "loss"), strict=True)).get(1)
            for state, chances in naive.solve_chances(
                _Adapter(game), game.options["misere"]
            ).items()
        }
    else:
        values = {s: v for s, (v, _) in naive.solve(_Adapter(game), game.options["misere"]).items()}
    boards = {}
    for state, value in values.items():
        mover = position_of(game, state, otherwise="").to_move
        boards.setdefault(split_mover(game.format(state))[0], []).append((mover, value))
    return boards
