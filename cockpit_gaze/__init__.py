"""Gaze tracking for cockpit simulators. `docs/library.md` describes these names.

Each is imported on first use, so that `import cockpit_gaze` loads neither OpenCV nor the networks.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from cockpit_gaze.errors import GazeError

if TYPE_CHECKING:
    from cockpit_gaze.analysis import Analysis, Study, analyse
    from cockpit_gaze.api.sample import Sample
    from cockpit_gaze.library.panels import measure_panel
    from cockpit_gaze.library.recordings import calibrate
    from cockpit_gaze.library.tracker import Tracker
    from cockpit_gaze.library.tracking import track
    from cockpit_gaze.rig import Rig
    from cockpit_gaze.sessions.reading import Session, read_session
    from cockpit_gaze.tracking import Profile

__all__ = [
    "Analysis",
    "GazeError",
    "Profile",
    "Rig",
    "Sample",
    "Session",
    "Study",
    "Tracker",
    "analyse",
    "calibrate",
    "measure_panel",
    "read_session",
    "track",
]

_MODULES = {
    "Analysis": "analysis",
    "Profile": "tracking",
    "Rig": "rig",
    "Sample": "api.sample",
    "Session": "sessions.reading",
    "Study": "analysis",
    "Tracker": "library.tracker",
    "analyse": "analysis",
    "calibrate": "library.recordings",
    "measure_panel": "library.panels",
    "read_session": "sessions.reading",
    "track": "library.tracking",
}

# Merely importing ONNX Runtime otherwise stores a device identifier and starts an uploader; see its Privacy.md.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
