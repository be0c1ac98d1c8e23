"""What a game is made of: the base classes, options, grids, fields and notation."""
