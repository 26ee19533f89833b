"""A cockpit whose true geometry is known, and rendered recordings of its calibration."""

from dataclasses import replace
from itertools import islice

import cv2
import numpy as np

from cockpit_gaze.calibration.cockpit.board import CUT_MM, PX_PER_MM, pattern_picture, sheet_picture
from cockpit_gaze.calibration.cockpit.cameras import rigid_move
from cockpit_gaze.calibration.cockpit.corners import Corners
from cockpit_gaze.rig import Angles, Rig, layouts
from cockpit_gaze.rig.geometry import angle_between_deg, nearest_rotation, rotation_of_vector, unit
from cockpit_gaze.rig.saving import RigChanges, camera_fields, rounded, shape_fields
from cockpit_gaze.rig.shapes import SAMPLE_SHARES, Cylinder, Sphere
from cockpit_gaze.simulator.sensor import Sensor
from tests.calibration.cockpit.rendering import INK, PAPER, BoardCamera, Plane, mirrors, on_screen, waved
from tests.recordings import EXAMPLES, write_image

SHEET = np.asarray(sheet_picture("a4").convert("L").reduce(4))[CUT_MM * PX_PER_MM // 4 :, CUT_MM * PX_PER_MM // 4 :]
SHEET_MM = np.array(SHEET.shape[::-1]) * 4 / PX_PER_MM
CURVED = {
    "monitor": layouts.cylinder((3840, 1080), 1190, 335, 1000, 750, 150),
    "cylinder": layouts.cylinder((7680, 1760), 8727, 2000, 2500, 2500, 1200),
    "dome": layouts.dome((7680, 2304), 200, 40, 20, 2500),
    "collimated": layouts.dome((5760, 1280), 180, 20, 20, None),
}
PANEL = layouts.instrument_panel((900, 350), 720, 230, 15)


def rough_rig(zoom=1.0):
    """The example, with exactly square pixels on its screens, and `zoom` times as many across its cameras' pictures."""
    rig, screens = Rig.load(EXAMPLES / "cockpit.toml"), {}
    for place, screen in enumerate(rig.screens):
        height_mm = np.linalg.norm(screen.shape.sides_mm[0]) * screen.size_px[1] / screen.size_px[0]
        screens[place] = {"bottom_left_mm": rounded(screen.corners_mm[0] - [0, height_mm, 0])}
    return RigChanges(
        screens, {n: camera_fields(each.view.zoomed(zoom)) for n, each in enumerate(rig.cameras)}
    ).applied(rig)


def true_rig(rough, seed):
    """As it really stands: everything is off by some 15 mm and 2°, and each lens differs and distorts.

    A curved screen's radius and extent are off too: by some 3%, or by 0.3% where the tape gives the scale.
    """
    rng, cameras, screens = np.random.default_rng(seed), {}, {}
    for place, camera in enumerate(rough.cameras):
        view = replace(
            camera.view,
            focal_px=camera.view.focal_px * rng.uniform(0.9, 1.1),
            centre_px=camera.view.centre_px + rng.normal(0, 0.01, 2) * camera.size_px,
            distortion=tuple(rng.normal([-0.15, 0.1, 0, 0, 0], [0.08, 0.1, 0.0005, 0.0005, 0.1])),
            position_mm=camera.view.position_mm + rng.normal(0, 9, 3),
            view_from_rig=rotation_of_vector(rng.normal(0, 0.02, 3)) @ camera.view.view_from_rig,
        )
        cameras[place] = camera_fields(view)
    for place, screen in enumerate(rough.screens):
        shape, rotation = screen.shape, Angles(*rng.normal(0, 1.5, 3)).rotation()
        if isinstance(shape, Cylinder):
            radius, arc, height = rng.normal(1, [0.03, 0.03, 0.003])
            shape = replace(
                shape,
                radius_mm=radius * shape.radius_mm,
                arc_rad=arc * shape.arc_rad,
                height_mm=height * shape.height_mm,
            )
        elif isinstance(shape, Sphere):
            radius, arc, height = rng.normal(1, [0.003, 0.03, 0.03])
            shape = replace(
                shape,
                radius_mm=radius * shape.radius_mm,
                arc_rad=arc * shape.arc_rad,
                height_rad=height * shape.height_rad,
            )
        shift_mm = screen.middle_mm - rotation @ screen.middle_mm + rng.normal(0, 9, 3)
        screens[place] = shape_fields(shape.moved(rotation, shift_mm))
    return RigChanges(screens, cameras, lamps_mm=rounded(rough.lamps + rng.normal(0, 6, rough.lamps.shape))).applied(
        rough
    )


class Scene:
    def __init__(self, truth, seed, sensor=None):
        self.truth, self.rng = truth, np.random.default_rng(seed)
        sensor = sensor or Sensor(blur_px=0.8, noise=2.0)
        self.cameras = {each.name: BoardCamera(each.view, sensor, self.rng) for each in truth.cameras}

    def waving(self, count):
        for plane in islice(waved([each.view for each in self.truth.cameras], SHEET_MM, self.rng), count):
            yield {name: camera.picture(SHEET, plane) for name, camera in self.cameras.items()}

    def mirroring(self, screen, count, pattern=False, thickness_mm=0.0):
        """By camera, for the screen's own and its neighbours. The mirror shows the board, and now and then a lamp."""
        texture = np.asarray(pattern_picture(self.truth, screen)) if pattern else SHEET
        plane = on_screen(screen) if pattern else on_screen(screen, SHEET_MM, thickness_mm)
        middle_mm = plane.corner_mm + plane.sides_mm.sum(axis=0) / 2
        centre_mm = screen.outline_mm.mean(axis=0)
        near = [each for each in self.truth.cameras if np.linalg.norm(each.position_mm - centre_mm) < 700]
        lamps_mm = [each for each in self.truth.lamps if np.linalg.norm(each - middle_mm) < 400]
        for number in range(count):
            camera, aim_mm = near[number % len(near)], middle_mm + self.rng.normal(0, 20, 3)
            if lamps_mm and number % 4:
                aim_mm += 0.4 * (lamps_mm[self.rng.integers(len(lamps_mm))] - middle_mm)
            mirror = mirrors(camera.view, aim_mm, self.rng)
            yield {camera.name: self.cameras[camera.name].picture(texture, plane, mirror, self.truth.lamps)}

    def sweeping(self, rough, count):
        """The mirror shows a random part of a curved screen's pattern, as written for the rough rig, to a camera."""
        (screen,), picture = self.truth.screens, pattern_picture(rough, rough.screens[0])
        texture = cv2.GaussianBlur(np.asarray(picture, np.float32), (0, 0), 1.0)
        texture = INK + (PAPER - INK) / 255 * texture
        for across in np.linspace(0.04, 0.96, count):
            aim_mm = screen.point_mm(*np.array([across, self.rng.uniform(0.15, 0.85)]) * screen.size_px)
            camera = self._camera_towards(aim_mm)
            mirror = mirrors(camera.view, aim_mm, self.rng)
            yield {camera.name: self.cameras[camera.name].screen_picture(texture, screen, mirror)}

    def marking(self, screen, shares, count, scale=1.0):
        """The sheet, printed at this scale, has its corner within about 1 mm of a mark and points inwards."""
        corner_mm, inwards = screen.shape.point_mm(shares) + self.rng.normal(0, 0.6, 3), np.where(shares < 0.6, 1, -1)
        steps = np.diag(inwards * SHEET_MM * scale / screen.shape.size_mm)
        sides = unit(screen.shape.point_mm(shares + steps) - corner_mm)[:: inwards.prod()]
        sides = nearest_rotation(np.array([*sides, np.cross(*sides)]))[:2]
        plane = Plane(corner_mm, sides * scale * SHEET_MM[:, None])
        for _ in range(count):
            camera = self._camera_towards(corner_mm)
            mirror = mirrors(camera.view, corner_mm + plane.sides_mm.sum(axis=0) / 2, self.rng)
            yield {camera.name: self.cameras[camera.name].picture(SHEET, plane, mirror, self.truth.lamps)}

    def _camera_towards(self, aim_mm):
        nearest = sorted(self.truth.cameras, key=lambda each: angle_between_deg(each.view.position_mm, aim_mm))
        return nearest[self.rng.integers(min(2, len(nearest)))]


def write_footage(folder, frame_sets):
    for number, images in enumerate(frame_sets):
        for name, image in images.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            write_image(folder / name / f"{number:03}.bmp", image)
    return folder


def alignment(found, truth):
    """The one rigid move that best matches the cameras' centres and axes."""

    def points_mm(rig):
        return np.concatenate([each.position_mm + 300 * np.eye(4, 3) @ each.view.view_from_rig for each in rig.cameras])

    return rigid_move(points_mm(found), points_mm(truth))


def direction_error_deg(found, truth):
    """Of the first screen's worst pixel, from the seat or 100 mm to either side, after the alignment."""
    rotation, shift_mm = alignment(found, truth)
    own_mm, true_mm = (rig.screens[0].point_mm(*(SAMPLE_SHARES * rig.screens[0].size_px).T) for rig in (found, truth))
    pairs = zip(own_mm @ rotation.T + shift_mm, true_mm, strict=True)
    return max(angle_between_deg(own - [x, 0, 0], true - [x, 0, 0]) for own, true in pairs for x in (-100, 0, 100))


def errors(found, truth):
    """The worst of each kind, after the alignment."""

    def worst_mm(points_mm, true_mm):
        return float(np.linalg.norm(np.array(points_mm) @ rotation.T + shift_mm - true_mm, axis=-1).max())

    def four_mm(rig):
        return [[*each.corners_mm, each.point_mm(*each.size_px)] for each in rig.screens]

    rotation, shift_mm = alignment(found, truth)
    pairs = list(zip(found.cameras, truth.cameras, strict=True))
    cosines = [
        (np.trace(own.view.view_from_rig @ rotation.T @ true.view.view_from_rig.T) - 1) / 2 for own, true in pairs
    ]
    apart_mm = np.linalg.norm((found.lamps @ rotation.T + shift_mm)[:, None] - truth.lamps, axis=-1)
    return {
        "camera_mm": worst_mm([own.position_mm for own, _ in pairs], [true.position_mm for _, true in pairs]),
        "camera_deg": float(np.degrees(np.arccos(min(*cosines, 1)))),
        "screen_mm": worst_mm(four_mm(found), four_mm(truth)),
        "lamp_mm": float(apart_mm.min(axis=1).max()),
    }


def seen(view, points_mm, board_mm, rng, noise_px=0.1):
    """Corners without a picture: where OpenCV projects the points, if enough are in view."""
    zero = np.zeros(3)
    pixels = cv2.projectPoints(
        view.to_view_mm(points_mm), zero, zero, view.matrix, np.array(view.distortion or zero[[0] * 5])
    )[0][:, 0]
    inside = ((pixels > 0) & (pixels < view.size_px) & (abs(view.project(points_mm) - pixels) < 200)).all(axis=1)
    if inside.sum() < min(18, len(inside)):
        return None
    return Corners(board_mm[inside], pixels[inside] + rng.normal(0, noise_px, (inside.sum(), 2)))
