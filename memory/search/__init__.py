"""Ranking records by their words and by their meaning."""
