"""Matching a record's cues with what a coding agent is about to do. It runs before every tool call."""
