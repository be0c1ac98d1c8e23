"""The games whose tables are kept in git. `make tiny-tables` solves them again."""

TINY = ("tictactoe", "misox", "diox", "quox", "tactox", "blox", "oddswins", "winners-or-losers")
