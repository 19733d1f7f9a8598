"""Recall by meaning: a local model, the vectors that it gives, and the work of keeping them up."""
