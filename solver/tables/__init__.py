"""Table format 1: where tables live, and how they are written and read."""
