"""The whole service, from its cameras or a recording to its clients, as `cockpit-gaze serve` runs it."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import chain
from pathlib import Path

from cockpit_gaze.api import DEFAULT_PORT
from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.access import LOOPBACK
from cockpit_gaze.capture import Recording, live_frame_sets, played
from cockpit_gaze.errors import GazeError
from cockpit_gaze.recorder import Recorder, ReplayTracker
from cockpit_gaze.rig import Rig
from cockpit_gaze.server.monitoring import serving_metrics
from cockpit_gaze.server.pipeline import Output
from cockpit_gaze.server.profiles import ProfileStore
from cockpit_gaze.server.server import Server
from cockpit_gaze.tracking import TrackingPipeline

log = logging.getLogger(__name__)


def run_service(
    source: Rig | Recording,
    load: Callable[[Rig, Path | None], TrackingPipeline],
    *,
    loop: bool = False,
    profile: Path | None = None,
    recorded_profiles: bool = True,
    profiles: Path = Path("profiles"),
    port: int = DEFAULT_PORT,
    host: str = LOOPBACK,
    credentials: Path | None = None,
    console: bool = True,
    console_port: int | None = None,
    record: Path | None = None,
    first_recording: pb.StartRecordingRequest | None = None,
    outputs: Sequence[Output] = (),
    metrics_port: int | None = None,
    on_listening: Callable[[str], object] = print,
) -> None:
    """Serves until Ctrl-C, or until a recording has played once to its first client. `load` makes a tracker."""
    rig, recording = (source, None) if isinstance(source, Rig) else (source.rig, source)
    store = ProfileStore(partial(load, rig), profiles, profile)
    replay = ReplayTracker(recording.folder, store.load) if recording and recorded_profiles and not profile else None
    tracker, recorder = replay.in_use(0)[0] if replay else store.load(profile), None
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        frame_sets = stack.enter_context(closing(played(recording, loop) if recording else live_frame_sets(rig)))
        recorder = stack.enter_context(closing(Recorder(record, rig))) if record else None
        server = Server(tracker, port, host, credentials, store, recorder, outputs, recording is not None, replay)
        stack.enter_context(server)
        if metrics_port is not None:
            url = stack.enter_context(serving_metrics(server.status, metrics_port))
            log.info("metrics at %s", url, extra={"event": "metrics_started", "url": url})
        first = [] if recording else [next(frame_sets)]  # cameras that cannot be used are an error, not a service
        if recorder and first_recording:
            recorder.start(first_recording.name, first_recording.frames, first_recording.participant)
        page = server.open_console(console_port if console_port is not None or port else 0) if console else None
        on_listening(server.address)
        if page:
            log.info("the console is at %s", page, extra={"event": "console_started", "url": page})
        while recording and not loop and not server.wait_for_client(0.2):
            pass  # a wait without a time-out cannot be interrupted on Windows
        server.run(chain(first, frame_sets))
    if recorder and (status := recorder.status()) and status.error:
        raise GazeError(status.error)
