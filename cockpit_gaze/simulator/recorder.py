"""Films a simulated pilot with a rig's cameras, and writes a recording with its truth."""

import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from cockpit_gaze.capture.crop import raw_pixels
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import for_opencv
from cockpit_gaze.rig import Array, Camera, Rig, ScreenPoint
from cockpit_gaze.simulator import scripts
from cockpit_gaze.simulator.heads import Heads
from cockpit_gaze.simulator.posing import PilotPose, PosedPilot
from cockpit_gaze.simulator.sensor import Sensor
from cockpit_gaze.simulator.studio import Studio
from cockpit_gaze.simulator.wear import Wear
from cockpit_gaze.tables.cells import table_writer
from cockpit_gaze.tables.recordings import TARGETS
from cockpit_gaze.tasks import Progress, unshown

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
    rig_file: Path,
    out: Path,
    script: str,
    frames: int | None,
    person: int,
    infrared: bool,
    sensor: Sensor,
    wearing: Collection[Wear] = (),
    dioptres: float | None = None,
    progress: Progress = unshown,
) -> int:
    """Returns the number of frames. `out` appears only when it is complete."""
    rig = Rig.load(rig_file)
    if not rig.screens:
        raise GazeError(f"{rig_file}: has no screen, and a simulated pilot looks at screens; add one to it")
    if rig.seats:
        raise GazeError(f"{rig_file}: has seats, but a simulated pilot sits at the origin; give a rig without seats")
    if out.exists():
        raise GazeError(f"{out}: exists already; choose another --out")
    frames = frames or (len(scripts.GRID) * len(rig.screens) if script == "calibration" else DEFAULT_FRAMES)
    rng = np.random.default_rng([person, PEOPLE_STREAM])
    studio = Studio(rig, Heads(), rng, infrared, sensor, wearing, dioptres)
    rng = np.random.default_rng([person, PEOPLE_STREAM, list(SCRIPTS).index(script) + 1])
    steps = list(islice(SCRIPTS[script](rig, rng), frames))

    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        folder, features = Path(scratch) / "recording", []
        folder.mkdir()
        shutil.copyfile(rig_file, folder / "rig.toml")
        with ExitStack() as stack:
            writers = [stack.enter_context(_writer(folder, camera, script == "motion")) for camera in rig.cameras]
            for frame, (_, pose) in enumerate(progress(steps, "Rendering", frames)):
                figure, pictures = studio.film(pose, rng)
                features.append(_feature_truth(figure, rig, studio.lighting.lamps_mm))
                for picture, write in zip(pictures.values(), writers, strict=True):
                    write(frame, picture)
        truth = {name: np.array([each[name] for each in features]) for name in features[0]}
        np.savez(folder / "truth.npz", allow_pickle=False, format_version=1, **truth)
        rows = [_target_row(frame, *step) for frame, step in enumerate(steps)]
        with table_writer(folder / TARGETS, rows[0]) as table:
            table.writerows(row.values() for row in rows)
        folder.rename(out)
    return frames


@contextmanager
def _writer(folder: Path, camera: Camera, video: bool) -> Iterator[Callable[[int, Array], object]]:
    if video:
        path, codec = for_opencv(folder / f"{camera.name}.mp4"), cv2.VideoWriter.fourcc(*"mp4v")
        writer = cv2.VideoWriter(path, codec, scripts.FRAME_RATE_HZ, camera.size_px, isColor=False)
        try:
            yield lambda _, image: writer.write(image)
        finally:
            writer.release()
    else:
        (folder / camera.name).mkdir()
        pictures, quality = folder / camera.name, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
        yield lambda frame, image: cv2.imencode(".jpg", image, quality)[1].tofile(pictures / f"{frame:05}.jpg")


def _target_row(frame: int, target: ScreenPoint, pose: PilotPose) -> dict[str, float]:
    """A row of `targets.csv`."""
    eye = {f"eye_{axis}_mm": value for axis, value in zip("xyz", pose.eye_position_mm.tolist(), strict=True)}
    head = {f"head_{name}": float(value) for name, value in vars(pose.head).items()}
    return (
        {"frame": frame}
        | vars(target)
        | {name: round(v, 2) for name, v in (eye | head).items()}
        | {"blink": pose.blink, "pupil_diameter_mm": round(2 * pose.pupil_radius_mm, 2)}
    )


def _feature_truth(figure: PosedPilot, rig: Rig, lamps_mm: Array) -> dict[str, Array]:
    """Pixels by camera, then by eye (right, left), then by lamp. A glint that falls off the cornea is NaN."""
    landmarks, pupils, glints = [], [], []
    for camera in (camera.view for camera in rig.cameras):
        landmarks.append(raw_pixels(camera, figure.landmarks_seen_mm(camera.position_mm)))
        pupils.append(raw_pixels(camera, np.array([eye.pupil_seen_mm(camera.position_mm) for eye in figure.eyes])))
        points_mm = np.concatenate([eye.glints_mm(camera.position_mm, lamps_mm) for eye in figure.eyes])
        glints.append(raw_pixels(camera, points_mm).reshape(2, -1, 2))
    return {
        "gaze": figure.gaze,
        "openings_mm": np.array([eye.opening_mm for eye in figure.eyes]),
        "landmarks_mm": figure.landmarks_mm,
        "landmarks_px": np.array(landmarks),
        "pupils_px": np.array(pupils),
        "glints_px": np.array(glints),
    }
