"""Renders the training crops: a small picture of the head and a sharp one of the eyes, in shards."""

import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from cockpit_gaze.rig.geometry import Angles, Array, unit
from cockpit_gaze.simulator.heads import Heads
from cockpit_gaze.simulator.lighting import Lighting
from cockpit_gaze.simulator.pilot import AVERAGE_KAPPA, Pilot
from cockpit_gaze.simulator.posing import PilotPose, posed
from cockpit_gaze.simulator.renderer import Renderer
from cockpit_gaze.simulator.sensor import Sensor
from cockpit_gaze.simulator.strands import Lashes
from cockpit_gaze.simulator.wear import OPAQUE, Wear, tinted
from cockpit_gaze.training.photos import random_portrait
from cockpit_gaze.training.shards import POSES_PER_PILOT, backgrounds_in, random_patch, rendered_views, write_shard

PILOTS_PER_SHARD = 25
INFRARED_SHARE, HEAVY_LASHES_SHARE, TINTED_SHARE = 0.35, 0.25, 0.08
WEAR_SHARES = {Wear.SPECTACLES: 0.36, Wear.SUNGLASSES: 0.05, Wear.VISOR: 0.03, Wear.MASK: 0.07, Wear.OXYGEN_MASK: 0.05}
COVERED_MM = -1.3  # a lid that is this far below the pupil's centre hides it
EYE_LIMITS_DEG = (-44, -44), (44, 30)


def render_shards(
    out: Path, numbers: range, render: Callable[[Path], Path], processes: int | None, minutes: float
) -> Iterator[Path]:
    """Renders the shards that `out` still lacks, until the time is up. A shard's number is its seed."""
    missing = [path for number in numbers if not (path := out / f"{number:04}.npz").exists()]
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
    os.environ.update(LP_NUM_THREADS="0", __GL_YIELD="USLEEP")  # so that neither OpenGL driver takes more cores
    end_s = time.monotonic() + 60 * minutes
    with multiprocessing.get_context("spawn").Pool(processes) as pool:
        for path in pool.imap_unordered(render, missing):
            yield path
            if time.monotonic() > end_s:
                break


def render_shard(path: Path, data: Path, pilots: int = PILOTS_PER_SHARD) -> Path:
    heads, renderer, scenery = _renderer(data)
    rng, rows = np.random.default_rng(int(path.stem)), []
    for _ in range(pilots):
        wearing = [wear for wear, share in WEAR_SHARES.items() if rng.random() < share]
        # Kappa does not show in a picture, so varying it would only blur the labels. Calibration finds it.
        pilot = replace(random_pilot(heads, data, rng, rng.random() < INFRARED_SHARE, wearing), kappa=AVERAGE_KAPPA)
        if pilot.eyewear and Wear.SUNGLASSES not in wearing and rng.random() < TINTED_SHARE:
            pilot = replace(pilot, eyewear=tinted(pilot.eyewear, np.exp(rng.uniform(-2.2, -0.5))))
        rows += [_render(heads, renderer, pilot, scenery, rng) for _ in range(POSES_PER_PILOT)]
    write_shard(path, rows)
    return path


def random_pilot(heads: Heads, data: Path, rng: np.random.Generator, infrared: bool, wearing: list[Wear]) -> Pilot:
    """Most have the skin of a real person."""
    portrait = random_portrait(data / "photos", rng) if rng.random() < (0.55 if infrared else 0.85) else None
    pilot = Pilot.random(heads, rng, infrared, wearing, portrait=portrait)
    if rng.random() < HEAVY_LASHES_SHARE:
        return replace(pilot, lashes=(_heavier(pilot.lashes[0], rng), _heavier(pilot.lashes[1], rng)))
    return pilot


def random_pose(heads: Heads, rng: np.random.Generator, head: Angles, eyes_deg: Array) -> PilotPose:
    actions = [name for name in heads.actions_mm if name.startswith(("brow", "mouth", "jaw", "cheek", "nose"))]
    expression: dict[str, float] = {}
    for name in rng.choice(actions, rng.integers(0, 4)):
        weight = rng.uniform(0, 0.7)
        expression |= {str(name).replace(*swap): weight for swap in (("Left", "Right"), ("Right", "Left"))}
    return PilotPose(
        eye_position_mm=np.zeros(3),
        head=head,
        target_mm=head.rotation() @ Angles(*np.clip(eyes_deg, *EYE_LIMITS_DEG)).direction() * rng.uniform(450, 1200),
        blink=rng.choice([0, rng.uniform(0, 1), rng.uniform(0.85, 1), 1], p=[0.83, 0.06, 0.04, 0.07]),
        squint_mm=rng.normal(0, 0.6) + (rng.uniform(0, 3.5) if rng.random() < 0.12 else 0),
        pupil_radius_mm=rng.uniform(1.1, 3.4),
        expression=expression,
    )


