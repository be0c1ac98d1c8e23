from games import Game, Points, Step


class Coins(Game):
    """Take the coin at either end of a row. A penny earns another turn. The last coin is a debt."""

    scored = True
    worths = (3, 1, 9, 2, 1, 7, 4)

    def start(self):
        return len(self.worths) - 1

    def moves(self, state):
        first, last = divmod(state, 8)
        for coin, rest in (first, state + 8), (last, state - 1):
            yield Step(rest, again=self.worths[coin] == 1, points=self.worths[coin])

    def ending(self, state):
        first, last = divmod(state, 8)
        return Points(-self.worths[last]) if first == last else None
