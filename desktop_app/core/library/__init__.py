"""The saved models, and which of them is selected."""
