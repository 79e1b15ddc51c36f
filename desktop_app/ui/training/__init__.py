"""The dialogs that start a run, and the panel that shows it."""
