"""The saved models, as the window lists them."""
