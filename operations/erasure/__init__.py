"""Erasure reaches into every app, so it lives above them all."""
