"""The window and the command line: two consumers of the engine."""
