"""The demo's frame sets and rig, as faulty cameras would make them."""

from dataclasses import replace

import cv2
import numpy as np

from cockpit_gaze.rig import Camera
from cockpit_gaze.rig.geometry import rotation_of_vector


def changed(frame_sets, change, *names):
    return [
        replace(each, images=each.images | {name: change(each.images[name]) for name in names}) for each in frame_sets
    ]


def bumped(frame_sets, rig, name, turn_deg):
    """A camera that turns about its centre sees the same picture through a homography."""
    view = next(each.view for each in rig.cameras if each.name == name)
    warp = view.matrix @ rotation_of_vector(np.radians(turn_deg)) @ np.linalg.inv(view.matrix)
    return changed(frame_sets, lambda image: cv2.warpPerspective(image, warp, view.size_px), name)


def mirrored(frame_sets, *names):
    return changed(frame_sets, lambda image: cv2.flip(image, 1), *names)


def turned(frame_sets, name, quarter_turns):
    def turn(image):
        size_px = image.shape[::-1]
        return cv2.warpAffine(image, cv2.getRotationMatrix2D(np.divide(size_px, 2), 90 * quarter_turns, 1), size_px)

    return changed(frame_sets, turn, name)


def only(rig, *names, **fields):
    """With those cameras alone, and no lamps."""
    cameras = [Camera(**each.model_dump() | fields) for each in rig.cameras if each.name in names]
    return rig.model_copy(update={"cameras": cameras, "lamps_mm": []})
