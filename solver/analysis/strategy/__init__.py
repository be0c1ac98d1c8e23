"""Small strategies that secure a game's value, and proofs of them from the rules alone."""
