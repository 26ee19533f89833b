"""Photos of real people, shown to a laptop's webcam without a calibration. photos/CREDITS.md gives their sources.

Nobody in the photos has shut eyes or wears sunglasses, so those two cases are painted onto the real faces.
"""

from pathlib import Path

import cv2
import numpy as np
import pytest
from matplotlib.cbook import get_sample_data

from cockpit_gaze.api import Status
from cockpit_gaze.capture import FrameSet
from cockpit_gaze.gazenet import Gazenet
from cockpit_gaze.rig import Rig
from cockpit_gaze.rig.geometry import angle_between_deg
from cockpit_gaze.tracking import TrackingPipeline
from tests.recordings import EXAMPLES

RIG = Rig.load(EXAMPLES / "laptop.toml")
(WEBCAM,) = RIG.cameras
FOLDER = Path(__file__).parent / "photos"
# Each photo with the centres of its eyes in pixels, from left to right (model-labelled).
PHOTOS = {
    "collins": (FOLDER / "collins.jpg", [(96.7, 100.5), (142, 103)]),
    "hopper": (get_sample_data("grace_hopper.jpg", asfileobj=False), [(222.5, 188.5), (305, 186)]),
    "sebah": (FOLDER / "sebah.jpg", [(130, 146), (181, 146)]),
    "strand": (FOLDER / "strand.jpg", [(121, 222), (232, 204)]),
}
EYES_PLAIN = ["collins", "hopper", "sebah"]  # in Strand's photo they are in deep shadow
PX_PER_MM = WEBCAM.focal_px[0] / np.linalg.norm(WEBCAM.position_mm)  # at the seat
EYES_APART_MM = 63


def seated(name):
    """The webcam's picture of that person in the seat, and the centres of the eyes in it."""
    path, eyes_px = PHOTOS[name]
    eyes_px = np.array(eyes_px)
    scale = EYES_APART_MM * PX_PER_MM / np.linalg.norm(eyes_px[1] - eyes_px[0])
    shift_px = WEBCAM.centre_px - scale * eyes_px.mean(axis=0)
    photo, placing = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), np.column_stack([scale * np.eye(2), shift_px])
    picture = cv2.warpAffine(photo, placing, WEBCAM.size_px, flags=cv2.INTER_CUBIC, borderValue=128)
    return picture, scale * eyes_px + shift_px


def around_eyes_mm(picture, eyes_px):
    """How far each pixel is from the nearer eye: away from the nose, and down the face."""
    rows, columns = np.indices(picture.shape)
    left, right = eyes_px @ [1, 1j]
    offsets_mm = EYES_APART_MM * (columns + 1j * rows - (left + right) / 2) / (right - left)
    return abs(offsets_mm.real) - EYES_APART_MM / 2, offsets_mm.imag


def painted(picture, paint, where, blur_mm):
    opacity = cv2.GaussianBlur(where.astype(float), None, blur_mm * PX_PER_MM)
    return (picture * (1 - opacity) + paint * opacity).astype(np.uint8)


def with_shut_lids(picture, eyes_px):
    """Skin from below the eyes covers them, and the lashes lie along the lower lids."""
    out_mm, down_mm = around_eyes_mm(picture, eyes_px)
    skin = np.roll(picture, -round(14 * PX_PER_MM), axis=0)
    shade = np.clip(0.9 - (out_mm / 30) ** 2 - (down_mm / 20) ** 2, 0.6, 1)  # the lid curves over the eyeball
    lids = painted(picture, skin * shade, np.hypot(out_mm / 16, down_mm / 6.5) < 1, 1)
    lashes = np.hypot(out_mm / 15, (down_mm - 4 + 3.5 * (out_mm / 15) ** 2) / 1.1) < 1
    return painted(lids, 0.25 * lids, lashes, 0.5)


def with_sunglasses(picture, eyes_px):
    """Opaque lenses of 50 by 40 mm in a black frame. Each mirrors the sky, a window and a lamp."""
    out_mm, down_mm = around_eyes_mm(picture, eyes_px)
    radius = np.linalg.norm([(out_mm - 3) / 25, (down_mm - 4) / 20], ord=3, axis=0)
    bridge_and_hinges = (abs(down_mm + 7) < 2.5) & (out_mm < 38)
    framed = painted(picture, 12, (radius < 1.12) | bridge_and_hinges, 0.4)
    mirrored = painted(35 - 0.9 * down_mm.clip(-20, 25), 85, (abs(out_mm - 12) < 6) & (abs(down_mm + 1) < 7), 1.5)
    mirrored = painted(mirrored, 220, np.hypot(out_mm + 6, down_mm + 6) < 1.5, 0.6)
    return painted(framed, mirrored, radius < 1, 0.4)


@pytest.fixture(scope="module")
def track():
    gazenet = Gazenet()
    return lambda picture: TrackingPipeline(RIG, gazenet=gazenet).track(
        FrameSet(0, 0, {WEBCAM.name: picture}, still=True)
    )


@pytest.mark.parametrize("name", PHOTOS)
def test_a_face_is_found_where_it_is(track, name):
    picture, eyes_px = seated(name)
    sample = track(picture)
    assert sample.head is not None, sample.status
    assert WEBCAM.view.project(sample.head.eye_position_mm) == pytest.approx(eyes_px.mean(axis=0), abs=10 * PX_PER_MM)


@pytest.mark.parametrize("name", ["collins", "hopper"])
def test_a_look_into_the_lens_reads_as_such(track, name):
    sample = track(seated(name)[0])
    assert sample.status is Status.OK
    assert angle_between_deg(sample.gaze.direction, WEBCAM.position_mm - sample.head.eye_position_mm) < 10


@pytest.mark.parametrize("side", [1, -1], ids=["left", "right"])
def test_a_look_past_the_lens_reads_to_that_side(track, side):
    """She looks well to her left, and so to her right in the flipped picture. The rig's x points right."""
    sample = track(seated("sebah")[0][:, ::side].copy())
    assert sample.status is Status.OK
    assert -side * sample.gaze.direction[0] > np.sin(np.radians(10))


@pytest.mark.parametrize("name", EYES_PLAIN)
def test_shut_lids_painted_on_a_real_face_give_eyes_closed(track, name):
    sample = track(with_shut_lids(*seated(name)))
    assert (sample.status, sample.gaze) == (Status.EYES_CLOSED, None)


@pytest.mark.parametrize("name", EYES_PLAIN)
def test_dark_sunglasses_painted_on_a_real_face_give_eyes_hidden(track, name):
    sample = track(with_sunglasses(*seated(name)))
    assert (sample.status, sample.gaze) == (Status.EYES_HIDDEN, None)
