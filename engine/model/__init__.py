"""The one GPT, its configuration and its cache."""
