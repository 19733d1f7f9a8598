"""Posting to a team's chat."""
