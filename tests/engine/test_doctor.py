import re
from dataclasses import replace

import pytest

from engine import doctor
from engine.bases.catalogue import BASES, SMALL_BASE
from engine.library.shelf import Library


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    assert doctor._SMALL_BASE.num_parameters == pytest.approx(BASES[SMALL_BASE].parameters, 0.01)
    monkeypatch.setattr(doctor, "_TRAINING_SECONDS", 0.3)
    monkeypatch.setattr(
        doctor, "_SMALL_BASE", replace(doctor._SMALL_BASE, num_layers=1, vocab_size=512)
    )


def test_the_report_times_each_task_and_leaves_the_library_alone(model_name, home):
    report = "\n".join(doctor.report())
    on_cpu = report.partition("\nCPU: ")[2]
    assert on_cpu.count("passed") == 2 and "failed" not in on_cpu
    assert len(re.findall(r"[1-9][\d,]* tokens a second", on_cpu)) == 3
    assert model_name not in report and str(home) not in report
    assert [model.name for model in Library().models()] == [model_name]


def test_a_failure_is_reported_and_the_rest_goes_on(monkeypatch):
    def fail(*_):
        raise RuntimeError("no kernel image\nand much more")

    for name in "_arithmetic", "_training":
        monkeypatch.setattr(doctor, name, fail)
    lines = list(doctor.report())
    assert "  Arithmetic: failed (no kernel image)" in lines
    assert lines[-1].endswith("tokens a second")
