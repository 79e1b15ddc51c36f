"""The worker's promises: order, fair turns, cancelling, and no lost error."""

import itertools
import threading

import pytest

from desktop_app.core.worker import BACKGROUND_WAIT_SECONDS, Lane, LatestJob, Worker


class Timeline:
    """A fake clock that only the jobs' steps move, and a log of those steps."""

    def __init__(self):
        self.now = 0.0
        self.log = []
        self.gate = threading.Event()  # Holds the first step until every job is submitted.

    def steps(self, name, seconds, count=None):
        self.gate.wait(60)
        for _ in itertools.islice(itertools.count(), count):
            self.now += seconds
            self.log.append(name)
            yield


@pytest.fixture
def timeline():
    return Timeline()


@pytest.fixture
def worker(qapp, timeline):
    worker = Worker("test", qapp, clock=lambda: timeline.now)
    yield worker
    timeline.gate.set()
    worker.close()
    worker.join()
    worker.deleteLater()


def _run_until_finished(job, timeline, qtbot):
    timeline.gate.set()
    qtbot.waitUntil(lambda: not job.is_running)
    return list(timeline.log)


def _between(log, name):
    """Return the part of the log from a job's first step to its last."""
    return log[log.index(name) : len(log) - log[::-1].index(name)]


@pytest.mark.parametrize("error", [RuntimeError("kernel fault"), BaseException("kernel fault")])
def test_any_error_is_reported_after_the_events_before_it(worker, qtbot, error, monkeypatch):
    monkeypatch.setattr("sys.excepthook", lambda *_: None)

    def steps():
        yield 1
        raise error

    seen = []
    for _ in range(2):  # The thread outlives the first.
        worker.submit(steps(), Lane.BACKGROUND, on_events=seen.extend, on_finished=seen.append)
    qtbot.waitUntil(lambda: len(seen) == 4)
    assert seen[0] == 1 and "kernel fault" in seen[-1]


def test_jobs_in_one_lane_never_interleave(worker, timeline, qtbot):
    worker.submit(timeline.steps("first", 1, count=3), Lane.LIBRARY)
    second = worker.submit(timeline.steps("second", 1, count=3), Lane.LIBRARY)
    assert _run_until_finished(second, timeline, qtbot) == ["first"] * 3 + ["second"] * 3


def test_an_endless_job_shares_time_equally_with_another_lane(worker, timeline, qtbot):
    worker.submit(timeline.steps("write", 0.01), Lane.INTERACTIVE)
    export = worker.submit(timeline.steps("export", 1, count=5), Lane.LIBRARY)
    log = _between(_run_until_finished(export, timeline, qtbot), "export")
    assert log.count("write") == pytest.approx(4 * 100, rel=0.05)


def test_a_short_interactive_job_has_the_thread_to_itself(worker, timeline, qtbot):
    worker.submit(timeline.steps("train", 0.01), Lane.BACKGROUND)
    steps = timeline.steps("write", 0.9 * BACKGROUND_WAIT_SECONDS / 100, count=100)
    write = worker.submit(steps, Lane.INTERACTIVE)
    timeline.gate.set()
    qtbot.waitUntil(lambda: not write.is_running)
    # At most one step, which the thread may take before it sees that the writing has begun.
    assert _between(list(timeline.log), "write").count("train") <= 1


@pytest.mark.parametrize(("is_expedited", "share"), [(False, 1 / 21), (True, 1 / 2)])
def test_a_background_job_is_slowed_but_not_starved(worker, timeline, qtbot, is_expedited, share):
    worker.submit(timeline.steps("write", 0.01), Lane.INTERACTIVE)
    train = worker.submit(timeline.steps("train", 0.5, count=5), Lane.BACKGROUND)
    if is_expedited:
        train.expedite()
    log = _between(_run_until_finished(train, timeline, qtbot), "train")
    training_seconds = 4 * 0.5
    writing_seconds = 0.01 * log.count("write")
    assert training_seconds / (training_seconds + writing_seconds) == pytest.approx(share, rel=0.05)


def test_a_replaced_job_is_closed_first_and_reports_nothing(worker, qtbot):
    order = []

    def endless():
        try:
            yield from itertools.count()
        finally:
            order.append("closed")

    def replacement():
        order.append("started")
        yield "new"

    old_events = []
    results = []
    latest = LatestJob(worker, Lane.INTERACTIVE)
    latest.start(endless(), on_events=old_events.extend, on_finished=results.append)
    qtbot.waitUntil(lambda: bool(old_events))
    old_events.clear()
    latest.start(replacement(), on_events=results.extend, on_finished=results.append)
    qtbot.waitUntil(lambda: not latest.is_running)
    assert order == ["closed", "started"]
    assert results == ["new", ""]
    assert not old_events


def test_stopping_a_job_reports_its_end_once(worker, timeline):
    errors = []
    latest = LatestJob(worker, Lane.INTERACTIVE)
    latest.start(timeline.steps("write", 1), on_finished=errors.append)
    latest.stop()
    latest.stop()
    assert errors == [""]
    assert not latest.is_running
