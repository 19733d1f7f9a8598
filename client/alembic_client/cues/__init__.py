"""Matching a record's cues with what a coding agent is about to do. It is plain code, and runs before every tool call."""
