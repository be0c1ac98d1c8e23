from typing import ClassVar

from games import DRAW, LOSS, Game


class Duel(Game):
    """Take turns to shoot. One shot in three hits, and after a miss you may offer a truce."""

    throws: ClassVar = {"hit": 1, "miss": 2}

    def start(self):
        return 0

    def moves_after(self, state, throw):
        return [1] if throw == 0 else [0, 2] if state == 0 else [0, 3]

    def ending(self, state):
        return LOSS if state == 1 else DRAW if state == 3 else None
