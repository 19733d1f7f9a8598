"""Single sign-on by OpenID Connect."""

CALLBACK_PATH = "/sso/callback/"
"""Providers have it registered, so it never changes."""
