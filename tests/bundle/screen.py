"""An X server with a window manager, worked with real key presses."""

import os
import shutil
import subprocess
from contextlib import contextmanager

from tests.bundle.program import running, wait

_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Screen:
    def __init__(self, display):
        self.display = display
        self.environment = os.environ | {"DISPLAY": display, "LC_ALL": "C.UTF-8"}

    def xdotool(self, *arguments):
        command = ["xdotool", *arguments]
        done = subprocess.run(command, env=self.environment, capture_output=True, encoding="utf-8")
        return done.stdout.strip()

    def title(self):
        return self.xdotool("getactivewindow", "getwindowname")

    def expect(self, title):
        wait(lambda: title in self.title(), seconds=30)

    def keys(self, *keys):
        self.xdotool("key", "--delay", "250", *keys)

    def menu(self, menu, entry, leads_to=None):
        """By their underlined letters."""
        self.keys(f"alt+{menu}", entry)
        if leads_to:
            self.expect(leads_to)

    def enter(self, text):
        self.xdotool("type", "--delay", "30", text)
        self.keys("Return")


@contextmanager
def virtual_screen(*options):
    for tool in "Xvfb", "openbox", "xdotool":
        assert shutil.which(tool), f"Install {tool}, which is needed to try the window."
    size = "-screen", "0", "1280x720x24"
    command = "Xvfb", "-displayfd", "1", "-noreset", *size, *options
    with running(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        screen = Screen(f":{server.stdout.readline().strip()}")
        with running("openbox", env=screen.environment, **_QUIET):
            wait(lambda: screen.xdotool("get_num_desktops"))
            yield screen
