"""Moving a session, with all that was made from it, to another space."""
