"""The small pictures that a profile keeps of its calibration, so that later networks can be fitted to them."""

import io
import math
import zlib
from collections.abc import Mapping
from typing import Annotated, Self

import cv2
import numpy as np
from PIL import Image
from pydantic import Base64Bytes, Field

from cockpit_gaze.capture import FrameSet
from cockpit_gaze.capture.crop import raw_pixels
from cockpit_gaze.documents import Document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.landmarks import FaceObservation, Head
from cockpit_gaze.rig import Angles, Array, Rig, ScreenPoint, View
from cockpit_gaze.tracking.baseline import Survey

HEAD_MM, HEAD_PX_PER_MM, HEAD_QUALITY = 240.0, 1.4, 85  # the resolution at which the hybrid reads a face
EYE_MM, EYE_PX_PER_MM, EYE_QUALITY = 44.0, 4.0, 95  # a glint's place must survive to a small part of a pixel
FURTHER_PX_PER_MM = 0.7  # enough for the landmarks
MAX_SIDE_PX = 1024
MAX_SNAPSHOTS, MAX_SNAPSHOT_BYTES = 64, 3_000_000  # in one profile

Target = ScreenPoint | str  # a pixel, or the name of one of the rig's points
Degrees = Annotated[float, Field(ge=-180, le=180)]
Pixel = Annotated[int, Field(ge=0, le=32768)]


class Patch(Document):
    """A rectangle of a camera's picture, which may be stored smaller than it was."""

    box_px: tuple[Pixel, Pixel, Pixel, Pixel]  # left, top, right, bottom
    jpeg: Base64Bytes = Field(repr=False)

    @classmethod
    def cut(cls, image: Array, view: View, centre_mm: Array, side_mm: float, px_per_mm: float, quality: int) -> Self:
        own_px_per_mm = view.focal_px[0] / math.dist(centre_mm, view.position_mm)
        (centre_px,) = raw_pixels(view, centre_mm[None])
        half_px, size_px = side_mm * own_px_per_mm / 2, np.array(view.size_px)
        left, top = np.clip(centre_px - half_px, 0, size_px - 1).astype(int).tolist()
        right, bottom = np.clip(centre_px + half_px, (left + 1, top + 1), size_px).astype(int).tolist()
        zoom = min(px_per_mm / own_px_per_mm, 1)
        stored_px = math.ceil(zoom * (right - left)), math.ceil(zoom * (bottom - top))
        part = cv2.resize(image[top:bottom, left:right], stored_px, interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode(".jpg", part, [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1]
        return cls.model_construct(box_px=(left, top, right, bottom), jpeg=jpeg.tobytes())

    def paint(self, image: Array) -> None:
        left, top, right, bottom = self.box_px
        place = image[top:bottom, left:right]
        try:
            with Image.open(io.BytesIO(self.jpeg), formats=["JPEG"]) as part:
                if max(part.size) > MAX_SIDE_PX or not place.size:
                    raise GazeError("a picture in it has the wrong size")
                pixels = np.asarray(part.convert("L"))
        except (OSError, Image.DecompressionBombError) as error:
            raise GazeError("a picture in it is damaged") from error
        place[:] = cv2.resize(pixels, place.shape[::-1], interpolation=cv2.INTER_CUBIC)


class Snapshot(Document):
    """The head and, more finely, each eye, as the cameras saw them while the person looked at a target."""

    target: Target
    head_deg: tuple[Degrees, Degrees]  # yaw and pitch, by which varied snapshots are chosen
    patches: dict[str, Annotated[list[Patch], Field(max_length=3)]]  # by camera; each is painted over the last

    @classmethod
    def of(cls, images: Mapping[str, Array], head: Head, target: Target, survey: Survey | None = None) -> Self:
        patches = {each.camera.name: _patches(images[each.camera.name], head, each) for each in head.observations}
        for camera in (
            [each.camera for each in survey.observations if each.camera.name not in patches] if survey else ()
        ):
            side_mm, image = HEAD_MM * head.size, images[camera.name]  # a further view serves only the baseline
            patches[camera.name] = [
                Patch.cut(image, camera.view, head.centre_mm, side_mm, FURTHER_PX_PER_MM, HEAD_QUALITY)
            ]
        angles = Angles.of_rotation(head.rig_from_head)
        return cls(target=target, head_deg=(round(angles.yaw_deg, 1), round(angles.pitch_deg, 1)), patches=patches)

    @property
    def coordinates(self) -> Array:
        """Snapshots that are near each other here show nearly the same. Its units are roughly degrees."""
        if isinstance(self.target, str):
            return np.array([zlib.crc32(self.target.encode()), 0, 0, *self.head_deg])
        return np.array([100 * self.target.screen, self.target.x_px / 40, self.target.y_px / 40, *self.head_deg])

    @property
    def size_bytes(self) -> int:
        return sum(len(patch.jpeg) for patches in self.patches.values() for patch in patches)

    def frame_set(self, rig: Rig, number: int) -> FrameSet:
        """A still in which all but the head is black."""
        images = {
            each.name: np.zeros(each.size_px[::-1], np.uint8) for each in rig.cameras if each.name in self.patches
        }
        for name, image in images.items():
            for patch in self.patches[name]:
                patch.paint(image)
        return FrameSet(number, None, images, still=True)


def _patches(image: Array, head: Head, observation: FaceObservation) -> list[Patch]:
    view, eyeballs_mm = observation.camera.view, head.placed(observation.face, observation.face.eyeballs_mm)
    fronts_mm = eyeballs_mm - 8 * head.rig_from_head[:, 2]
    return [
        Patch.cut(image, view, head.centre_mm, HEAD_MM * head.size, HEAD_PX_PER_MM, HEAD_QUALITY),
        *(Patch.cut(image, view, each, EYE_MM, EYE_PX_PER_MM, EYE_QUALITY) for each in fronts_mm),
    ]
