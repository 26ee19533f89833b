"""Runs the hybrid on one camera's view of a face."""

from dataclasses import dataclass

import numpy as np

from cockpit_gaze.capture.crop import crop
from cockpit_gaze.gazenet.normalisation import CropSettings, Normalised
from cockpit_gaze.landmarks import Sighting
from cockpit_gaze.networks import Network
from cockpit_gaze.rig import Angles, Array


@dataclass(frozen=True, eq=False)
class Reading:
    """What the hybrid says of one view. Angles are from the line to the camera, with the eyes held level."""

    sighting: Sighting
    frontal_from_rig: Array
    gaze: Angles
    spread_deg: float
    opening_mm: float | None  # of the wider eye; None if neither can be seen


class Gazenet:
    def __init__(self) -> None:
        self._network = Network("gazenet")
        self._settings = CropSettings(**self._network.settings)

    def read(self, image: Array, sighting: Sighting) -> Reading:
        views, camera = Normalised.of(sighting.face, self._settings), sighting.camera.view
        outputs = self._network(faces=crop(image, camera, views.face)[None], eyes=views.eye_crops(image, camera)[None])
        gaze_deg, spread_deg, openings_mm, visible_logits = (output[0] for output in outputs)
        seen_mm = np.maximum(openings_mm[visible_logits > 0], 0)
        opening_mm = float(seen_mm.max()) if seen_mm.size else None
        return Reading(sighting, views.frontal_from_rig, Angles(*gaze_deg.tolist()), float(spread_deg), opening_mm)
