"""Checks of a game's rules: on playouts, of its notation, its symmetries and its impartiality."""
