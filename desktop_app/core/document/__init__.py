"""The text in the page, and the file that it is saved to."""
