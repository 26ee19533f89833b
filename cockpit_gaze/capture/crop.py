"""Cut a view out of a camera's frame: undistorted, unmirrored, turned and free of aliasing."""

import cv2
import numpy as np

from cockpit_gaze.rig import Array, View

MAX_STEP_PX = 1.5  # bilinear sampling aliases when it strides further over the source
GRID = 9  # points a side, to find the part of the source that a view touches

cv2.setNumThreads(1)  # crops are too small to gain from a pool, whose idle threads would spin on a core


class Cropper:
    """Gives what `view`, which stands where `camera` does, sees of pictures of one shape. Outside them it is black."""

    def __init__(self, camera: View, view: View, shape: tuple[int, ...]) -> None:
        turn, source, own = view.view_from_rig @ camera.view_from_rig.T, camera.raw_matrix, view.matrix
        distortion = np.array(camera.distortion) if camera.distortion else None
        step_px, stride = float(camera.focal_px[0] / view.focal_px[0]), 1
        while step_px / stride > MAX_STEP_PX:
            stride *= 2
        self._size_px, self._halvings, self._region = view.size_px, stride.bit_length() - 1, (slice(None), slice(None))
        if stride > 1:
            coarse = own * [[(GRID - 1) / view.size_px[0]], [(GRID - 1) / view.size_px[1]], [1]]
            x, y = cv2.initUndistortRectifyMap(source, distortion, turn, coarse, (GRID, GRID), cv2.CV_32FC1)
            self._region = rows, columns = _span(y, shape[0], stride), _span(x, shape[1], stride)
            source[:2, 2] -= columns.start + (stride - 1) / 2, rows.start + (stride - 1) / 2
            source[:2] /= stride
        self._homography, self._maps = own @ turn @ cv2.invert(source)[1], None
        if distortion is not None:
            self._maps = cv2.initUndistortRectifyMap(source, distortion, turn, own, view.size_px, cv2.CV_32FC1)

    def __call__(self, image: Array) -> Array:
        if not (image := image[self._region]).size:
            return np.zeros(self._size_px[::-1] + image.shape[2:], image.dtype)
        for _ in range(self._halvings):  # OpenCV halves far faster than it shrinks by other factors
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        if self._maps is None:  # the same picture, several times as fast
            return cv2.warpPerspective(image, self._homography, self._size_px, flags=cv2.INTER_LINEAR)
        return cv2.remap(image, *self._maps, cv2.INTER_LINEAR)


def crop(image: Array, camera: View, view: View) -> Array:
    return Cropper(camera, view, image.shape)(image)


def raw_pixels(camera: View, points_mm: Array) -> Array:
    """The (N, 2) places of (N, 3) points in a picture as the camera gives it: distorted, and perhaps mirrored."""
    still, distortion = np.zeros(3), np.array(camera.distortion)
    return cv2.projectPoints(camera.to_view_mm(points_mm), still, still, camera.raw_matrix, distortion)[0][:, 0]


def _span(coordinates: Array, length: int, stride: int) -> slice:
    """The whole strides of the image that the coordinates touch."""
    low, high, _, _ = cv2.minMaxLoc(coordinates)
    first, last = int(max(0, min(length, low))) // stride - 2, int(max(0, min(length, high))) // stride + 3
    return slice(max(first, 0) * stride, min(last, length // stride) * stride)
