"""Scores `calibrate cameras` and `calibrate screens` on rendered boards with truth, and on two real data sets.

python benchmarks/rig_calibration.py [--four-cameras FOLDER] [--mirror FOLDER] [--rendered RIGS] [--curved RIGS]
"""

import argparse
import math
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import least_squares

sys.path.insert(0, str(Path(__file__).parents[1]))
from cockpit_gaze.calibration.cockpit.board import MARK_SHARES, Board
from cockpit_gaze.calibration.cockpit.bundle import board_pose, bundle_adjust
from cockpit_gaze.calibration.cockpit.corners import Corners
from cockpit_gaze.calibration.cockpit.coverage import BoardViews
from cockpit_gaze.calibration.cockpit.fitting import rms, rotated
from cockpit_gaze.calibration.cockpit.mirror import MirrorView, locate_board
from cockpit_gaze.capture import Recording
from cockpit_gaze.rig import Angles, Rig, View
from cockpit_gaze.rig.saving import camera_fields, pose_fields, rig_of, rig_toml
from cockpit_gaze.simulator.sensor import Sensor
from tests.calibration.cockpit.scenes import (
    CURVED,
    PANEL,
    Scene,
    alignment,
    direction_error_deg,
    errors,
    rough_rig,
    true_rig,
    write_footage,
)

SENSORS = {"sharp": Sensor(blur_px=0.8, noise=2.0), "soft and dim": Sensor(gain=0.4, blur_px=1.5, noise=6.0)}
BOARD_VIEWS, MIRROR_VIEWS, SWEEP_VIEWS, MARK_VIEWS = 60, 48, 60, 20
BLOCK = 10  # frames; neighbours are alike, so held-out frames come in runs


def calibrate(*arguments):
    began = time.perf_counter()
    line = [sys.executable, "-m", "cockpit_gaze", "calibrate", *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, encoding="utf-8")
    if done.returncode:
        print(done.stderr.strip())
    return done.stdout, time.perf_counter() - began


def rendered(seeds):
    print("Rendered: the worst of 3 cameras, of 12 screen corners and of 8 lamps")
    for seed in seeds:
        sensor, pattern = list(SENSORS)[seed % 2], seed // 2 % 2 == 1
        scene = Scene(true_rig(rough_rig(), seed), seed, SENSORS[sensor])
        with tempfile.TemporaryDirectory() as scratch:
            folder, rig = Path(scratch), Path(scratch) / "rig.toml"
            rig.write_text(rig_toml(rough_rig().model_copy(update={"lamps_mm": []})))
            shutil.copy(rig, write_footage(folder / "board", scene.waving(BOARD_VIEWS)))
            for screen in scene.truth.screens:
                write_footage(folder / f"screen-{screen.number}", scene.mirroring(screen, MIRROR_VIEWS, pattern))
            _, cameras_s = calibrate("cameras", "--rig", rig, "--recording", folder / "board")
            _, screens_s = calibrate(
                "screens", "--rig", rig, "--recording", folder, "--lamps", 8, *["--pattern"] * pattern
            )
            found = Rig.load(rig)
        told = ", ".join(f"{name} {value:.3f}" for name, value in errors(found, scene.truth).items())
        print(f"  {seed}, {sensor}, {'pattern' if pattern else 'sheet'}: {told}, {len(found.lamps_mm)} lamps;", end=" ")
        print(f"{cameras_s:.1f} s and {screens_s:.1f} s", flush=True)


