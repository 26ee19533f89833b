"""Times each feature as users call it, on an input of the usual size and on one ten times that.

python -m benchmarks.features VIDEO_RECORDING CALIBRATION STILLS [--only NAME...]

Run it from the checkout, on an idle Linux machine. Commands are timed from their start, with their peak memory.
"""

import argparse
import asyncio
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import aiohttp
import av
import grpc
import numpy as np
from PIL import Image

from benchmarks.speed import percentiles
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.gaze_pb2_grpc import GazeServiceStub
from cockpit_gaze.api.sample import Sample
from cockpit_gaze.capture import Recording
from cockpit_gaze.capture.recording import read_targets
from cockpit_gaze.clients import AsyncGazeClient, GazeClient, now_ns
from cockpit_gaze.clients.experiment.protocol import ExperimentProtocol
from cockpit_gaze.clients.experiment.storage import ExperimentMetadata, TrialStore
from cockpit_gaze.clients.experiment.trial import ExperimentTrial, TrialSample
from cockpit_gaze.library import timing
from cockpit_gaze.recorder.log import LogWriter
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.tracking import TrackingPipeline
from cockpit_gaze.tracking.sample import message_of
from tests.service import serving

SIZES = 1, 10
PERIOD_NS = 10**9 // 60
STREAMED = 240  # samples
HALL = "{image: hall.pgm, resolution: 0.05, origin: [0, 0, 0], negate: 0, occupied_thresh: 0.65, free_thresh: 0.2}"
# A child's peak memory would count that of the process that forked it.
WRAPPER = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak_kb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(f"{time.perf_counter() - start:6.2f} s {peak_kb / 1024:5.0f} MB")"""


def timed(name, *arguments, program=("-m", "cockpit_gaze")):
    line = [sys.executable, "-c", WRAPPER, sys.executable, *program, *map(str, arguments)]
    print(f"{name:52} {subprocess.check_output(line, text=True)}", end="", flush=True)


def repeated(source, folder, times):
    """A recording that goes through another's frames so many times."""
    recording = Recording(source)
    folder.mkdir()
    shutil.copy(source / "rig.toml", folder)
    for path in recording.paths[2:]:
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
    return folder, times * count


def messages(given):
    recording = Recording(given.video)
    return list(map(message_of, map(TrackingPipeline(recording.rig).track, recording.frame_sets())))


def starting(given, scratch):
    timed("--help", "--help")
    timed("import the SDK", program=("-c", "import cockpit_gaze.clients"))
    start_s = time.perf_counter()
    with serving("--recording", given.video) as (_, address), GazeClient(address) as client:
        next(client.gaze())
        print(f"{'serve, to the first sample at a client':52} {time.perf_counter() - start_s:6.2f} s")


def tracking(given, scratch):
    for times in SIZES:
        folder, count = repeated(given.calibration, scratch / f"calibration{times}", times)
        timed(
            f"calibrate person, {count} frame sets",
            "calibrate",
            "person",
            "--recording",
            folder,
            "--out",
            scratch / "p.json",
        )
        for kind, source in (("video", given.video), ("images", given.stills)):
            folder, count = repeated(source, scratch / f"{kind}{times}", times)
            timed(
                f"track, {count} frame sets of {kind}",
                "track",
                folder,
                "--profile",
                scratch / "p.json",
                "--out",
                scratch / "gaze.csv",
            )


