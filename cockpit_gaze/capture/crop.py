"""Cut a view out of a camera's frame: undistorted, unmirrored, turned and free of aliasing."""

import cv2
import numpy as np

from cockpit_gaze.rig import Array, View

MAX_STEP_PX = 1.5  # bilinear sampling aliases when it strides further over the source
GRID = 9  # points a side, to find the part of the source that a view touches

cv2.setNumThreads(1)  # crops are too small to gain from a pool, whose idle threads would spin on a core


def crop(image: Array, camera: View, view: View) -> Array:
    """What `view`, which stands where `camera` does, sees of `image`. Outside the image it is black."""
    turn, source, own = view.view_from_rig @ camera.view_from_rig.T, camera.raw_matrix, view.matrix
    distortion = np.array(camera.distortion) if camera.distortion else None
    step_px, stride = camera.focal_px[0] / view.focal_px[0], 1
    while step_px / stride > MAX_STEP_PX:
        stride *= 2
    if stride > 1:
        coarse = own * [[(GRID - 1) / view.size_px[0]], [(GRID - 1) / view.size_px[1]], [1]]
        x, y = cv2.initUndistortRectifyMap(source, distortion, turn, coarse, (GRID, GRID), cv2.CV_32FC1)
        (left, right), (top, bottom) = _span(x, image.shape[1], stride), _span(y, image.shape[0], stride)
        if left >= right or top >= bottom:
            return np.zeros(view.size_px[::-1] + image.shape[2:], image.dtype)
        image = image[top:bottom, left:right]
        for _ in range(stride.bit_length() - 1):  # OpenCV halves far faster than it shrinks by other factors
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        source[:2, 2] -= left + (stride - 1) / 2, top + (stride - 1) / 2
        source[:2] /= stride
    if distortion is None:  # the same picture, several times as fast
        return cv2.warpPerspective(image, own @ turn @ cv2.invert(source)[1], view.size_px, flags=cv2.INTER_LINEAR)
    x, y = cv2.initUndistortRectifyMap(source, distortion, turn, own, view.size_px, cv2.CV_32FC1)
    return cv2.remap(image, x, y, cv2.INTER_LINEAR)


def _span(coordinates: Array, length: int, stride: int) -> tuple[int, int]:
    """The whole strides of the image that the coordinates touch."""
    low, high = (int(max(0, min(length, end))) for end in (coordinates.min(), coordinates.max()))
    first, last = max(low // stride - 2, 0), min(high // stride + 3, length // stride)
    return first * stride, last * stride
