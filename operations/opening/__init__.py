"""Opening an installation that one person has used alone to a second."""
