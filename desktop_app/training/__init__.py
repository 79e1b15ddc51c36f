"""Choosing text, starting a run and watching it."""
