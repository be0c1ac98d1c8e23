"""A game's rules on arrays of states: plain, compiled, and checked against each other."""
