"""Dropping a space's old transcripts, and settling what a disabled person leaves."""
