"""Mistakes in a game's rules that only a whole solve may meet."""

from games.kit.errors import STATE_BITS, TIERS, RulesError
from games.kit.game import Game
from games.text.position import position_of, write_position
from solver.runtime.os_errors import DamagedWorkError

NO_MOVE = "The position {} is not finished, but has no move (for some throw, if there are throws)."
TIER_FALLS = "A move from {} goes back to an earlier tier. A move must never lower tier()."
BAD_TIER = f"A move from {{}} leads to a tier that is not from 0 to {TIERS - 1:,}."
TOO_WIDE = (
    f"A move from {{}} leads to a negative state, or one past the limit of {STATE_BITS} bits."
)
UNSTEADY = "The rules give different moves to {} at different times. They must use only the state."
REPEATS = (
    "Play from {} can repeat a position, which a scored game must never do: its points could add "
    "up without end. Add a count of moves to the state, and end the game at a limit."
)


class UnsteadyRulesError(DamagedWorkError, RulesError):
    """The moves that earlier units saved are not those that the rules give now."""


class BrokenRuleError(Exception):
    """Raised by a unit of work, which may be on a machine that cannot write the position."""

    def explain(self, game: Game) -> RulesError:
        message, state = self.args
        kind = UnsteadyRulesError if message == UNSTEADY else RulesError
        return kind(message.format(repr(write_position(game, position_of(game, state)))))
