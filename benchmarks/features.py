"""Times each feature as users call it, on an input of the usual size and on one ten times that.

python -m benchmarks.features VIDEO_RECORDING CALIBRATION STILLS DRIVING [--only PART...] [--sizes 1 10]

Run it from the checkout, on an idle Linux machine with the test extra. DRIVING is the folder that benchmarks.load_speed
takes. Larger inputs repeat the smaller. A command is timed from its start, so its imports count.
"""

import argparse
import asyncio
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from itertools import cycle, islice
from pathlib import Path

import aiohttp
import av
import grpc
import numpy as np
from PIL import Image

from benchmarks.commands import run, show
from benchmarks.load_speed import can_rows, repeat
from benchmarks.player import record_session
from benchmarks.speed import spread
from cockpit_gaze import Tracker
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.gaze_pb2_grpc import GazeServiceStub
from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.footage import find_footage
from cockpit_gaze.capture.recording import read_targets
from cockpit_gaze.clients import AsyncGazeClient, GazeClient, now_ns
from cockpit_gaze.clients.experiment.protocol import ExperimentProtocol
from cockpit_gaze.clients.experiment.storage import ExperimentMetadata, TrialStore
from cockpit_gaze.clients.experiment.trial import ExperimentTrial, TrialSample
from cockpit_gaze.library import timing
from cockpit_gaze.library.recordings import calibrate
from tests.server.lsl_round_trip import LOOPBACK_ONLY, OWN_NETWORK, bring_loopback_up
from tests.service import PATIENCE_S, PERIOD_NS, serving

# The usual sizes.
RECORDINGS, SESSION_MINUTES, CLIP_S, TRIALS, HALL_M2, DRIVE_MINUTES = 2, 6, 2, 180, 100, 6
STREAMED, SETTLING = 135, 15  # samples for each reader, of which the first are not counted
HALL = "{image: hall.pgm, resolution: 0.05, origin: [0, 0, 0], negate: 0, occupied_thresh: 0.65, free_thresh: 0.2}"


def repeated(source, folder, times):
    """Writes a recording that goes through another's frames so many times, and returns its number of frames."""
    recording = Recording(source)
    folder.mkdir(parents=True)
    shutil.copy(source / "rig.toml", folder)
    for path in (find_footage(source, camera)[0] for camera in recording.rig.cameras):
        if path.is_dir():
            (folder / path.name).mkdir()
            for number, file in enumerate(sorted(path.iterdir()) * times):
                (folder / path.name / f"{number}{file.suffix}").symlink_to(file.resolve())
            continue
        with av.open(path) as old, av.open(folder / path.name, "w") as new:
            stream, length = new.add_stream_from_template(old.streams.video[0]), old.streams.video[0].duration
            for turn in range(times):
                old.seek(0)
                for packet in filter(lambda packet: packet.size, old.demux(video=0)):
                    packet.pts, packet.dts = packet.pts + turn * length, packet.dts + turn * length
                    packet.stream = stream
                    new.mux(packet)
    targets, count = read_targets(recording), len(recording.frames)
    rows = (f"{n},{t.screen},{t.x_px},{t.y_px}\n" for n in range(times * count) if (t := targets.get(n % count)))
    (folder / "targets.csv").write_text("frame,screen,x_px,y_px\n" + "".join(rows))
    return times * count


