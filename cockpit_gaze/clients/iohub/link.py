"""The plug-in's settings, and its connection to the service. ioHub has one thread, so no poll or message waits here."""

import math
import threading
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from cockpit_gaze.api import DEFAULT_ADDRESS
from cockpit_gaze.clients import GazeClient, Sample, now_ns
from cockpit_gaze.clients.iohub.events import (
    BINOCULAR,
    GAZEPOINT,
    MONOCULAR,
    Bounds,
    EventConverter,
    HubEvent,
    WindowMapping,
)
from cockpit_gaze.documents import Document, parse_document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Rig, Screen

SILENCE_NS = 2 * 10**9  # without a sample, after which the service counts as disconnected


class PluginSettings(Document):
    """The `service` part of the device's settings. Other trackers' addresses are never read."""

    address: str = DEFAULT_ADDRESS
    credentials: Path | None = None
    seat: str | None = None
    screen: int | None = None
    participant: str = ""
    record: bool = False
    filtered: bool = False
    max_age_s: float = Field(default=0.25, gt=0)

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self:
        """A setting that is left empty, as in Builder's dialogue, has its default."""
        given = {name: value for name, value in (config.get("service") or {}).items() if value not in (None, "")}
        return parse_document("", "the eye tracker's service settings", cls, lambda _: given)


def sample_name(config: Mapping[str, Any]) -> str:
    """The class of sample that an experiment with these device settings reads."""
    monitored = [name for name in (MONOCULAR, BINOCULAR, GAZEPOINT) if name in config["monitor_event_types"]]
    if "BINOCULAR" in _as_list((config.get("runtime_settings") or {}).get("track_eyes")):
        monitored = [name for name in monitored if name != MONOCULAR] or monitored
    return next(iter(monitored), MONOCULAR)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _window_screen(rig: Rig, number: int | None, display_px: tuple[int, int]) -> Screen:
    screen = rig.centre_screen if number is None else rig.screens_numbered([number])[0]
    (width, height), (display_width, display_height) = screen.size_px, display_px
    if not screen.has_aspect_of(*display_px):
        raise GazeError(
            f"PsychoPy's display is {display_width}×{display_height}, which is not the shape of the rig's screen"
            f" {screen.number}, {width}×{height}; name the right one as screen in the service settings"
        )
    return screen


class ServiceLink:
    """Reads samples on one thread, and sends messages on another. All other methods are for ioHub's thread."""

    def __init__(
        self, config: Mapping[str, Any], display_px: tuple[int, int], bounds: Bounds, warn: Callable[[str], object]
    ) -> None:
        """`bounds` are the display's edges in the window's units. `warn` is told of faults that come later."""
        self.settings, self._warn = (settings := PluginSettings.of(config)), warn
        with ExitStack() as stack:
            self._client = stack.enter_context(
                GazeClient(settings.address, credentials=settings.credentials, seat=settings.seat, reconnect_s=math.inf)
            )
            self.window = WindowMapping(_window_screen(self._client.rig(), settings.screen, display_px), bounds)
            self._offset_ns = self._client.clock_offset().offset_ns
            if settings.record:
                self._client.start_recording("PsychoPy", participant=settings.participant)
                stack.callback(self._warning_of_faults, "the recording was not stopped", self._client.stop_recording)
            self._messages = stack.enter_context(ThreadPoolExecutor(1, "ioHub messages"))
            self._resources = stack.pop_all()
        self._converter = EventConverter(self.window, sample_name(config), settings.filtered)
        self._arrived, self._heard_ns = deque[Sample](), now_ns()
        self._latest: Sample | None = None
        self._recording_from_ns: int | None = None
        self._reader = threading.Thread(
            target=self._warning_of_faults, args=("no more gaze", self._read), name="ioHub samples", daemon=True
        )
        self._reader.start()

    def close(self) -> None:
        """Waits for the messages that are still to be sent."""
        self._resources.close()
        self._reader.join()

    @property
    def connected(self) -> bool:
        return self._reader.is_alive() and now_ns() - self._heard_ns < SILENCE_NS

    @property
    def service_time_ns(self) -> int:
        return now_ns() + self._offset_ns

    @property
    def recording(self) -> bool:
        return self._recording_from_ns is not None

    def set_recording(self, recording: bool) -> None:
        if recording != self.recording:
            self._recording_from_ns, self._latest = now_ns() if recording else None, None

    def poll(self) -> list[HubEvent]:
        """While it records: the samples that were exposed since it began, and the events that they made final."""
        events = []
        while self._arrived:
            converted = self._converter.convert(sample := self._arrived.popleft())
            self._offset_ns = sample.time_ns + sample.late_ns - sample.local_time_ns
            if self._recording_from_ns is not None and sample.local_time_ns >= self._recording_from_ns:
                self._latest = sample
                events += converted
        return events

    @property
    def fresh(self) -> bool:
        """Whether the latest sample that `poll` gave still says where the gaze is."""
        return self._latest is not None and now_ns() - self._latest.local_time_ns <= 1e9 * self.settings.max_age_s

    @property
    def position(self) -> tuple[float, float] | None:
        return self._converter.position(self._latest) if self._latest and self.fresh else None

    def send_message(self, text: str, age_s: float) -> None:
        """Sends the text as a marker of one line. It is stamped now, and sent soon after."""
        line, time_ns = " ".join(text.split()), now_ns() - round(1e9 * age_s)
        what = f"the service did not get the message {line[:64]!r}"
        self._messages.submit(self._warning_of_faults, what, lambda: self._client.mark(line, time_ns))

    def _read(self) -> None:
        for sample in self._client.gaze():
            self._arrived.append(sample)
            self._heard_ns = now_ns()

    def _warning_of_faults(self, consequence: str, work: Callable[[], object]) -> None:
        try:
            work()
        except GazeError as error:
            self._warn(f"{consequence}: {error}")
