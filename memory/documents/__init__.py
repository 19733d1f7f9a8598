"""Records and the team's documents: what is written there already, and writing a decision out."""
