"""The Writing panel."""