def middle_footage(folder):
    """The video or the images of the middle camera, which stand in for those that come with no rig."""
    cameras = Recording(folder).rig.cameras
    return find_footage(folder, cameras[len(cameras) // 2])[0]


def without_the_face(images):
    """Each picture's left eighth, repeated."""
    return {name: np.tile(image[:, : image.shape[1] // 8], 8) for name, image in images.items()}


def tracked_to_and_fro(tracker, frame_sets):
    """At 30 Hz and without end. The head never jumps from the last frame set to the first."""
    for number, frames in enumerate(cycle([*frame_sets, *frame_sets[-2:0:-1]])):
        yield tracker.track(frames.images, number * PERIOD_NS)


def durations_ms(results):
    """The time that each item took to make."""
    return np.diff([now_ns(), *(now_ns() for _ in results)]) / 1e6


def start(given, scratch, times):
    if times > 1:
        return
    show("--help", run("--help"))
    for code in "import cockpit_gaze.clients", "from cockpit_gaze import Tracker":
        show(code, run(program=("-c", code)))
    start_s = time.perf_counter()
    with serving("--recording", given.video, stderr=subprocess.DEVNULL) as (_, address), GazeClient(address) as client:
        next(client.gaze())
        show("serve, to the first sample at a client", f"{time.perf_counter() - start_s:6.2f} s")


def track(given, scratch, times):
    count, profile = repeated(given.calibration, scratch / "calibration", times), scratch / "profile.json"
    cost = run("calibrate", "person", "--recording", scratch / "calibration", "--out", profile)
    show(f"calibrate person, {count} frame sets", cost)
    videos, stills = scratch / "videos", scratch / "stills"
    frames, photos = repeated(given.video, videos, times), repeated(given.stills, stills, times)
    for title, *arguments in (
        (f"a recording of {frames} frame sets in videos", videos, "--profile", profile),
        ("the same with --overlay", videos, "--profile", profile, "--overlay", scratch / "overlay.mp4"),
        (f"a recording of {photos} frame sets in JPEG", stills, "--profile", profile),
        (f"a plain video of {frames} frames", middle_footage(videos)),
        (f"{photos} photos", middle_footage(stills)),
    ):
        show(f"track, {title}", run("track", *arguments, "--out", scratch / "gaze.csv"))
    for number in range(RECORDINGS * times):
        count = repeated(given.stills, scratch / "study" / str(number), 1)
    cost = run("track", scratch / "study", "--profile", profile, "--out", scratch / "tables")
    show(f"track, {RECORDINGS * times} recordings of {count} frame sets in JPEG", cost)


def python(given, scratch, times):
    """`Tracker` alone, on pictures that are already decoded."""
    video, profile = Recording(given.video), calibrate(given.calibration).profile
    frame_sets, count = timing.decoded(video)[0], times * len(video.frames)
    samples = tracked_to_and_fro(Tracker(video.rig, profile), frame_sets)
    show(f"Tracker.track, {count} frame sets", spread(durations_ms(islice(samples, count))))
    if times == 1:
        tracker, images = Tracker(video.rig, profile), frame_sets[0].images
        stills = (tracker.track(images) for _ in range(40))
        show("Tracker.track, a still, in which the face must be found", spread(durations_ms(stills)))
        walls = [without_the_face(frames.images) for frames in frame_sets[:60]]
        empty = (tracker.track(each, number * PERIOD_NS) for number, each in enumerate(walls))
        show("Tracker.track, a video of an empty seat", spread(durations_ms(empty)))


def sessions(given, scratch, times):
    session, length = scratch / "session", f"{SESSION_MINUTES * times} minutes at 60 Hz"
    record_session(session, 60 * SESSION_MINUTES * times)
    for kind in "csv", "parquet", "bids":
        cost = run("export", session, "--format", kind, "--participant", "P01", "--out", scratch / f"gaze.{kind}")
        show(f"export, {length}, as {kind}", cost)
    show(f"events, {length}", run("events", scratch / "gaze.csv", "--out", scratch / "events.csv"))
    reading = "-c", "import sys, cockpit_gaze; cockpit_gaze.read_session(sys.argv[1]).samples"
    for kind, path in {"a recording": session, "CSV": scratch / "gaze.csv"}.items():
        show(f"read_session, {length}, from {kind}", run(path, program=reading))
    show(f"analyse, {length}", run("analyse", session, "--out", scratch / "analysis"))
    line, start_s = [sys.executable, "-m", "cockpit_gaze", "replay", session, "--no-browser"], time.perf_counter()
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as player:
        if "http" not in player.stdout.readline():
            sys.exit("the player did not start")
        show(f"replay, {length}, until the player is served", f"{time.perf_counter() - start_s:6.2f} s")
        player.terminate()
    cost = run("replay", session, "--end", CLIP_S * times, "--video", scratch / "clip.mp4")
    show(f"replay --video, {CLIP_S * times} s of it with three displays", cost)


def experiment(given, scratch, times):
    """Each trial holds 90 samples. The report does not open its pictures, so they are empty."""
    video = Recording(given.video)
    tracker, targets = Tracker(video.rig), read_targets(video)
    samples = [tracker.track(frames.images, frames.time_ns) for frames in video.frame_sets()]
    store = TrialStore(scratch / "P01", ExperimentMetadata(participant="P01", protocol=ExperimentProtocol()), video.rig)
    store.begin()
    for number, sample in enumerate(islice(cycle(samples), TRIALS * times)):
        measured, shown_ns = TrialSample.of(sample), number * 10**10
        own = [measured._replace(time_ns=shown_ns + each * PERIOD_NS) for each in range(90)]
        trial = ExperimentTrial(
            block=number // TRIALS + 1,
            target=targets[sample.frame],
            shown_ns=shown_ns,
            ended_ns=own[-1].time_ns,
            moment=own[-1],
            samples=own,
            pictures_ns={camera.name: own[-1].time_ns for camera in video.rig.cameras},
        )
        store.add(trial, dict.fromkeys(trial.pictures_ns, b""))
    cost = run("experiment", "report", store.folder, "--out", scratch / "report.html")
    show(f"experiment report, {TRIALS * times} trials", cost)


def wheelchair(_, scratch, times):
    weak, side_m = ("wheelchair", "simulate", "--rider", "weak", "--seed", 4242), round((HALL_M2 * times) ** 0.5)
    if times == 1:
        show("wheelchair simulate, the corridor", run(*weak))
        show("wheelchair simulate, the corridor, with --report", run(*weak, "--report", scratch / "chair.html"))
    y_m, x_m = np.mgrid[: 20 * side_m, : 20 * side_m] / 20
    pillars = (abs(x_m % 4 - 3.5) < 0.3) & (abs(y_m % 4 - 3.5) < 0.3)
    walls = np.minimum(np.minimum(x_m, y_m), side_m - np.maximum(x_m, y_m)) < 0.15
    Image.fromarray(np.uint8(254 * ~(pillars | walls))).save(scratch / "hall.pgm")
    (scratch / "hall.yaml").write_text(HALL)
    way = "--map", scratch / "hall.yaml", "--start", "1.5,1.5,0", "--goal", f"{side_m - 1.5},{side_m - 1.5}"
    show(f"wheelchair simulate, a hall of {side_m**2} m²", run(*weak, *way))


def load(given, scratch, times):
    repeat(scratch / "can.log", "", can_rows(given.driving), 60, DRIVE_MINUTES * times / 60)
    vehicle = "--can", scratch / "can.log", "--dbc", given.driving / "toyota.dbc", "--vehicle", "toyota"
    cost = run("load", "signals", *vehicle, "--out", scratch / "signals.csv")
    show(f"load signals, {DRIVE_MINUTES * times} minutes of a CAN bus", cost)


def delays(read, readers):
    """Each reader gives the age in milliseconds of every sample as it arrives. They share this process."""
    with ThreadPoolExecutor(readers) as pool:
        return spread(
            np.concatenate(list(pool.map(lambda _: list(islice(read(), STREAMED))[SETTLING:], range(readers))))
        )


def stream(given, _, times):
    """The server decodes and tracks the video meanwhile. An age counts from the frame set's time."""

    def through_grpc():
        with grpc.insecure_channel(address) as channel:
            for sample in GazeServiceStub(channel).StreamGaze(pb.StreamGazeRequest()):
                yield (now_ns() - sample.time_ns) / 1e6

    def through_the_sdk():
        with GazeClient(address) as client:
            yield from (1000 * sample.age_s for sample in client.gaze())

    def through_udp():
        while True:
            time_s = json.loads(receiver.recv(65536))["time_s"]
            yield now_ns() / 1e6 - 1000 * time_s

    if times == 1:  # it sends to one address
        with socket.socket(type=socket.SOCK_DGRAM) as receiver:
            receiver.bind(("127.0.0.1", 0))
            receiver.settimeout(PATIENCE_S)
            destination = "{}:{}".format(*receiver.getsockname())
            with serving("--recording", given.video, "--loop", "--no-console", "--udp", destination):
                show("serve, to a reader of --udp", delays(through_udp, 1))
    with serving("--recording", given.video, "--loop", stderr=subprocess.PIPE) as (server, address):
        url = re.search(r"http\S+", server.stderr.readline())[0]
        show(f"serve, to {times} of gRPC's own clients", delays(through_grpc, times))
        show(f"serve, to {times} of the SDK's clients", delays(through_the_sdk, times))
        rate_hz, delays_ms = asyncio.run(beside_consoles(address, url, times))
        show(f"serve, to the SDK beside {times} consoles at {rate_hz:.0f} updates a second", spread(delays_ms))
        with GazeClient(address) as client:
            show("serve, GetStatus", spread(durations_ms(client.status() for _ in range(200))))
        peak_kb = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
        show("serve, peak memory", f"{int(peak_kb) / 1000:.0f} MB")


async def beside_consoles(address, url, count):
    """Each console's rate of updates, and the ages of the samples at one client. The consoles draw nothing."""
    (origin, _, token), updates_s, delays_ms = url.partition("/?token="), [], []

    async def console(session):
        async with session.ws_connect(f"{origin}/socket/console", origin=origin) as page:
            await page.send_str(token)
            async for _ in page:
                updates_s.append(time.perf_counter())
                if len(delays_ms) >= STREAMED:
                    break
                await page.send_json({"do": "update"})

    async def read(client):
        async with aclosing(client.gaze()) as samples:
            while len(delays_ms) < STREAMED:
                delays_ms.append(1000 * (await anext(samples)).age_s)

    async with aiohttp.ClientSession() as session, AsyncGazeClient(address) as client:
        await asyncio.gather(read(client), *(console(session) for _ in range(count)))
    return len(updates_s) / count / (updates_s[-1] - updates_s[0]), delays_ms


def lsl(given, scratch, times):
    """LSL listens on every interface, so this part runs again in a network namespace that has only loopback."""
    if not given.own_network:
        (scratch / "lsl_api.cfg").write_text(LOOPBACK_ONLY + "[log]\nlevel = -3\n")
        inputs = given.video, given.calibration, given.stills, given.driving
        line = [sys.executable, "-m", "benchmarks.features", *inputs, "--only", "lsl", "--sizes", str(times)]
        environment = os.environ | {"LSLAPICFG": str(scratch / "lsl_api.cfg")}
        subprocess.run([*OWN_NETWORK, *line, "--own-network"], env=environment, check=True)
        return
    bring_loopback_up()
    import pylsl  # which reads its configuration once

    def through_lsl():
        inlet = pylsl.StreamInlet(found)
        while stamp_s := inlet.pull_sample(PATIENCE_S)[1]:
            yield 1000 * (pylsl.local_clock() - stamp_s)

    with serving("--recording", given.video, "--loop", "--no-console", "--lsl", "--allow-unencrypted"):
        (found,) = pylsl.resolve_byprop("type", "Gaze", 1, PATIENCE_S)
        show(f"serve, to {times} of LSL's inlets", delays(through_lsl, times))


def main():
    parts = {
        each.__name__: each for each in (start, track, python, sessions, experiment, wheelchair, load, stream, lsl)
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in "video", "calibration", "stills", "driving":
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--sizes", nargs="+", type=int, default=[1, 10], help="as multiples of the usual size")
    parser.add_argument("--own-network", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    for name in given.only:
        for times in given.sizes:
            with tempfile.TemporaryDirectory() as scratch:
                parts[name](given, Path(scratch), times)


if __name__ == "__main__":
    main()
