"""Films a simulated pilot with a rig's cameras, and writes a recording with its truth."""

import csv
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from rich.progress import track

from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Array, Camera, Rig, View
from cockpit_gaze.simulator import scripts
from cockpit_gaze.simulator.heads import Heads
from cockpit_gaze.simulator.lighting import Lighting
from cockpit_gaze.simulator.pilot import Pilot
from cockpit_gaze.simulator.posing import Figure, posed
from cockpit_gaze.simulator.renderer import Renderer
from cockpit_gaze.simulator.sensor import Sensor
from cockpit_gaze.simulator.skin import clouds
from cockpit_gaze.simulator.truth import feature_truth, target_row

SCRIPTS = {
    "calibration": scripts.calibration,
    "stills": scripts.stills,
    "motion": scripts.motion,
    "leaning": scripts.leaning,
}
DEFAULT_FRAMES = 90
JPEG_QUALITY = 85
PEOPLE_STREAM = 1  # training seeds are single numbers, so these people are never those that trained


def record(
    rig_file: Path, out: Path, script: str, frames: int | None, person: int, infrared: bool, sensor: Sensor
) -> int:
    """Returns the number of frames. `out` appears only when it is complete."""
    rig = Rig.load(rig_file)
    if out.exists():
        raise GazeError(f"{out}: exists already; choose another --out")
    frames = frames or (len(scripts.GRID) * len(rig.screens) if script == "calibration" else DEFAULT_FRAMES)
    heads, rng = Heads(), np.random.default_rng([person, PEOPLE_STREAM])
    pilot, renderer = Pilot.random(heads, rng, infrared), Renderer(heads)
    lighting = _lighting(rig, rng, infrared)
    sensor = replace(sensor, gain=0.55 / pilot.skin.tone ** (1 if infrared else 0.7))
    behind = [
        np.exp(0.6 * clouds(rng, (7, 6), camera.size_px)) * (0.015 if infrared else 0.2) for camera in rig.cameras
    ]
    rng = rng.spawn(len(SCRIPTS))[list(SCRIPTS).index(script)]
    steps = list(islice(SCRIPTS[script](rig, rng), frames))

    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        folder, features = Path(scratch) / "recording", []
        folder.mkdir()
        shutil.copyfile(rig_file, folder / "rig.toml")
        with ExitStack() as stack:
            writers = [stack.enter_context(_writer(folder, camera, script == "motion")) for camera in rig.cameras]
            for frame, (_, pose) in enumerate(track(steps, "Rendering", transient=True)):
                figure = posed(heads, pilot, pose)
                features.append(feature_truth(figure, rig, lighting.lamps_mm))
                for camera, background, write in zip(rig.cameras, behind, writers, strict=True):
                    radiance = _through_lens(renderer, figure, lighting, camera.view, background / sensor.gain)
                    write(frame, sensor.expose(radiance, rng))
        np.savez(
            folder / "truth.npz",
            allow_pickle=False,
            format_version=1,
            **{k: np.array([f[k] for f in features]) for k in features[0]},
        )
        rows = [target_row(frame, *step) for frame, step in enumerate(steps)]
        with (folder / "targets.csv").open("w", newline="") as file:
            table = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            table.writeheader()
            table.writerows(rows)
        folder.rename(out)
    return frames


def _lighting(rig: Rig, rng: np.random.Generator, infrared: bool) -> Lighting:
    if infrared and rig.lamps_mm:
        return Lighting.of_lamps(np.array(rig.lamps_mm))
    return Lighting.random(rng, np.array([0.0, 0.0, -1.0]), infrared)


def _through_lens(renderer: Renderer, figure: Figure, lighting: Lighting, camera: View, background: Array) -> Array:
    ideal = renderer.render(figure, lighting, camera, background)
    if not camera.distortion:
        return ideal
    maps = cv2.initInverseRectificationMap(
        camera.matrix, np.array(camera.distortion), np.eye(3), camera.matrix, camera.size_px, cv2.CV_32FC1
    )
    return cv2.remap(ideal, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@contextmanager
def _writer(folder: Path, camera: Camera, video: bool) -> Iterator[Callable[[int, Array], object]]:
    if video:
        path, codec = str(folder / f"{camera.name}.mp4"), cv2.VideoWriter.fourcc(*"mp4v")
        writer = cv2.VideoWriter(path, codec, scripts.FRAME_RATE_HZ, camera.size_px, isColor=False)
        try:
            yield lambda _, image: writer.write(image)
        finally:
            writer.release()
    else:
        (folder / camera.name).mkdir()
        pictures, quality = folder / camera.name, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
        yield lambda frame, image: cv2.imencode(".jpg", image, quality)[1].tofile(pictures / f"{frame:05}.jpg")
