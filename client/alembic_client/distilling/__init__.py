"""Distilling with the coding agent of the person at this machine."""
