from typing import ClassVar

from games import LOSS, Game


class Dice(Game):
    """Take one counter, or on a high throw up to two. Whoever takes the last one wins."""

    throws: ClassVar = {"low": 2, "high": 1}

    def start(self):
        return 7

    def moves_after(self, state, throw):
        return range(max(state - 1 - throw, 0), state)

    def ending(self, state):
        return None if state else LOSS

    def tier(self, state):
        return 7 - state
