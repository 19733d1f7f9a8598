"""Where a record came from, what rests on it, and who was shown it."""
