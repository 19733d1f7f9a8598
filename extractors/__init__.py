"""Triage and meeting notes: deterministic, offline and free."""
