import pytest
from PySide6.QtGui import QGuiApplication

from desktop_app.cli.main import run_command
from desktop_app.ui.doctor_dialog import DoctorDialog

LINES = ["Understudy <b>on</b> Linux", "", "CPU: 2 cores"]


@pytest.fixture(autouse=True)
def short_report(monkeypatch):
    monkeypatch.setattr("engine.doctor.report", lambda: iter(LINES))


def test_the_command_prints_the_report(capsys):
    assert run_command(["doctor"]) == 0
    assert capsys.readouterr().out.splitlines() == LINES


def test_the_help_menu_shows_the_report_and_copies_it(user):
    user.menu("check_computer")
    dialog = user.window.findChild(DoctorDialog)
    user.wait(dialog.submit_button.isEnabled)
    user.click("Copy the Report", dialog)
    assert QGuiApplication.clipboard().text().splitlines() == LINES
    user.click("Close", dialog)
