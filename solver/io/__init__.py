"""Reads users' files, writes their outputs, and shows results as text or HTML."""
