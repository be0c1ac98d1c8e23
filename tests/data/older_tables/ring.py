from games import LOSS, Game


class Ring(Game):
    """Move a counter one or four places round a ring. Whoever lands on place 0 wins."""

    def start(self):
        return 5

    def moves(self, state):
        return [(state + 1) % 13, (state + 4) % 13]

    def ending(self, state):
        return None if state else LOSS
