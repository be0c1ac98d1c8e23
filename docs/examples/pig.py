from typing import ClassVar

from games import LOSS, Fields, Game, Step


class Pig(Game):
    """Roll a die, and add it to your turn's total. Then hold, to bank that total, or roll again.
    A 1 ends your turn with nothing. The first to bank {goal} wins.
    """

    throws: ClassVar = {"1": 1, "2": 1, "3": 1, "4": 1, "5": 1, "6": 1}

    def __init__(self, goal: int = 100):
        self.goal = goal
        self.fields = Fields(mine=goal - 1, theirs=goal, turn=goal - 1)

    def start(self):
        return self.fields.pack(mine=0, theirs=0, turn=0)

    def moves_after(self, state, throw):
        mine, theirs, turn = self.fields.unpack(state)
        turn = turn + throw + 1 if throw else 0
        banked = min(mine + turn, self.goal)
        yield self.fields.pack(mine=theirs, theirs=banked, turn=0)
        if turn and banked < self.goal:
            yield Step(self.fields.pack(mine, theirs, turn), again=True)

    def ending(self, state):
        return LOSS if self.fields.unpack(state).theirs == self.goal else None

    def tier(self, state):
        mine, theirs, _ = self.fields.unpack(state)
        return mine + theirs

    def move_name(self, state, child):
        return "roll" if self.fields.unpack(child).turn else "hold"
