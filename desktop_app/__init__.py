"""The window and the command line: two thin consumers of the engine."""
