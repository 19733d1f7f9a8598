"""Reports by agents that a record is wrong, outdated or beside the point."""
