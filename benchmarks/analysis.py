"""Checks of `analyse`. docs/analysis-measures.md has their results.

python -m benchmarks.analysis speed                      (an hour, 24 hours, and pymovements; needs the test extra)
python -m benchmarks.analysis eyetools CLONE RSCRIPT     (real gaze; a clone of github.com/tombeesley/eyetools, and R)
python -m benchmarks.analysis fixations EYE_EVENTS       (real gaze; the folder that benchmarks/events.py takes)
python -m benchmarks.analysis scan [--keep FOLDER]       (a rendered pilot, through `serve`; needs the train extra)
"""

import argparse
import difflib
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr
from dataclasses import replace
from itertools import chain, cycle, groupby, islice
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.commands import run
from cockpit_gaze import Rig, analyse, read_session
from cockpit_gaze.analysis import prepare
from cockpit_gaze.analysis.demo.pilots import CONDITIONS, Flight
from cockpit_gaze.analysis.fixations import find_fixations
from cockpit_gaze.analysis.spans import Spans
from cockpit_gaze.api.sample import Movement
from cockpit_gaze.events.glances import sample_ends_s
from cockpit_gaze.rig import Angles, ScreenArea
from cockpit_gaze.rig.saving import rig_of, rig_toml
from cockpit_gaze.sessions.rays import angles_deg, hit_columns, hits_of

COMMAND = [sys.executable, "-m", "cockpit_gaze"]
DEMO = Path(__file__).parents[1] / "cockpit_gaze" / "demo"


def speed(folder, sessions, peer_minutes):
    """The study holds copies of two simulated hours, which cost as much to analyse as different ones."""
    for kind in "recordings", "tables":
        (folder / kind).mkdir()
    for number, condition in enumerate(CONDITIONS):
        Flight(1, condition, 3600, 60).record(folder / condition)
        run("export", folder / condition, "--out", folder / f"{condition}.csv")
        for copy in range(number, sessions, len(CONDITIONS)):
            shutil.copytree(folder / condition, folder / "recordings" / f"{copy:02}", copy_function=os.link)
            for ending in ".csv", ".markers.csv":
                os.link(folder / f"{condition}{ending}", folder / "tables" / f"{copy:02}{ending}")
    entries = (f'[[sessions]]\nsession = "{copy:02}"\nparticipant = "P{copy // 2}"\n' for copy in range(sessions))
    (folder / "study.toml").write_text('rig = "manual/rig.toml"\n' + "".join(entries))
    print("| Input | Clock, s | Processor, s | Peak memory, MB |")
    for title, path in {
        "One hour, a recording": "recordings/00",
        "One hour, CSV": "tables/00.csv",
        f"{sessions} hours, recordings": "recordings",
        f"{sessions} hours, CSV": "tables",
    }.items():
        print(
            "| {} | {:.1f} | {:.1f} | {:.0f} |".format(title, *run("analyse", folder / path, "--out", folder / "out"))
        )
    against_pymovements(folder, Rig.load(folder / "manual" / "rig.toml"), peer_minutes)


def against_pymovements(folder, rig, minutes):
    """It knows one screen and rectangles, so both get the first screen alone, with its four areas."""
    import pymovements

    areas = [area for area in rig.areas if isinstance(area, ScreenArea) and area.screen == 1]
    rig = rig_of(dict(rig) | {"screens": rig.screens[:1], "areas": areas})
    samples = read_session(folder / "manual").samples.head(round(minutes * 3600))
    samples.with_columns(hit_columns(hits_of(samples, rig))).write_csv(path := folder / "peer.csv", float_precision=6)
    boxes = pl.DataFrame([(each.name, *each.top_left_px, *each.size_px) for each in areas], list("nxywh"), orient="row")

    def ours():
        return prepare(read_session(path), rig=rig).samples["areas"]

    def theirs():
        types = dict.fromkeys(("x_px", "y_px"), pl.Float64)
        columns = {"columns": ["time_s", *types], "schema_overrides": types}
        gaze = pymovements.gaze.from_csv(
            path, time_column="time_s", time_unit="s", pixel_columns=list(types), read_csv_kwargs=columns
        )
        names = {"aoi_column": "n", "start_x_column": "x", "start_y_column": "y"}
        stimulus = pymovements.stimulus.TextStimulus(boxes, width_column="w", height_column="h", **names)
        with redirect_stderr(io.StringIO()):  # its progress bar, and a warning for lost samples
            gaze.map_to_aois(stimulus, verbose=False)
        return gaze.samples["n"].cast(pl.String)

    found = {}
    for method in ours, theirs:
        start_s, processor_s = time.perf_counter(), time.process_time()
        found[method] = method()
        spent = f"{time.perf_counter() - start_s:.2f} s, or {time.process_time() - processor_s:.2f} s of processor"
        print(f"Reading and mapping {len(samples)} samples, {method.__name__}: {spent}")
    print(f"The areas agree for {found[ours].eq_missing(found[theirs]).mean():.2%} of the samples")


