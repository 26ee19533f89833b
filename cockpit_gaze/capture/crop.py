"""Cut a view out of a camera's frame: undistorted, turned and free of aliasing."""

import cv2
import numpy as np

from cockpit_gaze.rig import Array, View

MAX_STEP_PX = 1.5  # bilinear sampling aliases when it strides further over the source

cv2.setNumThreads(1)  # crops are too small to gain from a pool, whose idle threads would spin on a core


def crop(image: Array, camera: View, view: View) -> Array:
    """What `view`, which stands where `camera` does, sees of `image`. Outside the image it is black."""
    turn = view.view_from_rig @ camera.view_from_rig.T
    distortion = np.array(camera.distortion) if camera.distortion else None
    x, y = cv2.initUndistortRectifyMap(camera.matrix, distortion, turn, view.matrix, view.size_px, cv2.CV_32FC1)
    step_px, stride = camera.focal_px[0] / view.focal_px[0], 1
    while step_px / stride > MAX_STEP_PX:
        stride *= 2
    if stride > 1:
        (left, right), (top, bottom) = _span(x, image.shape[1], stride), _span(y, image.shape[0], stride)
        if left >= right or top >= bottom:
            return np.zeros(x.shape + image.shape[2:], image.dtype)
        image = image[top:bottom, left:right]
        for _ in range(stride.bit_length() - 1):  # OpenCV halves far faster than it shrinks by other factors
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        x, y = (x - (left + (stride - 1) / 2)) / stride, (y - (top + (stride - 1) / 2)) / stride
    return cv2.remap(image, x, y, cv2.INTER_LINEAR)


def _span(coordinates: Array, length: int, stride: int) -> tuple[int, int]:
    """The whole strides of the image that the coordinates touch."""
    low, high = (int(max(0, min(length, end))) for end in (coordinates.min(), coordinates.max()))
    first, last = max(low // stride - 1, 0), min(high // stride + 2, length // stride)
    return first * stride, last * stride
