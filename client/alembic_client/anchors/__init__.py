"""Finding the files, names and branch that a record rests on, and comparing them with the repository's default branch."""
