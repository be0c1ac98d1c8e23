"""The way to compiled rules that imports numba only when it is taken."""

from games.kit.errors import RulesError
from games.kit.game import Game
from solver.rules.plain import PlainRules, Rules
from solver.runtime.progress import Progress


def compiled_rules(game: Game) -> Rules:
    """Raises RulesError, with the user's file and line, if the rules cannot be compiled."""
    from solver.rules.compile.compiled import CompiledRules  # imports numba

    rules = CompiledRules(game)
    rules.prepare()
    return rules


def fastest_rules(game: Game, progress: Progress) -> Rules:
    """Compiled if they can be, and otherwise plain, with a notice."""
    try:
        return compiled_rules(game)
    except RulesError:
        progress.notice("These rules do not compile, so this is slow. `solvox check` says why.")
        return PlainRules(game)
