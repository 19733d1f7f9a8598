"""Cron declarations that really run, as ordinary turns under the ordinary budgets."""
