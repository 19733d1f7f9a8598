from django.dispatch import Signal

skill_changed = Signal()
"""Sent with `skill` and `actor`, in the transaction that stores a new version."""
