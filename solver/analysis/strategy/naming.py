"""Between moves and their names, without naming every move of every position."""

import contextlib
from collections.abc import Iterator

from games.kit.game import Game, as_step, overrides
from games.text.position import find_move, legal_moves
from solver.loading.catalogue import built_in_name


class MoveNames:
    """Moves are those of the strategy's side, and each is known by the turn that it leads to."""

    def __init__(self, game: Game) -> None:
        self._game = game
        # In a built-in game no two moves of a position share a name, so each can be named alone.
        self._names_alone = built_in_name(game) is not None and not overrides(game, "named_moves")
        #: For each name: the bits that its moves have so far changed alike, and how.
        self._habits: dict[str, tuple[int, int]] = {}

    def name(self, state: int, child: int) -> str | None:
        """None if `named_moves` leaves it out."""
        if self._names_alone and (name := self._game.move_name(state, max(child, ~child))):
            return name
        return next((name for name, turn in self._named(state) if turn == child), None)

    def find(self, state: int, children: list[int], name: str) -> int | None:
        """The one of a state's children that a name stands for."""
        if self._names_alone and name in self._habits:
            steady, change = self._habits[name]
            likely = (state ^ change) & steady
            for child in [child for child in children if child & steady == likely]:
                if self._game.move_name(state, max(child, ~child)) == name:
                    return child
        found = self._find_among_all(state, name) if children else None
        if found is None or found not in children:
            return None
        steady, change = self._habits.get(name, (-1, state ^ found))
        self._habits[name] = steady & ~(change ^ state ^ found), change
        return found

    def _find_among_all(self, state: int, name: str) -> int | None:
        for each, turn in self._named(state):
            if each == name:
                return turn
        legal = legal_moves(self._game, state)
        move = find_move(self._game, legal, name) or find_move(self._game, legal, _respelt(name))
        return None if move is None else move.state if move.again else ~move.state

    def _named(self, state: int) -> Iterator[tuple[str, int]]:
        for move in self._game.named_moves(state):
            step = as_step(move.state)
            yield move.name, step.state if step.again else ~step.state


def _respelt(name: str) -> str:
    """A spreadsheet may write the move 3 as 3.00 or 3E+00."""
    with contextlib.suppress(ValueError):
        if float(name).is_integer():
            return str(int(float(name)))
    return name
