"""The page, and the file that it is saved to."""
