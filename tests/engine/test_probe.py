from types import SimpleNamespace

import pytest
import torch

from engine import device, probe, threads
from engine.model.kernels import Precision


def stand_in(monkeypatch, faults):
    """`faults` has an entry for each device that seems to be there."""
    monkeypatch.setattr(probe, "is_present", lambda kind: kind in faults)
    monkeypatch.setattr(probe, "_passed", set())
    monkeypatch.setattr(probe, "self_test", lambda where, _: faults[where.type])


@pytest.mark.parametrize(
    ("faults", "wish", "chosen", "reason"),
    [
        ({"cuda": None, "mps": None}, "auto", "cuda", None),
        ({"mps": None}, "auto", "mps", None),
        ({}, "auto", "cpu", None),
        ({"cuda": None}, "cpu", "cpu", None),
        ({"cuda": None, "mps": None}, "mps", "mps", None),
        (
            {"cuda": "it is wrong", "mps": None},
            "auto",
            "mps",
            "CUDA device is not used, because it",
        ),
        ({"mps": "it is wrong"}, "mps", "cpu", "it is wrong"),
        ({}, "cuda", "cpu", "no CUDA device"),
    ],
)
def test_the_best_working_device_is_chosen(monkeypatch, faults, wish, chosen, reason):
    stand_in(monkeypatch, faults)
    choice = probe.choose_device(wish)
    assert choice.device.type == chosen
    assert [reason in message for message in choice.fallbacks] == ([True] if reason else [])


@pytest.mark.parametrize("graphs_are_at_fault", [False, True])
def test_a_gpu_whose_graphs_fail_is_used_without_them(monkeypatch, graphs_are_at_fault):
    def self_test(*_):
        return None if graphs_are_at_fault and not probe.GraphRunner.is_enabled else "it is wrong"

    stand_in(monkeypatch, {"cuda": None})
    monkeypatch.setattr(probe, "self_test", self_test)
    monkeypatch.setattr(probe.GraphRunner, "is_enabled", True)
    assert probe.choose_device().device.type == ("cuda" if graphs_are_at_fault else "cpu")
    assert probe.GraphRunner.is_enabled != graphs_are_at_fault


@pytest.mark.parametrize("name", ["float32", "bfloat16"])
def test_the_cpu_passes_the_self_test(name):
    assert probe.self_test(device.CPU, probe.PRECISIONS[name]) is None


def test_the_self_test_notices_a_device_that_cannot_calculate():
    assert "failed a test calculation" in probe.self_test(torch.device("meta"), Precision())


def test_the_self_test_notices_wrong_numbers():
    class Careless(Precision):
        def linear(self, x, weight, bias):
            return super().linear(x, weight, bias) * 1.1

    assert "differ" in probe.self_test(device.CPU, Careless())


def test_the_self_test_notices_attention_that_reads_ahead(monkeypatch):
    fused = torch.nn.functional.scaled_dot_product_attention
    unmasked = lambda *tensors, **_: fused(*tensors[:3])  # noqa: E731
    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", unmasked)
    assert "future" in probe.self_test(device.CPU, Precision())


@pytest.mark.parametrize(
    ("seconds", "dtype"), [(0.3, torch.bfloat16), (0.95, torch.float32), (13, torch.float32)]
)
def test_precision_is_timed_once_and_remembered(monkeypatch, seconds, dtype):
    def timing(*arguments):
        return seconds if arguments[-1].dtype == torch.bfloat16 else 1.0

    monkeypatch.setattr(probe, "_step_seconds", timing)
    monkeypatch.setattr(probe, "_matmul_seconds", timing)
    assert probe.choose_precision(device.CPU) == Precision(dtype)
    monkeypatch.setattr(probe, "_matmul_seconds", None)
    assert probe.choose_precision(device.CPU) == Precision(dtype)


def test_cores_that_others_use_are_left_to_them_unless_the_work_must_repeat(monkeypatch):
    now = SimpleNamespace(threads=4, seconds=0.0, others=0.0)
    monkeypatch.setattr(torch, "get_num_threads", lambda: now.threads)
    monkeypatch.setattr(torch, "set_num_threads", lambda count: setattr(now, "threads", count))
    monkeypatch.setattr(threads, "time", SimpleNamespace(monotonic=lambda: now.seconds))
    monkeypatch.setattr(threads, "_others_cpu_seconds", lambda: now.others)
    monkeypatch.setattr(threads.psutil, "cpu_count", lambda: 4)
    monitor, counts = threads.LoadMonitor(), []
    monkeypatch.setattr(threads, "_monitor", lambda: monitor)
    for busy, deterministic in (0.1, False), (1, False), (1, True), (4, False), (0, False):
        now.seconds, now.others = now.seconds + 1, now.others + busy
        threads.set_thread_count(10**6, deterministic=deterministic)
        counts.append(now.threads)
    assert counts == [4, 3, 4, 1, 4]
