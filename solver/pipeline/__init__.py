"""From a game to its open table."""