def finding(given, _):
    recording = Recording(given.stills)
    stills = timing.decoded(recording)[0]
    empty = [
        replace(each, images={name: np.tile(image[:, : image.shape[1] // 8], 8) for name, image in each.images.items()})
        for each in stills[:9]
    ]
    for name, frame_sets in (("finding a lost face, and its gaze", stills), ("searching an empty seat", empty)):
        print(f"{name}: {percentiles(timing.stages(TrackingPipeline(recording.rig), frame_sets, 2)[0][timing.WHOLE])}")


def streaming(given, _):
    with serving("--recording", given.video, "--loop", stderr=subprocess.PIPE) as (server, address):
        url = re.search(r"http\S+", server.stderr.readline())[0]
        with grpc.insecure_channel(address) as channel:
            stream = islice(GazeServiceStub(channel).StreamGaze(pb.StreamGazeRequest()), STREAMED)
            print(
                f"serve a video, to a gRPC client: {percentiles([(now_ns() - each.time_ns) / 1e6 for each in stream])}"
            )
        with GazeClient(address) as client:
            print(f"  to the SDK: {percentiles([1000 * each.age_s for each in islice(client.gaze(), STREAMED)])}")
            print(f"  GetStatus: {percentiles(np.diff([client.status() and now_ns() for _ in range(500)]) / 1e6)}")
        for count in SIZES:
            asyncio.run(beside_consoles(address, url, count))
        peak_kb = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
        print(f"  peak resident memory {int(peak_kb) / 1024:.0f} MB")


async def beside_consoles(address, url, count):
    async def console(session):
        async with session.ws_connect(f"{url}socket/console", origin=url[:-1]) as socket:
            await socket.send_str("")
            async for _ in socket:
                updates_s.append(time.perf_counter())
                if len(delays_ms) >= STREAMED:
                    break
                await socket.send_json({"do": "update"})

    async def read(client):
        async for sample in client.gaze():
            delays_ms.append(1000 * sample.age_s)
            if len(delays_ms) >= STREAMED:
                break

    updates_s, delays_ms = [], []
    async with aiohttp.ClientSession() as session, AsyncGazeClient(address) as client:
        await asyncio.gather(read(client), *(console(session) for _ in range(count)))
    rate_hz = len(updates_s) / count / (updates_s[-1] - updates_s[0])
    print(f"  to the SDK, beside {count} consoles at {rate_hz:.1f} updates a second: {percentiles(delays_ms)}")


def exporting(given, scratch):
    samples = messages(given)
    for times in SIZES:
        recorder = Recorder(scratch / f"log{times}", Recording(given.video).rig)
        folder = scratch / f"log{times}" / recorder.start().folder
        recorder.close()
        next(folder.glob("*.mcap")).unlink()
        log, source = LogWriter(folder, {"name": "", "software_version": ""}), cycle(samples)
        for second in range(600 * times):
            batch = [pb.Sample.FromString(each.SerializeToString()) for each in islice(source, 60)]
            for number, sample in enumerate(batch, 60 * second):
                sample.frame, sample.time_ns = number, number * PERIOD_NS
            log.commit(batch)
        log.finish()
        log.close()
        for kind in ("csv", "parquet", "bids"):
            out = scratch / f"export{times}.{kind}"
            timed(f"export {10 * times} minutes at 60 Hz as {kind}", "export", folder, "--format", kind, "--out", out)
        timed(
            f"events in {10 * times} minutes",
            "events",
            scratch / f"export{times}.csv",
            "--out",
            scratch / f"events{times}.csv",
        )


def reporting(given, scratch):
    recording, samples = Recording(given.video), messages(given)
    targets, timed_ns = read_targets(recording), range(0, 90 * PERIOD_NS, PERIOD_NS)
    for times in SIZES:
        store = TrialStore(
            scratch / f"study{times}",
            ExperimentMetadata(participant="P01", protocol=ExperimentProtocol()),
            recording.rig,
        )
        for number, sample in enumerate(islice(cycle(samples), 180 * times)):
            measured = TrialSample.of(Sample.of(sample))
            glances = [measured._replace(time_ns=number * 10**10 + each) for each in timed_ns]
            span = {"shown_ns": glances[0].time_ns, "ended_ns": glances[-1].time_ns, "block": number // 180 + 1}
            pictures_ns = {camera.name: glances[-1].time_ns for camera in recording.rig.cameras}
            trial = ExperimentTrial(
                target=targets[sample.frame], moment=glances[-1], samples=glances, pictures_ns=pictures_ns, **span
            )
            store.add(trial, dict.fromkeys(pictures_ns, b""))  # the report does not open them
        timed(
            f"experiment report, {180 * times} trials",
            "experiment",
            "report",
            store.folder,
            "--out",
            scratch / "r.html",
        )


def learning(_, scratch):
    weak = "wheelchair", "simulate", "--rider", "weak", "--seed", 4242
    timed("wheelchair simulate, the corridor", *weak)
    timed("  with a report", *weak, "--report", scratch / "chair.html")
    for times in SIZES:
        side_m = round(10 * times**0.5)
        y_m, x_m = np.mgrid[: 20 * side_m, : 20 * side_m] / 20
        pillars = (abs(x_m % 4 - 3.5) < 0.3) & (abs(y_m % 4 - 3.5) < 0.3)
        walls = np.minimum(np.minimum(x_m, y_m), side_m - np.maximum(x_m, y_m)) < 0.15
        Image.fromarray(np.uint8(254 * ~(pillars | walls))).save(scratch / "hall.pgm")
        (scratch / "hall.yaml").write_text(HALL)
        way = "--start", "1.5,1.5,0", "--goal", f"{side_m - 1.5},{side_m - 1.5}"
        timed(f"  across a hall of {side_m**2} m²", *weak, "--map", scratch / "hall.yaml", *way)


def main():
    jobs = {job.__name__: job for job in (starting, tracking, finding, streaming, exporting, reporting, learning)}
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("video", "calibration", "stills"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", nargs="+", choices=jobs, default=list(jobs))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.only:
            jobs[name](given, Path(scratch))


if __name__ == "__main__":
    main()
