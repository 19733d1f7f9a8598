"""The one exception to append-only. This removes text from records; each app above scrubs its own copies."""
