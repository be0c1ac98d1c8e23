"""With no table, a short walk from the start is all that can tell what play never reaches."""

import heapq
import itertools

from games.kit.game import Game, images_of
from games.kit.limits import MOVES
from games.kit.scoring import result
from games.kit.steps import state_of
from games.loading.catalogue import has_unproved_symmetry
from games.loading.user_file import users_code
from solver.model.oracle import Address

_MOST_MOVES = 20_000


class NearStart:
    """It walks the lowest tiers first, and only as far as its questions need.

    Play may begin at any image of the start. Beyond that, it relies only on proved symmetries.
    """

    def __init__(self, game: Game) -> None:
        self._game, self._moves = game, 0
        self._key = int if has_unproved_symmetry(game) else game.canonical
        with users_code():
            self._seen = set(map(self._key, images_of(game, game.start())))
            self._waiting = sorted((game.tier(start), 0, start) for start in self._seen)

    def rules_out(self, address: Address) -> bool:
        with users_code():
            key = self._key(address.key)
            while key not in self._seen:
                if not self._waiting or self._waiting[0][0] > address.tier:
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
            if (key := self._key(child)) not in self._seen:
                self._seen.add(key)
                heapq.heappush(self._waiting, (game.tier(key), self._moves, key))
