"""Offers the tracker in Builder's experiment settings, under Eyetracking."""

from typing import Any

from psychopy.experiment import Param
from psychopy.experiment.components.settings.eyetracking import EyetrackerBackend

from cockpit_gaze.api import DEFAULT_ADDRESS

OPTIONS = {  # by the name of the service setting: its default, type, label and hint
    "address": (DEFAULT_ADDRESS, "str", "Service address", "Where `cockpit-gaze serve` listens, as HOST:PORT."),
    "credentials": ("", "str", "Credentials folder", "Needed for a service on another computer."),
    "seat": ("", "str", "Seat", "For a rig with several seats. Empty is the first."),
    "screen": ("", "str", "Screen in the rig", "The number of the window's screen. Empty is the one straight ahead."),
    "record": (False, "bool", "Record on the service", "Whether the service keeps its own recording too."),
}


class BuilderBackend(EyetrackerBackend):  # type: ignore[misc]
    label = "cockpit-gaze"
    key = "eyetracker.cockpit_gaze.EyeTracker"

    @classmethod
    def getParams(cls) -> tuple[dict[str, Any], list[str]]:
        params = {
            _param_name(name): Param(
                default, kind, "bool" if kind == "bool" else "single", label=label, hint=hint, categ="Eyetracking"
            )
            for name, (default, kind, label, hint) in OPTIONS.items()
        }
        return params, list(params)

    @classmethod
    def writeDeviceCode(cls, inits: dict[str, Any], buff: Any) -> None:
        service = "".join(f"{name!r}: {inits[_param_name(name)]}, " for name in OPTIONS)
        service += "'participant': str(expInfo.get('participant', ''))"
        buff.writeIndentedLines(f"ioConfig[{cls.key!r}] = {{'name': 'tracker', 'service': {{{service}}}}}\n")


def _param_name(setting: str) -> str:
    return f"cockpitGaze{setting.capitalize()}"
