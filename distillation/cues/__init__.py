"""Asking a model for the cues of records that stand and have none."""
