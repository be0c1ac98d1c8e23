"""Applies a game's rules to arrays of states, as plain Python or compiled, and checks them."""
