"""Kayles with a die: a game of chance, built on the file beside it."""

from typing import ClassVar

from kayles import Kayles


class DiceKayles(Kayles):
    """Throw a die before each turn. On 1 to 4, knock down one pin. On 5 or 6, you may knock down
    two that stand side by side instead. Whoever knocks down the last pin wins.
    """

    throws: ClassVar = {"low": 4, "high": 2}

    def moves_after(self, state, throw):
        for child in self.moves(state):
            if throw == 1 or (state - child).bit_count() == 1:
                yield child
