"""Whether memory helps, what waits, and which records are dead weight."""
