"""What a game is made of: the base classes, options, grids, boards as text, and limits."""
