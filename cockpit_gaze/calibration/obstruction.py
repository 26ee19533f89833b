"""Tells a covered camera from a healthy one that the tracker merely has no use for."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from cockpit_gaze.landmarks import Head
from cockpit_gaze.landmarks.face_detector import FaceDetector
from cockpit_gaze.landmarks.face_model import turn_deg
from cockpit_gaze.rig import Array, Camera, Rig

FACING_DEG = 55.0  # the face finder may miss a head that is turned further
BLOCK_PX, MIN_CONTRAST = 16, 12  # in grey levels, between the means of blocks, which leave out the noise

_finder = cache(FaceDetector)


def obstructions(rig: Rig, images: Mapping[str, Array], head: Head | None) -> dict[str, str]:
    """By camera, what is wrong with each view that the tracker did not use. It costs a face search for each."""
    used = {each.camera.name for each in head.observations} if head else set()
    unused = (camera for camera in rig.cameras if camera.name in images.keys() - used)
    return {camera.name: cause for camera in unused if (cause := _obstruction(camera, images[camera.name], head))}


def _obstruction(camera: Camera, image: Array, head: Head | None) -> str | None:
    rows, columns = (side // BLOCK_PX for side in image.shape[:2])
    blocks = image[: rows * BLOCK_PX, : columns * BLOCK_PX].reshape(rows, BLOCK_PX, columns, -1).mean(axis=(1, 3))
    if np.ptp(np.quantile(blocks, (0.01, 0.99))) < MIN_CONTRAST:
        return "covered or dark"
    if head is None or not camera.view.sees(head.centre_mm):
        return None
    facing = turn_deg(head.rig_from_head, head.eye_position_mm, camera.view.position_mm) < FACING_DEG
    return "covered or aimed away" if facing and not _finder().find(image, camera.view) else None
