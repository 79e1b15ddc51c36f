"""Trains small GPTs on text and writes with them. No Qt and no printing."""

__version__ = "0.1.0"
