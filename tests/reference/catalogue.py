"""The reference for each built-in game."""

from tests.reference import magic, pencil, published

KINDS = {
    "rubiks-magic": magic.RubiksMagic,
    "tictactoe": pencil.TicTacToe,
    "wildox": pencil.Wildox,
    "diox": pencil.Diox,
    "quox": pencil.Quox,
    "tactox": pencil.Tactox,
    "blox": pencil.Blox,
    "oddswins": pencil.Oddswins,
    "winners-or-losers": pencil.WinnersOrLosers,
    "connect-four": published.ConnectFour,
    "quixo": published.Quixo,
}


def reference(name, options):
    """`options` is every option by its dashed name. Misère is left to the solver."""
    settings = {key.replace("-", "_"): to for key, to in options.items() if key != "misere"}
    return KINDS[name](**settings)