EYETOOLS = """
for (name in c("AOI_time", "AOI_seq", "combine_eyes", "fixation_dispersion", "common_functions"))
  source(file.path(clone, "R", paste0(name, ".R")))
for (name in c("HCL", "HCL_AOIs")) load(file.path(clone, "data", paste0(name, ".rda")))
gaze <- combine_eyes(HCL)
write.csv(gaze, "gaze.csv", row.names = FALSE, na = "")
write.csv(HCL_AOIs, "areas.csv", row.names = FALSE)
write.csv(AOI_time(gaze, "raw", HCL_AOIs, sample_rate = 300), "dwell.csv", row.names = FALSE)
fixations <- fixation_dispersion(gaze, min_dur = min_ms, progress = FALSE)
write.csv(AOI_seq(fixations, HCL_AOIs, progress = FALSE), "order.csv", row.names = FALSE, na = "")
"""


def eyetools(folder, clone, rscript, min_fixation_ms):
    """The pixels become rays to a 23-inch screen at 650 mm. Each trial is a session, with its times as recorded."""
    (folder / "reference.R").write_text(f"clone <- {str(clone.resolve())!r}\nmin_ms <- {min_fixation_ms}\n{EYETOOLS}")
    subprocess.run([rscript, "reference.R"], cwd=folder, check=True)
    gaze, boxes, dwell, order = (
        pl.read_csv(folder / f"{name}.csv", infer_schema_length=None) for name in ("gaze", "areas", "dwell", "order")
    )
    corners = {
        "top_left_mm": (-255, 143.4, -650),
        "top_right_mm": (255, 143.4, -650),
        "bottom_left_mm": (-255, -143.4, -650),
    }
    areas = [
        {"name": f"AOI_{number}", "screen": 1, "top_left_px": (x - w // 2, y - h // 2), "size_px": (w, h)}
        for number, (x, y, w, h) in enumerate(boxes.iter_rows(), 1)
    ]
    screen = {"number": 1, "size_px": (1920, 1080), **corners}
    rig = rig_of({"screens": [screen], "areas": areas, "cameras": Rig.load(DEMO / "flight" / "rig.toml").cameras})
    dwells_ms, orders = [], []
    for (person, trial), rows in gaze.group_by("pID", "trial", maintain_order=True):
        yaw_deg, pitch_deg = angles_deg(rig.screens[0].point_mm(rows["x"].to_numpy(), rows["y"].to_numpy())).T
        columns = {"time_s": rows["time"] / 1000, "status": np.where(np.isnan(yaw_deg), "no_face", "ok")}
        table = pl.DataFrame(columns | {"gaze_yaw_deg": yaw_deg, "gaze_pitch_deg": pitch_deg}, nan_to_null=True)
        table.write_csv(folder / "trial.csv")
        ours, same = analyse(folder / "trial.csv", rig=rig), {"pID": person, "trial": trial}
        dwells_ms += zip(1000 * ours.areas["dwell_s"], dwell.filter(**same).sort("AOI")["time"], strict=True)
        glances = "".join(name[-1] for name in ours.glances["area"])
        orders.append((glances, "".join(map(str, order.filter(**same)["AOI"].drop_nulls()))))
        print(f"Person {person}, trial {trial}: ours {glances}, theirs {orders[-1][1]}; the shortest glances", end=" ")
        print(*(f"{1000 * each:.0f}" for each in ours.glances["duration_s"].sort().head(3)), "ms")
    ours_ms, theirs_ms = np.array(dwells_ms).T
    print(f"Dwell in {len(ours_ms)} cells: {ours_ms.sum():.0f} ms against {theirs_ms.sum():.0f} ms in all;", end=" ")
    differences_ms = np.abs(ours_ms - theirs_ms)
    print(f"a cell differs by {differences_ms.mean():.1f} ms, and at most {differences_ms.max():.0f}")
    without_repeats = [tuple("".join(area for area, _ in groupby(each)) for each in pair) for pair in orders]
    for title, pairs in {"With repeats": orders, "Without repeats": without_repeats}.items():
        shared = sum(
            block.size for pair in pairs for block in difflib.SequenceMatcher(None, *pair).get_matching_blocks()
        )
        print(f"{title}: the order is the same in {sum(a == b for a, b in pairs)} of {len(pairs)} trials;", end=" ")
        print(
            f"{shared} entries match, of our {sum(len(a) for a, _ in pairs)} and their {sum(len(b) for _, b in pairs)}"
        )


def fixations(_, labelled):
    from benchmarks.events import CODERS, KINDS, LABELS, RATE_HZ, kappa, ours, read_trial

    trials = [read_trial(path) for kind in KINDS for path in sorted((labelled / kind).glob("*_MN.mat"))]
    found = []
    for trial in trials:
        time_s = np.arange(len(trial.lost)) / RATE_HZ
        samples = Spans(time_s, sample_ends_s(time_s))
        spans = find_fixations(samples, np.zeros((len(time_s), 3)), trial.directions, samples[trial.lost]).spans
        found.append(spans.index_at(time_s) >= 0)
    found, live = np.concatenate(found), np.concatenate([ours(trial)[Movement.FIXATION] for trial in trials])
    print(f"Kappa against the live detector: {kappa(found, live):.2f}")
    for coder in CODERS:
        coded = np.concatenate([trial.labels[coder] for trial in trials]) == LABELS[Movement.FIXATION]
        print(f"Kappa against {coder}: {kappa(found, coded):.2f}; the live detector has {kappa(live, coded):.2f}")


SCAN_AREAS = {  # the screen, the top-left pixel and the size
    "engines": (1, (960, 0), (960, 1080)),
    "airspeed": (2, (300, 100), (300, 640)),
    "attitude": (2, (600, 100), (720, 640)),
    "altitude": (2, (1320, 100), (300, 640)),
    "heading": (2, (600, 740), (720, 300)),
    "map": (3, (0, 0), (960, 1080)),
}
SPOKES = "airspeed", "altitude", "heading", "map", "airspeed", "engines", "altitude"  # with the attitude between them


def scan(folder, frames, keep):
    """The pilot is calibrated on 27 targets, and then flies a radial scan in which the head follows the eyes."""
    from cockpit_gaze.clients import GazeClient

    flown = keep or folder / "flown"
    if not flown.exists():
        render_scan(flown, frames)
    run("calibrate", "person", "--recording", flown / "calibration", "--out", folder / "pilot.json")
    options = ["--recording", flown / "scan", "--profile", folder / "pilot.json", "--record", folder / "served"]
    with subprocess.Popen(
        [*COMMAND, "serve", *options, "--port", "0", "--no-console"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            address = next(found[0] for line in server.stdout if (found := re.search(r"127\.0\.0\.1:\d+", line)))
            with GazeClient(address) as client:
                count = sum(1 for _ in client.gaze())
            server.wait(60)
        finally:
            server.terminate()
    run("analyse", folder / "served", "--out", folder / "out")
    script, found = pl.read_csv(flown / "script.csv"), pl.read_csv(folder / "out" / "areas.csv")
    loss = pl.read_csv(folder / "out" / "phases.csv")["data_loss"][0]
    print(f"{len(script)} frame sets, of which {count} were served; the data loss is {loss:.1%}")
    print("| Area | Script, % | Found, % | Glances in the script | Found |")
    errors = []
    for area, share, glances in found.select("area", "dwell_share", "glances").iter_rows():
        scripted, looks = (script["area"] == area).mean(), (script["area"].rle().struct["value"] == area).sum()
        errors.append(100 * abs(share - scripted))
        print(f"| {area} | {100 * scripted:.1f} | {100 * share:.1f} | {looks} | {glances} |")
    print(f"The largest difference is {max(errors):.1f} points")


def render_scan(folder, frames):
    import cv2

    from cockpit_gaze.simulator import scripts
    from cockpit_gaze.simulator.heads import Heads
    from cockpit_gaze.simulator.sensor import Sensor
    from cockpit_gaze.simulator.studio import Studio

    areas = [
        ScreenArea(name=name, screen=n, top_left_px=at, size_px=size) for name, (n, at, size) in SCAN_AREAS.items()
    ]
    rig, rng = rig_of(dict(Rig.load(DEMO / "flight" / "rig.toml")) | {"areas": areas}), np.random.default_rng([16, 1])
    studio = Studio(rig, Heads(), rng, True, Sensor(blur_px=0.6, noise=2.0))

    def flight():
        state = None
        for number, name in enumerate(cycle(chain.from_iterable(("attitude", spoke) for spoke in SPOKES))):
            screen, top_left_px, size_px = rig.screen(SCAN_AREAS[name][0]), *SCAN_AREAS[name][1:]
            _, pose = scripts.look(screen, (top_left_px + rng.uniform(0.15, 0.85, 2) * size_px) / screen.size_px, rng)
            goal = np.r_[pose.eye_position_mm, list(vars(pose.head).values())]
            for frame in range(rng.integers(12, 30)):
                state = goal if state is None else state + scripts.HEAD_CATCH_UP * (goal - state)
                blink = scripts.BLINK.get(frame + 8, 0.0) if number % 7 == 2 else 0.0
                yield name, replace(pose, eye_position_mm=state[:3], head=Angles(*state[3:]), blink=blink)

    parts = {"calibration": list(islice(scripts.calibration(rig, rng), 27)), "scan": list(islice(flight(), frames))}
    for part, steps in parts.items():
        for frame, (_, pose) in enumerate(steps):
            for camera, picture in studio.film(pose, rng)[1].items():
                (folder / part / camera).mkdir(parents=True, exist_ok=True)
                cv2.imwrite(str(folder / part / camera / f"{frame:05}.jpg"), picture, [cv2.IMWRITE_JPEG_QUALITY, 85])
        (folder / part / "rig.toml").write_text(rig_toml(rig))
    targets = [{"frame": frame} | vars(target) for frame, (target, _) in enumerate(parts["calibration"])]
    pl.DataFrame(targets).write_csv(folder / "calibration" / "targets.csv")
    times = [(n, camera.name, n * 10**9 // scripts.FRAME_RATE_HZ, n) for n in range(frames) for camera in rig.cameras]
    pl.DataFrame(times, ["frame", "camera", "time_ns", "index"], orient="row").write_csv(folder / "scan" / "frames.csv")
    pl.DataFrame({"area": [name for name, _ in parts["scan"]]}).write_csv(folder / "script.csv")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    checks = parser.add_subparsers(required=True)
    for check, options in {
        speed: {"--sessions": 24, "--peer-minutes": 5},
        eyetools: {"clone": Path, "rscript": str, "--min-fixation-ms": 150},
        fixations: {"labelled": Path},
        scan: {"--frames": 360, "--keep": Path},
    }.items():
        (own := checks.add_parser(check.__name__)).set_defaults(check=check)
        for name, kind in options.items():
            own.add_argument(name, **({"type": kind} if callable(kind) else {"type": int, "default": kind}))
    arguments = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as scratch:
        arguments.pop("check")(Path(scratch), **arguments)