def curved(seeds):
    """The cameras are calibrated once for each seed, and then measure every kind of screen, and a panel."""
    print("Rendered: the worst error in a pixel's direction, from the seat and 100 mm to either side of it")
    for seed in seeds:
        sensor, base = SENSORS[list(SENSORS)[seed % 2]], true_rig(rough_rig(), seed)
        with tempfile.TemporaryDirectory() as scratch:
            folder, rig = Path(scratch), Path(scratch) / "rig.toml"
            rig.write_text(rig_toml(rough_rig()))
            scene = Scene(base, seed, sensor)
            shutil.copy(rig, write_footage(folder / "board", scene.waving(BOARD_VIEWS)))
            calibrate("cameras", "--rig", rig, "--recording", folder / "board")
            cameras = Rig.load(rig).cameras
            ways = [(kind, True) for kind in CURVED] + [(kind, False) for kind in CURVED if kind != "collimated"]
            for kind, pattern in ways:
                rough = rig_of(CURVED[kind] | {"cameras": cameras})
                scene.truth = base.model_copy(update={"screens": true_rig(rough, seed).screens})
                rig.write_text(rig_toml(rough))
                (screen,), scale, views = (
                    scene.truth.screens,
                    1 if kind == "monitor" else 2,
                    folder / f"{kind}{pattern}",
                )
                if pattern:
                    write_footage(views / "screen-1", scene.sweeping(rough, SWEEP_VIEWS))
                for mark, shares in enumerate([] if pattern else MARK_SHARES, 1):
                    write_footage(views / f"screen-1-mark-{mark}", scene.marking(screen, shares, MARK_VIEWS, scale))
                options = ["--pattern"] if pattern else ["--square-mm", 25 * scale]
                told, _ = calibrate("screens", "--rig", rig, "--recording", views, *options)
                before, after = (direction_error_deg(each, scene.truth) for each in (rough, Rig.load(rig)))
                stated = next((word for word in told.split() if word.endswith("°")), "REFUSED")
                way = "pattern" if pattern else "marks"
                print(
                    f"  {seed}, {kind}, {way}: {before:.2f}° by tape, {after:.3f}° after; stated {stated}", flush=True
                )
            scene.truth, (panel,) = base, rig_of(PANEL | {"cameras": cameras}).panels
            write_footage(folder / "panel-main", scene.mirroring(panel, MIRROR_VIEWS))
            calibrate("screens", "--rig", rig, "--recording", folder, "--panel", "main=900x350")
            rotation, shift_mm = alignment(found := Rig.load(rig), base)
            error_mm = np.linalg.norm(found.panels[0].outline_mm @ rotation.T + shift_mm - panel.outline_mm, axis=1)
            print(f"  {seed}, a new panel: its worst corner is {error_mm.max():.1f} mm off", flush=True)


def mirror(folder):
    """The publishers' corners and intrinsics. Their board is a plain chessboard, which the commands do not look for."""
    matrix, board_mm = np.loadtxt(folder / "camera.txt", delimiter=","), np.loadtxt(folder / "model.txt")
    camera = View((1600, 1200), matrix.diagonal()[:2], matrix[:2, 2], np.zeros(3), np.eye(3))
    found = locate_board(
        [MirrorView(camera, Corners(board_mm, np.loadtxt(folder / f"input{n}.txt"))) for n in range(1, 6)]
    )
    errors_px = found.fit.errors_px
    print(f"Real mirror views: {rms(errors_px):.3f} px RMS over all {len(errors_px)} corners,", end=" ")
    print(f"of which {(~found.fit.kept).sum()} were left out of the fit; uncertain by {found.sd_mm(board_mm):.1f} mm")