def _heavier(lashes: Lashes, rng: np.random.Generator) -> Lashes:
    """As with mascara. On a shut eye, such lashes make a dark band that could pass for an open one."""
    longer_mm, wider_mm = lashes.lengths_mm * rng.uniform(0.9, 1.5), rng.uniform(0.3, 0.8)
    tone = lashes.tone * np.exp(rng.uniform(-0.5, 1))
    return replace(lashes, lengths_mm=longer_mm, width_mm=wider_mm, curl=lashes.curl - rng.uniform(0, 0.4), tone=tone)


@cache
def _renderer(data: Path) -> tuple[Heads, Renderer, list[Array]]:
    heads = Heads()
    return heads, Renderer(heads), backgrounds_in(data / "backgrounds")


def _bearings_deg(rng: np.random.Generator, infrared: bool) -> tuple[Array, Array]:
    """Of the camera and of the gaze, from the head. A webcam is above what is looked at, a cockpit's camera below."""
    if rng.random() < 0.15:
        return rng.uniform((-88, -50), (88, 35)), rng.normal((0, -3), (18, 14))
    if rng.random() < (0.15 if infrared else 0.6):
        camera_deg = rng.normal((0, 4), (12, 12))
        return camera_deg, camera_deg + np.array([rng.normal(0, 15), rng.triangular(-58, -12, 18)])
    return rng.normal((0, -10 if infrared else -3), (20, 16)), rng.normal((0, -2), (17, 13))


def _render(
    heads: Heads, renderer: Renderer, pilot: Pilot, scenery: list[Array], rng: np.random.Generator
) -> dict[str, Array]:
    camera_deg, eyes_deg = _bearings_deg(rng, pilot.infrared)
    pose = random_pose(heads, rng, Angles(*rng.normal(0, (25, 10, 5))), eyes_deg)
    rig_from_head = pose.head.rotation()
    camera_mm = rig_from_head @ Angles(*camera_deg).direction() * rng.uniform(400, 1000)
    figure = posed(heads, pilot, pose)
    lighting = Lighting.random(rng, unit(camera_mm), pilot.infrared)
    sensor = Sensor(gain=rng.uniform(0.3, 0.75) / pilot.metered_tone)
    dimming = np.exp(rng.uniform(-4.5, -1) if pilot.infrared else rng.uniform(-1.5, 0.3)) / sensor.gain
    if rng.random() < 0.07:  # against a window, for which the camera exposes
        sensor, dimming = Sensor(gain=sensor.gain * np.exp(rng.uniform(-3, -1))), dimming * np.exp(rng.uniform(3, 6))
    row = {}
    for name, view in zip(("head", "eyes"), rendered_views(camera_mm, rig_from_head), strict=True):
        behind = cv2.pow(random_patch(scenery, view.size_px, rng) / np.float32(255), 2.2) * np.float32(dimming)
        picture = sensor.expose(renderer.render(figure, lighting, view, behind), rng)
        row[name] = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 95])[1]
    points_mm = np.array([eye.apparent_mm(np.array([eye.limbus_mm, eye.centre_mm]), camera_mm) for eye in figure.eyes])
    visible = np.array([eye.lens is None or eye.lens.transmission > OPAQUE for eye in figure.eyes])
    return row | {
        "camera_mm": camera_mm,
        "rig_from_head": rig_from_head,
        "landmarks_mm": figure.landmarks_seen_mm(camera_mm),
        "gaze": figure.gaze,
        "irises_mm": points_mm[:, 0],
        "eyeballs_mm": points_mm[:, 1],
        "openings_mm": np.array([eye.opening_mm for eye in figure.eyes]),
        "visible": visible,
        "readable": visible & np.array([eye.lid_clearance_mm > COVERED_MM for eye in figure.eyes]),
    }
