"""A copy of a game for a cluster's workers, which open it only if a position needs plain Python."""

import functools
import pickle

from games.kit.errors import RulesError
from games.kit.game import Game
from solver.loading.user_files import file_of
from solver.runtime.machine import require


def packed(game: Game) -> bytes | str:
    """The game with the code of its files, or else why that cannot be had."""
    file = file_of(type(game))
    try:
        cloudpickle = require("cloudpickle", "cluster")
        for module in file.modules[:1] if file else ():  # its helpers cannot be imported anyway
            cloudpickle.register_pickle_by_value(module)
        return cloudpickle.dumps(game)
    except Exception as error:
        return str(error)


@functools.lru_cache(maxsize=1)
def unpacked(game: bytes | str) -> Game:
    try:
        if isinstance(game, str):
            raise pickle.PicklingError(game)
        return pickle.loads(game)
    except Exception as error:
        raise RulesError(
            "A position needs the rules in plain Python, and the game could not be sent to the "
            f"cluster's workers ({error}). Solve without --cluster."
        ) from None
