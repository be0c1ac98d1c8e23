"""The way to compiled rules that imports numba only when it is taken."""

from games.kit.game import Game
from solver.rules.plain import Rules


def compiled_rules(game: Game) -> Rules:
    """Raises RulesError, with the user's file and line, if the rules cannot be compiled."""
    from solver.rules.compile.compiled import CompiledRules  # imports numba

    rules = CompiledRules(game)
    rules.prepare()
    return rules
