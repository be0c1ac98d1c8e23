"""With no table, a short walk from the start is all that can tell what play never reaches."""

import heapq
import itertools

from games.kit.game import Game
from games.kit.limits import MOVES
from games.kit.scoring import result
from games.kit.steps import state_of
from games.loading.user_file import users_code
from solver.model.oracle import Address

_MOST_MOVES = 20_000


class NearStart:
    """It walks the lowest tiers first, and only as far as its questions need."""

    def __init__(self, game: Game) -> None:
        self._game, self._moves = game, 0
        with users_code():
            start = game.canonical(game.start())
            self._seen = {start}
            self._waiting = [(game.tier(start), 0, start)]

    def rules_out(self, address: Address) -> bool:
        with users_code():
            while address.key not in self._seen:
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
            if (key := game.canonical(child)) not in self._seen:
                self._seen.add(key)
                heapq.heappush(self._waiting, (game.tier(key), self._moves, key))
