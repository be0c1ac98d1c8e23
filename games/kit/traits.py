"""What kind of game this is. A class declares it, and a subclass may forfeit it."""

from games.kit.game import Game

# A subclass may override these and still be the same game.
_NOT_RULES = {
    *("title", "notation", "appearance", "shorthands", "version", "rule_only_options"),
    *("format", "parse", "mover", "move_name", "named_moves"),
}


def keeps_rules_of(game: Game, kind: type[Game]) -> bool:
    """Whether the game is of this class, with none of the class's rules overridden."""
    if not isinstance(game, kind):
        return False
    added = [game, *(each for each in type(game).__mro__ if each not in kind.__mro__)]
    rules = {name for name in dir(kind) if not name.startswith("__")} - _NOT_RULES | {"__init__"}
    return all(rules.isdisjoint(vars(each)) for each in added)