def four_cameras(folder):
    """caliscope's poses rest on lenses from footage that is not in the folder. We try both with and without those.

    The lens videos in prerecorded_calibration are of another day, when the cameras stood elsewhere, so are not used.
    """
    session = folder / "charuco_calibration"
    printed, theirs = tomllib.loads((session / "charuco.toml").read_text()), _caliscope(session / "camera_array.toml")
    square_mm = 10 * printed["square_size_override_cm"]
    board = Board(
        printed["columns"], printed["rows"], square_mm, printed["aruco_scale"], printed["dictionary"], two_sided=True
    )
    options = ["--squares", f"{board.columns}x{board.rows}", "--square-mm", square_mm, "--two-sided"]
    options += ["--marker-share", board.marker_share, "--dictionary", board.dictionary]
    with tempfile.TemporaryDirectory() as scratch:
        recording, rig = Path(scratch), Path(scratch) / "result.toml"
        for video in (session / "calibration/extrinsic").glob("*.mp4"):
            shutil.copyfile(video, recording / video.name)
        (recording / "rig.toml").write_text(rig_toml(_placeholder(theirs, False)))
        opened = Recording(recording)
        forced = BoardViews(opened.rig, board)
        found = {each.number: forced.detect(each.images) for each in opened.frame_sets()}
        for number, observation in found.items():
            forced.add_timed(observation, number * 10**9 // 6)
        observations = {number: observation for number, observation in found.items() if len(observation) > 1}

        def ours(frames, keep_lenses, *more):
            rows = (f"{n},{name},{n * 10**9 // 6},{n}\n" for n in frames for name in theirs)
            (recording / "frames.csv").write_text("frame,camera,time_ns,index\n" + "".join(rows))
            rig.write_text(rig_toml(_placeholder(theirs, keep_lenses)))
            lenses = ["--keep-lenses"] * keep_lenses
            told, seconds = calibrate("cameras", "--rig", rig, "--recording", recording, *options, *lenses, *more)
            print(f"{told}{seconds:.1f} s\n" * (frames is opened.frames), end="")
            return {camera.name: camera.view for camera in Rig.load(rig).cameras} if "saved" in told else None

        solutions = {"caliscope": [theirs] * 2}
        solutions["ours, with its lenses and no delays"] = [ours(opened.frames, True, "--no-delays")] * 2
        for name, keep_lenses in {"ours, with its lenses": True, "ours, with our own lenses": False}.items():
            solutions[name] = [ours(opened.frames, keep_lenses)] * 2
            halves = ([n for n in observations if n // BLOCK % 2 != half] for half in (0, 1))
            solutions[f"{name}, on frames held out"] = [ours(frames, keep_lenses) for frames in halves]
        if not solutions[name][0]:  # to show what the refusal prevents: the same adjustment without its checks
            solutions[f"{name}, forced"] = [
                bundle_adjust(solutions["ours, with its lenses"][0], forced.observations).views
            ] * 2
    print(f"Real videos: every corner in the {len(observations)} frame sets where two cameras saw the board")
    for name, halves in solutions.items():
        if not all(halves):
            print(f"  {name}: REFUSED")
            continue
        ratios = [
            math.dist(views[a].position_mm, views[b].position_mm)
            / math.dist(theirs[a].position_mm, theirs[b].position_mm)
            for views in halves[: 1 + (halves[0] is not halves[1])]
            for a, b in combinations(theirs, 2)
        ]
        print(f"  {name}: distances between cameras:", *(f"{ratio - 1:+.2%}" for ratio in ratios))
        pairs = [(halves[n // BLOCK % 2], observation) for n, observation in observations.items()]
        for delays_s in dict.fromkeys(theirs, 0.0), _delays_s(pairs, list(theirs)):
            scores = (_scored(views, _on_time(observation, delays_s), board) for views, observation in pairs)
            rigid, free, sides = map(np.concatenate, zip(*scores, strict=True))
            print("    delays of", *(f"{1000 * each:.0f}" for each in delays_s.values()), end=" ms: ")
            for kind, errors_px in ("rigid board", rigid), ("free points", free):
                print(f"{kind} {rms(errors_px):.3f} px RMS, median {np.median(errors_px):.3f};", end=" ")
            print(f"a {square_mm:g} mm square measures {np.median(sides):.2f}")


def _on_time(observation, delays_s):
    return {
        name: Corners(each.board_mm, each.pixels + delays_s[name] * each.speeds_px_s)
        for name, each in observation.items()
    }


def _delays_s(pairs, names):
    """Those that suit a solution best, since caliscope states none. The errors are nearly linear in them."""

    def residuals(delays_s):
        delays_s = dict(zip(names, [0.0, *delays_s], strict=True))
        return np.concatenate([_rigid(views, _on_time(observation, delays_s)).fun for views, observation in pairs])

    at_zero = residuals(np.zeros(len(names) - 1))
    jacobian = np.array([residuals(step) - at_zero for step in 0.05 * np.eye(len(names) - 1)]).T / 0.05
    return dict(zip(names, [0.0, *np.linalg.lstsq(jacobian, -at_zero)[0]], strict=True))


def _caliscope(path):
    views = {}
    for number, camera in tomllib.loads(path.read_text())["cameras"].items():
        matrix, rotation = np.array(camera["matrix"]), np.array(camera["rotation"])
        lens = tuple(camera["size"]), matrix.diagonal()[:2], matrix[:2, 2]
        views[f"cam_{number}"] = View(
            *lens, -1000 * rotation.T @ camera["translation"], rotation, tuple(camera["distortions"])
        )
    return views


def _placeholder(views, with_lenses):
    """Cameras on an arc, which owe nothing to caliscope's poses."""
    cameras = []
    for number, (name, view) in enumerate(views.items()):
        rough = View.aimed(800 * Angles(20 * number - 30, 0).direction(), np.zeros(3), view.size_px, 1100)
        cameras.append({"name": name} | camera_fields(view if with_lenses else rough) | pose_fields(rough))
    return Rig(screens=rough_rig().screens, cameras=cameras)


def _misses(view, points_mm, pixels):
    """OpenCV projects for every solution."""
    zero = np.zeros(3)
    found, _ = cv2.projectPoints(view.to_view_mm(points_mm), zero, zero, view.matrix, np.array(view.distortion))
    return found.reshape(-1, 2) - pixels


def _rigid(views, observation):
    def of_board(pose):
        return np.concatenate(
            [
                _misses(views[name], rotated(pose[:3], each.board_mm) + pose[3:], each.pixels)
                for name, each in observation.items()
            ]
        ).ravel()

    return least_squares(of_board, board_pose(views, observation), method="lm")


def _scored(views, observation, board):
    """With the cameras fixed, the least errors that a rigid board allows, and that each corner allows by itself.

    The first is nearer to what we minimise, and the second is what caliscope does.
    """
    rigid = _rigid(views, observation)
    free, points_mm = [], {}
    for corner_mm in board.corners_mm:
        seen = {
            name: each.pixels[own]
            for name, each in observation.items()
            if (own := (each.board_mm == corner_mm).all(axis=1)).any()
        }
        if len(seen) > 1:
            point = least_squares(
                lambda point_mm, seen=seen: np.concatenate(
                    [_misses(views[name], point_mm[None], pixels) for name, pixels in seen.items()]
                ).ravel(),
                rotated(rigid.x[:3], corner_mm) + rigid.x[3:],
                method="lm",
            )
            free += list(np.linalg.norm(point.fun.reshape(-1, 2), axis=1))
            points_mm[tuple(corner_mm)] = point.x
    sides_mm = [
        math.dist(points_mm[a], points_mm[b])
        for a, b in combinations(points_mm, 2)
        if math.isclose(math.dist(a, b), board.square_mm)
    ]
    return np.linalg.norm(rigid.fun.reshape(-1, 2), axis=1), free, sides_mm


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--four-cameras", type=Path, help="the folder that holds caliscope's charuco_calibration")
    parser.add_argument("--mirror", type=Path, help="the data of Takahashi, Nobuhara and Matsuyama (2012)")
    parser.add_argument("--rendered", type=int, default=0, metavar="RIGS", help="how many random rigs to render")
    parser.add_argument("--curved", type=int, default=0, metavar="RIGS", help="the same for curved screens and panels")
    parser.add_argument("--first-seed", type=int, default=100, help="the code was developed on seeds below 100")
    given = parser.parse_args()
    if given.rendered:
        rendered(range(given.first_seed, given.first_seed + given.rendered))
    if given.curved:
        curved(range(given.first_seed, given.first_seed + given.curved))
    if given.mirror:
        mirror(given.mirror)
    if given.four_cameras:
        four_cameras(given.four_cameras)
