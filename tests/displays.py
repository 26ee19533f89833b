"""A virtual X display whose picture a test sets, and `record screen` in a process of its own."""

import ctypes
import ctypes.util
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from cockpit_gaze.clients import now_ns


@contextmanager
def virtual_display(size_px=(640, 360)):
    """Gives its name, and a function that paints it in a colour such as 0xFF0000 and returns when that happened."""
    if not (shutil.which("Xvfb") and (library := ctypes.util.find_library("X11"))):
        pytest.skip("needs Xvfb")
    line = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "{}x{}x24".format(*size_px)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            name, x11 = f":{server.stdout.readline().strip()}", ctypes.CDLL(library)
            x11.XOpenDisplay.restype, x11.XDefaultRootWindow.restype = ctypes.c_void_p, ctypes.c_ulong
            display = ctypes.c_void_p(x11.XOpenDisplay(name.encode()))
            root = ctypes.c_ulong(x11.XDefaultRootWindow(display))

            def paint(colour):
                """The earliest and the latest time that it can have been."""
                before_ns = now_ns()
                x11.XSetWindowBackground(display, root, ctypes.c_ulong(colour))
                x11.XClearWindow(display, root)
                x11.XSync(display, 0)
                return before_ns, now_ns()

            try:
                yield name, paint
            finally:
                x11.XCloseDisplay(display)
        finally:
            server.terminate()


@contextmanager
def recording_screen(display, screen, address, *options):
    """Enters once the command is ready."""
    line = [
        sys.executable,
        "-m",
        "cockpit_gaze",
        "record",
        "screen",
        *map(str, (screen, "--address", address, *options)),
    ]
    environment = os.environ | {"DISPLAY": display, "XDG_SESSION_TYPE": "x11", "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            assert "is ready" in process.stdout.readline()
            yield process
        finally:
            process.kill()
