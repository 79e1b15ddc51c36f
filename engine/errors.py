class UnderstudyError(Exception):
    """A problem that the user can act on. Its message is one plain line that names the cause."""


def summary(error: BaseException) -> str:
    """Describe an unexpected error in one line."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
