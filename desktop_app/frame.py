"""The window's panels and their places, which are kept between launches."""

from PySide6.QtCore import QByteArray, QSize, Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QMenu, QWidget

from desktop_app.preferences import preferences


class Frame(QMainWindow):
    def dock(self, title: str, panel: QWidget, area: Qt.DockWidgetArea, menu: QMenu) -> QDockWidget:
        """`menu` gets the switch that hides and shows it."""
        dock = QDockWidget(title.replace("&", ""), self)
        dock.setObjectName(dock.windowTitle())
        dock.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetClosable)
        dock.setTitleBarWidget(QWidget())  # Each panel has a heading of its own.
        dock.setWidget(panel)
        dock.toggleViewAction().setText(title)
        self.addDockWidget(area, dock)
        menu.addAction(dock.toggleViewAction())
        return dock

    def recall_layout(self) -> None:
        geometry, layout = preferences().value("geometry"), preferences().value("layout")
        if not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            self.resize(self.screen().availableSize().boundedTo(QSize(1360, 880)) * 0.94)
        if isinstance(layout, QByteArray):
            self.restoreState(layout)

    def remember_layout(self) -> None:
        preferences().setValue("geometry", self.saveGeometry())
        preferences().setValue("layout", self.saveState())
