"""Questions that a solved table answers."""
