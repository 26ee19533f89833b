"""The whole service, from its cameras or a recording to its clients, as `cockpit-gaze serve` runs it."""

import logging
import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from cockpit_gaze.api import DEFAULT_PORT
from cockpit_gaze.api.access import LOOPBACK
from cockpit_gaze.capture import Recording, live_frame_sets, played
from cockpit_gaze.errors import GazeError
from cockpit_gaze.library.tracker import load_pipeline
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.recorder.replay import ReplayTracker
from cockpit_gaze.rig import Rig
from cockpit_gaze.server.flight_data import FlightDataFeed
from cockpit_gaze.server.monitoring import serving_metrics
from cockpit_gaze.server.pipeline import Output, Pipeline
from cockpit_gaze.server.profiles import Profiles, ProfileStore
from cockpit_gaze.server.server import Server
from cockpit_gaze.telemetry.flight_map import FlightMap

CLIENT_WAIT_S = 5.0  # a program that only listens for datagrams never says that it is there

log = logging.getLogger(__name__)


def serve(
    source: Rig | Recording,
    *,
    loop: bool = False,
    needs_client: bool = True,
    profile_by_seat: Mapping[str, Path] | None = None,
    recorded_profiles: bool = True,
    profiles: Path = Path("profiles"),
    model: Path | None = None,
    port: int = DEFAULT_PORT,
    host: str = LOOPBACK,
    credentials: Path | None = None,
    console: bool = True,
    console_port: int | None = None,
    rig_file: Path | None = None,
    record: Path | None = None,
    first_recording: Mapping[str, Any] | None = None,
    outputs: Callable[[Rig], Sequence[Output]] = lambda _: (),
    flight_map: FlightMap | None = None,
    allow_unencrypted: bool = False,
    metrics_port: int | None = None,
    on_listening: Callable[[str], object] = print,
) -> None:
    """Serves until Ctrl-C, or until a recording has played once to its first client.

    Seats are named as by `Rig.by_seat`, and `outputs` makes those of one seat's rig. `first_recording` has the fields
    of a `StartRecordingRequest`; without it, recording waits for a client. The console saves areas in `rig_file`.
    `allow_unencrypted` lets the flight data come from another machine. Unless it `needs_client`, a recording waits
    for one only for `CLIENT_WAIT_S`.
    """
    rig, recording = (source, None) if isinstance(source, Rig) else (source.rig, source)
    seats = {}
    for seat, own_rig in rig.by_seat().items():
        profile = (profile_by_seat or {}).get(seat)
        store = ProfileStore(partial(load_pipeline, own_rig, model=model), profiles, profile)
        replay = (
            ReplayTracker(recording.folder, store.load) if recording and recorded_profiles and not profile else None
        )
        seats[seat] = Profiles(replay.in_use(0)[0] if replay else store.load(profile), store, replay), outputs(own_rig)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        frame_sets = stack.enter_context(closing(played(recording, loop) if recording else live_frame_sets(rig)))
        recorder = stack.enter_context(closing(Recorder(record, rig))) if record else None
        pipelines = [Pipeline(own_profiles, recorder, own_outputs) for own_profiles, own_outputs in seats.values()]
        if flight_map:
            stack.enter_context(FlightDataFeed(flight_map, pipelines, allow_unencrypted))
        server = Server(pipelines, port, host=host, credentials=credentials, playback=recording is not None)
        stack.enter_context(server)
        if metrics_port is not None:
            url = stack.enter_context(serving_metrics(server.status, metrics_port))
            log.info("metrics at %s", url, extra={"event": "metrics_started", "url": url})
        first = [] if recording else [next(frame_sets)]  # cameras that cannot be used are an error, not a service
        if recorder and first_recording is not None:
            recorder.start(**first_recording)
        console_port = console_port if console_port is not None or port else 0
        page = server.open_console(console_port, rig_file) if console else None
        on_listening(server.address)
        if page:
            log.info("the console is at %s", page, extra={"event": "console_started", "url": page})
        start_s = math.inf if needs_client else time.monotonic() + CLIENT_WAIT_S
        while recording and not loop and time.monotonic() < start_s and not server.wait_for_client(0.2):
            pass  # a wait without a time-out cannot be interrupted on Windows
        server.run(chain(first, frame_sets))
    if recorder and (status := recorder.status()) and status.error:
        raise GazeError(status.error)
