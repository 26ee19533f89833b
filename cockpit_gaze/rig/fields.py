"""Computed geometry as the fields of a rig file, rounded to far less than can be measured."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import ValidationError
from scipy.spatial.transform import Rotation

from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig.file import Rig
from cockpit_gaze.rig.geometry import Array
from cockpit_gaze.rig.screen import CORNERS
from cockpit_gaze.rig.view import View

Fields = dict[str, Any]


def rounded(values: Any, digits: int = 2) -> Any:
    return (np.round(values, digits) + 0.0).tolist()


def panel_fields(corners_mm: Array) -> Fields:
    return dict(zip(CORNERS, rounded(corners_mm), strict=True))


def pose_fields(view: View) -> Fields:
    rotation = Rotation.from_matrix(view.view_from_rig).as_rotvec()
    return {"position_mm": rounded(view.position_mm), "rotation": rounded(rotation, 6)}


def camera_fields(view: View) -> Fields:
    lens = {"size_px": list(view.size_px), "focal_px": rounded(view.focal_px), "centre_px": rounded(view.centre_px)}
    return lens | ({"distortion": rounded(view.distortion, 6)} if view.distortion else {}) | pose_fields(view)


def rig_of(fields: Mapping[str, Any]) -> Rig:
    try:
        return Rig.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        place = " ".join(f"#{part + 1}" if isinstance(part, int) else part for part in fault["loc"]) or "rig"
        raise GazeError(f"this gives no possible rig: {place}: {fault['msg'].removeprefix('Value error, ')}") from error
