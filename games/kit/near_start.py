"""With no table, a short walk from the start is all that can tell what play never reaches."""

import heapq
import itertools
import threading

from games.kit.errors import MOVES
from games.kit.game import Game, images_of
from games.kit.scoring import result
from games.kit.steps import state_of

_MOST_MOVES = 20_000


class NearStart:
    """It walks the lowest tiers first, and only as far as its questions need.

    Play may begin at any image of the start. Beyond that, it relies only on proved symmetries.
    """

    def __init__(self, game: Game, *, uses_symmetries: bool) -> None:
        self._key = game.canonical if uses_symmetries else int
        self._game, self._moves = game, 0
        self._walking = threading.Lock()
        self._seen: set[int] = set()
        self._waiting: list[tuple[int, int, int]] = []

    def rules_out(self, address: tuple[int, int]) -> bool:
        """Whether play is known never to reach a state, which is given after its tier."""
        tier, key = address[0], self._key(address[1])
        with self._walking:
            if not self._seen:
                for start in images_of(self._game, self._game.start()):
                    self._meet(start)
            while key not in self._seen:
                if not self._waiting or self._waiting[0][0] > tier:
                    return True
                if self._moves > _MOST_MOVES:
                    break
                self._visit(heapq.heappop(self._waiting)[-1])
        return False

    def _visit(self, state: int) -> None:
        game = self._game
        moves = () if result(game, state) else itertools.islice(game.moves(state), MOVES)
        for child in map(state_of, moves):
            self._moves += 1
            self._meet(child)

    def _meet(self, state: int) -> None:
        if (key := self._key(state)) not in self._seen:
            self._seen.add(key)
            heapq.heappush(self._waiting, (self._game.tier(key), self._moves, key))
