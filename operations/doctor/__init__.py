"""Checking an installation, and saying how to mend what is wrong."""
