"""Whether a stored table is for these very rules."""
