"""What a team has already written. A document is stored as a session, whose turns are its passages."""
