"""Renders crops of irises in infrared, finer than any camera sees them, with pupil, limbus and glints."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from cockpit_gaze.rig.geometry import Angles, Array, unit
from cockpit_gaze.rig.view import View
from cockpit_gaze.simulator.eye import Eye
from cockpit_gaze.simulator.heads import Heads
from cockpit_gaze.simulator.lighting import Lighting
from cockpit_gaze.simulator.posing import PosedPilot, posed
from cockpit_gaze.simulator.renderer import Renderer
from cockpit_gaze.simulator.wear import Wear
from cockpit_gaze.training.render_set import random_pilot, random_pose
from cockpit_gaze.training.shards import IRIS_MM, IRIS_PX, write_shard

MAX_GLINTS = 10
PILOTS_PER_SHARD, POSES_PER_PILOT, CAMERAS_PER_POSE = 16, 4, 3
SURROUNDINGS_MM = 55.0  # of the point between the eyes; the rest of the head never shows
IRIS_STREAM = 2
SPECTACLES_SHARE = 0.4


def render_iris_shard(path: Path, data: Path, pilots: int = PILOTS_PER_SHARD) -> Path:
    heads, renderer = _renderer()
    rng, rows = np.random.default_rng([int(path.stem), IRIS_STREAM]), []
    for _ in range(pilots):
        pilot = random_pilot(heads, data, rng, True, [Wear.SPECTACLES] * (rng.random() < SPECTACLES_SHARE))
        for _ in range(POSES_PER_PILOT):
            pose = random_pose(heads, rng, Angles(0, 0), rng.normal((0, -2), (16, 14)))
            blink = pose.blink * (rng.random() < 0.4)
            figure = posed(heads, pilot, replace(pose, blink=blink, squint_mm=pose.squint_mm - rng.uniform(0, 2)))
            for _ in range(CAMERAS_PER_POSE):
                camera_mm = _around(figure.gaze, rng.normal((0, -10), (24, 17))) * rng.uniform(400, 1000)
                lighting = _lighting(figure.gaze, camera_mm, rng)
                rows += [_iris_crop(renderer, figure, eye, lighting, camera_mm) for eye in figure.eyes]
    write_shard(path, rows)
    return path


@cache
def _renderer() -> tuple[Heads, Renderer]:
    heads = Heads()
    near = (np.linalg.norm(heads.average_mm * (0.85, 1, 1), axis=1) < SURROUNDINGS_MM)[heads.faces].any(axis=1)
    return heads, Renderer(heads, heads.faces[near])


def _around(direction: Array, bearing_deg: Array) -> Array:
    return Angles.of_direction(direction).rotation() @ Angles(*bearing_deg).direction()


def _lighting(gaze: Array, camera_mm: Array, rng: np.random.Generator) -> Lighting:
    """Lamps in a cluster, or in rows above and below the screens, where their glints crowd the pupil's edge."""
    lighting = Lighting.random(rng, unit(camera_mm), infrared=True)
    if rng.random() < 0.6:
        count = int(rng.integers(4, MAX_GLINTS + 1))
        yaws_deg = np.linspace(-1, 1, count) * rng.uniform(25, 70) + rng.normal(0, 5, count) + rng.normal(0, 15)
        pitches_deg = rng.choice([rng.uniform(-30, -5), rng.uniform(0, 25)], count, p=[0.7, 0.3])
        bearings = [_around(gaze + unit(camera_mm), each) for each in np.c_[yaws_deg, pitches_deg]]
        lamps_mm, strengths = np.array(bearings) * rng.uniform(500, 900), np.full(count, (1 - lighting.ambient) / count)
        lighting = replace(lighting, lamps_mm=lamps_mm, strengths=strengths)
    brightness, radius_rad = np.exp(rng.uniform(1, 3)), rng.uniform(0.03, 0.075)
    return replace(lighting, glint_brightness=brightness, glint_radius_rad=radius_rad, shadow_softness_mm=None)


def _iris_crop(
    renderer: Renderer, figure: PosedPilot, eye: Eye, lighting: Lighting, camera_mm: Array
) -> dict[str, Array]:
    right, up = figure.pose.head.rotation().T[:2]
    limbus_mm, *beside_mm = eye.apparent_mm(eye.limbus_mm + np.array([0 * up, right, up]), camera_mm)
    view = View.aimed(camera_mm, limbus_mm, (IRIS_PX, IRIS_PX), IRIS_MM, up=up)
    radiance = renderer.render(figure, lighting, view, background=0.02)
    glints_px = np.full((MAX_GLINTS, 2), np.nan)
    glints_px[: len(lighting.lamps_mm)] = view.project(eye.glints_mm(camera_mm, lighting.lamps_mm))
    column, row = np.nan_to_num(glints_px).round().clip(0, IRIS_PX - 1).astype(int).T
    glints_px[radiance[row, column] < 0.3 * lighting.glint_brightness] = np.nan  # behind a lid or a lash
    magnification = np.linalg.norm(beside_mm - limbus_mm, axis=1).mean()
    return {
        "radiance": np.minimum(radiance / figure.pilot.skin.tone, 1e3).astype(np.float16),
        "centres_px": view.project(np.array([eye.pupil_seen_mm(camera_mm), limbus_mm])),
        "radii_px": np.array([eye.pupil_radius_mm, eye.ball.iris_radius_mm]) * magnification * IRIS_PX / IRIS_MM,
        "glints_px": glints_px,
    }
