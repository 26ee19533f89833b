"""Runs the hybrid on one camera's view of a face."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cockpit_gaze.api import Method, Status
from cockpit_gaze.gazenet.normalisation import CropSettings, Normalised
from cockpit_gaze.landmarks import Sighting
from cockpit_gaze.networks import Network, shipped
from cockpit_gaze.rig import Angles, Array

FEATURES = 128
SHUT_MM = 2.0
NARROW_MM, UNREAD_DEG = 4.0, 7.0  # lashes can make shut lids seem this far apart, but then no iris is read
MAX_SPREAD_DEG = 12.0  # beyond it the hybrid guesses from the head's pose

Meanwhile = Callable[[], object] | None


@dataclass(frozen=True, eq=False)
class Reading:
    """What the hybrid says of one view. Angles are from the line to the camera, with the eyes held level."""

    sighting: Sighting
    frontal_from_rig: Array
    gaze: Angles
    spread_deg: float
    opening_mm: float | None  # of the wider eye; None if neither can be seen
    irises_mm: Array  # at the distance of the sighting's face
    features: Array
    status: Status
    method: Method = Method.HYBRID


class Gazenet:
    def __init__(self) -> None:
        self._network = Network(shipped("gazenet"))
        self._settings = CropSettings(**self._network.settings)
        self.fingerprint = self._network.fingerprint

    def read(self, image: Array, sighting: Sighting, eye_position_mm: Array, meanwhile: Meanwhile = None) -> Reading:
        """`meanwhile` is called as the network starts. Another thread that began sooner would contend for the GIL."""
        views = Normalised.of(sighting.face, self._settings)
        crops = {name: each[None] for name, each in views.crops(image, sighting.camera.view).items()}
        if meanwhile:
            meanwhile()
        outputs = self._network(**crops)
        gaze_deg, spread_deg, openings_mm, visible_logits, _, points_px, features = (output[0] for output in outputs)
        seen_mm = np.maximum(openings_mm[visible_logits > 0], 0)
        opening_mm = float(seen_mm.max()) if seen_mm.size else None
        return Reading(
            sighting=sighting,
            frontal_from_rig=views.frontal_from_rig,
            gaze=Angles(*gaze_deg.tolist()),
            spread_deg=float(spread_deg),
            opening_mm=opening_mm,
            irises_mm=views.eye_points_mm(points_px[:, 0], sighting.face),
            features=features,
            status=eyes_status(seen_mm, spread_deg),
        )


def eyes_status(openings_mm: Array, spread_deg: float) -> Status:
    """From the eyes that can be seen. One shut eye says nothing of a hidden one, and may be the edge of a visor."""
    if (openings_mm < (NARROW_MM if spread_deg > UNREAD_DEG else SHUT_MM)).all():
        return Status.EYES_CLOSED if len(openings_mm) == 2 else Status.EYES_HIDDEN
    return Status.EYES_HIDDEN if spread_deg > MAX_SPREAD_DEG else Status.OK
