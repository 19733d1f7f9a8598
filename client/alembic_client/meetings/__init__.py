"""Reading a meeting's transcript or minutes as turns."""
