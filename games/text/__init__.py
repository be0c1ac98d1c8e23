"""Positions and moves as people write them, and how boards look and are clicked."""
