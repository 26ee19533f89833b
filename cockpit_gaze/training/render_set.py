"""Renders the training crops: a small picture of the head and a sharp one of the eyes, in shards."""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from cockpit_gaze.files import replacing
from cockpit_gaze.rig.geometry import Angles, Array, unit
from cockpit_gaze.simulator.heads import Heads
from cockpit_gaze.simulator.lighting import Lighting
from cockpit_gaze.simulator.pilot import AVERAGE_KAPPA, Pilot
from cockpit_gaze.simulator.posing import Pose, posed
from cockpit_gaze.simulator.renderer import Renderer
from cockpit_gaze.simulator.sensor import Sensor
from cockpit_gaze.simulator.strands import Lashes
from cockpit_gaze.training.shards import POSES_PER_PILOT, backgrounds_in, random_patch, rendered_views, write_shard

PILOTS_PER_SHARD = 100
HEAVY_LASHES_SHARE = 0.4


def render_shards(out: Path, count: int, render: Callable[[Path], Path]) -> Iterator[Path]:
    """Renders the shards that `out` still lacks, on every core. A shard's number is its seed."""
    missing = [path for number in range(count) if not (path := out / f"{number:04}.npz").exists()]
    os.environ.update(LP_NUM_THREADS="0", OMP_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
    with multiprocessing.get_context("spawn").Pool() as pool:
        yield from pool.imap_unordered(render, missing)


def render_shard(path: Path, backgrounds: Path, pilots: int = PILOTS_PER_SHARD) -> Path:
    heads, renderer = _studio()
    rng, scenery, rows = np.random.default_rng(int(path.stem)), backgrounds_in(backgrounds), []
    for _ in range(pilots):
        # Kappa does not show in a picture, so varying it would only blur the labels. Calibration finds it.
        pilot = replace(Pilot.random(heads, rng, infrared=rng.random() < 0.55), kappa=AVERAGE_KAPPA)
        if rng.random() < HEAVY_LASHES_SHARE:
            pilot = replace(pilot, lashes=(_heavier(pilot.lashes[0], rng), _heavier(pilot.lashes[1], rng)))
        rows += [_render(heads, renderer, pilot, scenery, rng) for _ in range(POSES_PER_PILOT)]
    with replacing(path) as scratch:
        write_shard(scratch, rows)
    return path


def _heavier(lashes: Lashes, rng: np.random.Generator) -> Lashes:
    """As with mascara. On a shut eye, such lashes make a dark band that could pass for an open one."""
    longer_mm, wider_mm = lashes.lengths_mm * rng.uniform(0.9, 1.7), rng.uniform(0.4, 1.3)
    tone = lashes.tone * np.exp(rng.uniform(-0.5, 1))
    return replace(lashes, lengths_mm=longer_mm, width_mm=wider_mm, curl=lashes.curl - rng.uniform(0, 0.6), tone=tone)


@cache
def _studio() -> tuple[Heads, Renderer]:
    heads = Heads()
    return heads, Renderer(heads)


def _render(
    heads: Heads, renderer: Renderer, pilot: Pilot, scenery: list[Array], rng: np.random.Generator
) -> dict[str, Array]:
    pose = random_pose(heads, rng)
    rig_from_head = pose.head.rotation()
    bearing = rng.uniform((-88, -50), (88, 35)) if rng.random() < 0.2 else rng.normal((0, -8), (20, 15))
    camera_mm = rig_from_head @ Angles(*bearing).direction() * rng.uniform(400, 1000)
    figure = posed(heads, pilot, pose)
    lighting = Lighting.random(rng, unit(camera_mm), pilot.infrared)
    sensor = Sensor(gain=rng.uniform(0.3, 0.75) / pilot.skin.tone ** (1 if pilot.infrared else 0.7))
    dimming = np.exp(rng.uniform(-4.5, -1) if pilot.infrared else rng.uniform(-1.5, 0.3)) / sensor.gain
    row = {}
    for name, view in zip(("head", "eyes"), rendered_views(camera_mm, rig_from_head), strict=True):
        behind = (random_patch(scenery, view.size_px, rng) / np.float32(255)) ** 2.2 * np.float32(dimming)
        picture = sensor.expose(renderer.render(figure, lighting, view, behind), rng)
        row[name] = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 95])[1]
    return row | {
        "camera_mm": camera_mm,
        "rig_from_head": rig_from_head,
        "landmarks_mm": figure.landmarks_mm,
        "irises_mm": np.array([eye.pupil_mm for eye in figure.eyes]),
        "eyeballs_mm": np.array([eye.centre_mm for eye in figure.eyes]),
        "openings_mm": np.array([eye.opening_mm for eye in figure.eyes]),
        "gaze": figure.gaze,
    }


def random_pose(heads: Heads, rng: np.random.Generator) -> Pose:
    head = Angles(*rng.normal(0, (25, 10, 5)))
    eyes = Angles(*np.clip(rng.normal((0, -3), (16, 12)), (-42, -38), (42, 28)))
    actions = [name for name in heads.actions_mm if name.startswith(("brow", "mouth", "jaw", "cheek", "nose"))]
    expression: dict[str, float] = {}
    for name in rng.choice(actions, rng.integers(0, 4)):
        weight = rng.uniform(0, 0.7)
        expression |= {str(name).replace(*swap): weight for swap in (("Left", "Right"), ("Right", "Left"))}
    return Pose(
        eye_position_mm=np.zeros(3),
        head=head,
        target_mm=head.rotation() @ eyes.direction() * rng.uniform(450, 1200),
        blink=rng.choice([0, rng.uniform(0, 1), rng.uniform(0.85, 1), 1], p=[0.78, 0.08, 0.08, 0.06]),
        squint_mm=rng.normal(0, 0.6),
        pupil_radius_mm=rng.uniform(1.1, 3.4),
        expression=expression,
    )
