"""Saved models: their file format and their folder."""
