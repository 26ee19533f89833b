"""A network that a lab has trained on its own recordings."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from cockpit_gaze.api import Method
from cockpit_gaze.errors import GazeError
from cockpit_gaze.gazenet.hybrid import CropSettings, FaceCrops, Gazenet, GazePrediction, Normalised
from cockpit_gaze.networks import Network
from cockpit_gaze.rig import Angles, Array, Rig

POSE_MM = 50.0


@dataclass(frozen=True)
class LabSettings:
    crops: CropSettings
    layout: str | None  # for direct heads: the fingerprint of the one rig whose screens they know
    uncertainty_scale: float  # of its error on held-out frames, to the shipped hybrid's `sd_deg`
    trained_on: tuple[str, ...]  # fingerprints of recordings


def lab_inputs(
    image: Array, prediction: GazePrediction, eye_position_mm: Array, crops: CropSettings
) -> dict[str, Array]:
    """Normalising takes the camera and the head's place out of the crops, so `poses` gives them back."""
    pictures = Normalised.of(prediction.observation.face, crops).crops(image, prediction.observation.camera.view)
    offset_mm = eye_position_mm - prediction.observation.eye_point_mm
    return pictures | {"poses": np.r_[prediction.frontal_from_rig.ravel(), offset_mm / POSE_MM].astype(np.float32)}


def lab_gaze(outputs: list[Array], prediction: GazePrediction, eye_position_mm: Array, rig: Rig) -> Angles:
    """The outputs for one view, which are angles, or each screen's logit and pixel."""
    if len(outputs) == 1:
        return Angles(*outputs[0].tolist())
    chosen = int(outputs[0].argmax())
    point_mm = rig.screens[chosen].point_mm(*outputs[1][chosen])
    return Angles.of_direction(prediction.frontal_from_rig @ (point_mm - eye_position_mm))


class LabModel(Gazenet):
    """Gives the direction. A lab's recordings label no blinks, so the shipped hybrid still reads the lids."""

    method = Method.LAB_MODEL

    def __init__(self, path: Path, rig: Rig) -> None:
        super().__init__()
        self._own, self._rig = Network(path), rig
        self.fingerprint += self._own.fingerprint
        try:
            self.settings = TypeAdapter(LabSettings).validate_python(self._own.settings)
        except ValidationError as error:
            raise GazeError(f"{path}: was not made by `cockpit-gaze train`") from error
        if self.settings.layout not in (None, rig.layout):
            raise GazeError(
                f"{path}: its direct heads were trained in a rig with other screens or cameras; train again"
            )

    def predict(self, crops: FaceCrops) -> GazePrediction:
        prediction, eye_position_mm = super().predict(crops), crops.eye_position_mm
        inputs = lab_inputs(crops.image, prediction, eye_position_mm, self.settings.crops)
        outputs = [output[0] for output in self._own(**{name: each[None] for name, each in inputs.items()})]
        gaze = lab_gaze(outputs, prediction, eye_position_mm, self._rig)
        sd_deg = prediction.sd_deg * self.settings.uncertainty_scale
        return replace(prediction, gaze=gaze, sd_deg=sd_deg, method=self.method)
