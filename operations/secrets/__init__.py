"""Scanning stored records with today's masking rules, and erasing those that hold a secret."""
