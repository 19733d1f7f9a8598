"""Helpers with no Django in them, which any app's core may use."""
