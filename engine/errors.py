class UnderstudyError(Exception):
    """A problem that the user can act on. Its message is one plain line that names the cause."""


class DeviceError(UnderstudyError):
    """Work cannot go on where it is, for want of memory or right answers. The CPU might do it."""


def summary(error: BaseException) -> str:
    """Describe an unexpected error in one line."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
