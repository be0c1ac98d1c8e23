"""Turns a name or a file into a game, and tells whether two games have the same rules."""
