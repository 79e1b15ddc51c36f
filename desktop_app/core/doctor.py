"""The job behind Help > Check This Computer."""

from desktop_app.core.worker import Steps


def check_computer() -> Steps[str]:
    from engine.doctor import report  # Imports torch.

    yield from report()
