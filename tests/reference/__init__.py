"""The games and a solver, written naively on strings with no symmetry.

Nothing here imports `games` or `solver`: the tests hold the product against this second opinion.
"""
