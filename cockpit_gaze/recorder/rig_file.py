"""A rig as the text of a rig file."""

import tomli_w

from cockpit_gaze.rig import Rig


def rig_toml(rig: Rig) -> str:
    """Without the cameras' devices, which mean nothing away from this machine."""
    return tomli_w.dumps(rig.model_dump(mode="json", exclude={"cameras": {"__all__": {"source"}}}, exclude_none=True))
