"""`understudy doctor`."""

from argparse import Namespace


def doctor(_: Namespace) -> None:
    from engine.doctor import report

    for line in report():
        print(line, flush=True)
