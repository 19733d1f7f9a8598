"""Finding what a record rests on in the code, and comparing that with the default branch."""
