"""Trains small GPTs on text and writes with them. No Qt and no printing."""
