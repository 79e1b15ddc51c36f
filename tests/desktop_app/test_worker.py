"""The worker's promises: order, cancelling, and no lost error."""

import itertools
import threading

import pytest

from desktop_app.worker import Job, Worker


@pytest.fixture
def worker(qapp):
    worker = Worker("test", qapp)
    yield worker
    worker.close()
    worker.join()
    worker.deleteLater()


@pytest.mark.parametrize("error", [RuntimeError("kernel fault"), BaseException("kernel fault")])
def test_any_error_is_reported_after_the_events_before_it(worker, qtbot, error, monkeypatch):
    monkeypatch.setattr("sys.excepthook", lambda *_: None)

    def steps():
        yield 1
        raise error

    seen = []
    for _ in range(2):  # The thread outlives the first.
        worker.start(Job(steps(), seen.extend, seen.append))
    qtbot.waitUntil(lambda: len(seen) == 4)
    assert seen[0] == 1 and "kernel fault" in seen[-1]


def test_an_urgent_job_goes_first_and_a_cancelled_one_is_closed(worker, qtbot):
    closed = threading.Event()

    def endless():
        try:
            yield from itertools.count()
        finally:
            closed.set()

    counted, ends = [], []
    background = worker.start(Job(endless(), counted.extend, ends.append))
    qtbot.waitUntil(lambda: bool(counted))
    worker.start(Job((letter for letter in "abc"), lambda _: None, ends.append, urgent=True))
    qtbot.waitUntil(lambda: bool(ends))
    background.cancel()
    qtbot.waitUntil(closed.is_set)
    assert ends == [""]
