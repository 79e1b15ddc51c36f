"""Pretrained models to start from: which there are, fetching them, and reading their files."""
