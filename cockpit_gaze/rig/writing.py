"""A rig as the text of a rig file."""

import re
from typing import Any

import tomlkit

from cockpit_gaze.rig.file import Rig

FIRST_KEYS = "number", "name"


def rig_toml(rig: Rig, *, sources: bool = False) -> str:
    """By default without the cameras' devices, which mean nothing away from this machine."""
    fields = _tidied(rig.model_dump(mode="json", exclude={"cameras": {"__all__": {"source"}}}, exclude_none=True))
    for entry, camera in zip(fields["cameras"], rig.cameras, strict=True):
        if sources and camera.source:
            entry["source"] = tomlkit.inline_table()
            entry["source"].update(camera.source.model_dump(mode="json", exclude_unset=True, exclude_none=True))
    return re.sub(r"\n+\[\[", "\n\n[[", tomlkit.dumps(fields))


def _tidied(value: Any) -> Any:
    """Without empty lists, since `areas = []` would forbid adding `[[areas]]`."""
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: key not in FIRST_KEYS)
        return {key: _tidied(value[key]) for key in keys if value[key] != []}
    return [_tidied(each) for each in value] if isinstance(value, list) else value
