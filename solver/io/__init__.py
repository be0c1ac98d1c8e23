"""Results as people see them, and the files that people bring and take away."""
