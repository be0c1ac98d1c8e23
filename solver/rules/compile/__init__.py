"""Turns a game's functions into machine code."""
