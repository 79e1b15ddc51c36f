"""Every control has a name and can be reached by keyboard, and nothing is read as markup."""

import re
from collections import Counter

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QRadioButton,
    QSlider,
    QToolButton,
    QWidget,
)

from desktop_app.core.notifications import Topic
from desktop_app.ui.actions import ActionId
from desktop_app.ui.editor.suggestions import SuggestionCard
from desktop_app.ui.library.bases_dialog import BasesDialog

CONTROLS = (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QSlider,
    SuggestionCard,
)


def _controls(window):
    def is_part(widget):
        parent = widget.parentWidget()
        return parent is not None and (isinstance(parent, CONTROLS) or is_part(parent))

    return [
        widget
        for widget in window.findChildren(QWidget)
        if isinstance(widget, CONTROLS)
        and not widget.objectName().startswith("qt_")
        and (not is_part(widget) or (isinstance(widget, QAbstractButton) and widget.text()))
        and widget.window() is window
    ]


def _walk(user, window):
    for opener in window.findChildren(QToolButton):
        if opener.isCheckable() and opener.window() is window:
            opener.setChecked(True)
    window.activateWindow()
    user.wait(window.isActiveWindow)
    controls = _controls(window)
    assert controls and not [each for each in controls if not each.accessibleName()]
    for label in window.findChildren(QLabel):
        assert label.textFormat() == Qt.TextFormat.PlainText or not label.text(), label.text()

    reached = set()
    for _ in range(2 * len(controls)):
        reached.add(window.focusWidget())
        user.press("F6" if user.page is window.focusWidget() else "Tab", window)
    # Tab goes to one radio button of a group, and the arrow keys to the others.
    for radio in [each for each in reached if isinstance(each, QRadioButton)]:
        reached.update(radio.group().buttons())
    usable = {each for each in controls if each.isVisible() and each.isEnabled()}
    assert not [each.accessibleName() for each in usable - reached]


def test_the_first_launch_and_the_training_dialog(user, prose_file):
    _walk(user, user.window)
    user.drop(prose_file)
    _walk(user, user.dialog())


def test_the_window_with_everything_open(writer):
    window = writer.window
    writer.generate()
    window.state.notifications.warn(Topic.OPEN, "<b>bold</b>")
    window.training_panel.parentWidget().show()
    writer.menu("replace")
    writer.menu("suggest")
    writer.wait(lambda: not window.state.generation.is_running)
    _walk(writer, window)


def test_the_controls_of_a_tuned_model_and_its_bases(tuned_models, user):
    user.wait(user.window.writing_panel.voice.isVisible)
    _walk(user, user.window)
    user.menu("bases")
    dialog = user.window.findChild(BasesDialog)
    user.wait(dialog.total.text)
    _walk(user, dialog)


def test_no_two_commands_share_a_key(user):
    actions = [user.window.commands[action_id] for action_id in ActionId]
    keys = Counter(key.toString() for action in actions for key in action.shortcuts())
    assert [key for key, count in keys.items() if count > 1] == []
    for menu in [entry.menu() for entry in user.window.menuBar().actions()]:
        letters = re.findall("&(.)", " ".join(each.text() for each in menu.actions()).lower())
        assert len(letters) == len(set(letters)), (menu.title(), letters)
