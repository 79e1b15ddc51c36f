"""The centre of the window: the page, and what is shown around it."""
