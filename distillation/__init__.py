"""Distillation: plan the requests, pay for each once, and write only what passes the check."""
