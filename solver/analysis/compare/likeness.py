"""Whether two games are known to give a state the same meaning, going by what they declare."""

from games.kit.game import Game
from games.kit.options import Setting
from games.kit.start import chosen_start
from games.loading.catalogue import built_in_name
from games.loading.digest import same_code


def same_methods(one: Game, other: Game, *methods: str) -> bool:
    """True only if each method is sure to give the same result in both games, for every state."""
    if _shape(one) != _shape(other):
        return False
    if built_in_name(one) and built_in_name(other):
        methods += ("symmetries",) * ("canonical" in methods)  # which it calls
        return all(getattr(type(one), name) is getattr(type(other), name) for name in methods)
    return same_code(one, other, *methods)


def _shape(game: Game) -> dict[str, object]:
    """The settings that could change what a state means."""
    rule_only = game.rule_only_options if built_in_name(game) else ()
    neutral = {"misere", *rule_only, *["start"] * bool(chosen_start(game))}
    shape: dict[str, object] = {k: v for k, v in game.options.items() if k not in neutral}
    if not rule_only and not built_in_name(game):  # it may be set after __init__
        shape |= {f".{k}": v for k, v in vars(game).items() if isinstance(v, Setting)}
    return shape
