"""Strongly solve two-player games."""
