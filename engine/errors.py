class UnderstudyError(Exception):
    """A problem that the user can act on. Its message is one plain line that names the cause."""
