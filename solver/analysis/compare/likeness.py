"""Whether two games are known to give a state the same meaning."""

from games.kit.game import Game, chosen_start
from games.kit.options import Setting
from solver.loading.catalogue import built_in_name
from solver.loading.digest import same_code


def same_methods(one: Game, other: Game, *methods: str) -> bool:
    """True only if each method is sure to give the same result in both games, for every state.

    Only the built-in games are taken at their word, since tests cover what they declare.
    """
    if not (built_in_name(one) and built_in_name(other)):
        return same_code(one, other, *methods)
    methods += ("symmetries",) * ("canonical" in methods)  # which it calls
    is_shared = all(getattr(type(one), name) is getattr(type(other), name) for name in methods)
    return is_shared and _shape(one) == _shape(other)


def _shape(game: Game) -> dict[str, Setting]:
    """The settings that could change what a state means."""
    neutral = {"misere", *game.rule_only_options, *["start"] * bool(chosen_start(game))}
    return {name: setting for name, setting in game.options.items() if name not in neutral}
