"""Live inputs: a simulator's datagrams, the gaze service, or a replayed drive, all on the monitor's clock."""

import logging
import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np

from cockpit_gaze.clients import GazeClient, Sample, ServiceError, now_ns
from cockpit_gaze.clients.driver_load.drive import VEHICLE_RANGES, Drive, EyeState, SignalMap, TimeSeries, target_name
from cockpit_gaze.telemetry.datagrams import POLL_S, UdpReceiver, mapped_values, udp_address

MAX_WAITING = 200_000  # ten seconds of the busiest bus
MAX_DRIFT, MAX_JUMP_S = 2e-4, 2.0
_UNIX_AT_ZERO_S = time.time() - now_ns() / 1e9
log = logging.getLogger(__name__)


def clock_s(time_ns: int | None = None) -> float:
    """Unix time, but one that never steps when the machine's clock is set."""
    return _UNIX_AT_ZERO_S + (now_ns() if time_ns is None else time_ns) / 1e9


class SenderClock:
    """Carries a sender's own stamps over to ours, by the quickest delivery so far. Arrival times alone would jitter."""

    def __init__(self) -> None:
        self._offset_s, self._arrived_s, self._quick_s = math.inf, 0.0, 0.0

    def to_local(self, stamp_s: float, arrived_s: float) -> float:
        allowed_s = self._offset_s + MAX_DRIFT * (arrived_s - self._arrived_s)
        offset_s, self._arrived_s = arrived_s - stamp_s, arrived_s
        if offset_s < allowed_s + POLL_S:
            self._quick_s = arrived_s
        restarted = offset_s > allowed_s + MAX_JUMP_S or arrived_s - self._quick_s > MAX_JUMP_S  # or it had paused
        self._offset_s = offset_s if restarted else min(offset_s, allowed_s)
        return stamp_s + self._offset_s


class SignalFeed(AbstractContextManager["SignalFeed"]):
    """A live source of signals. `_receive` runs on a thread of its own, and `_signals` on the monitor's."""

    targets: tuple[str, ...] = ()

    def __init__(self) -> None:
        self._waiting: deque[Any] = deque(maxlen=MAX_WAITING)
        self._closing, self._failure = threading.Event(), list[Exception]()
        self._thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join(5)

    def take(self) -> list[Mapping[str, TimeSeries]]:
        if self._failure:
            raise self._failure[0]
        return self._signals([self._waiting.popleft() for _ in range(len(self._waiting))])

    def notes(self) -> list[str]:
        return []

    def _run(self) -> None:
        try:
            for item in self._receive():
                self._waiting.append(item)
        except Exception as error:
            self._failure.append(error)

    def _receive(self) -> Iterator[Any]:
        raise NotImplementedError

    def _signals(self, items: list[Any]) -> list[Mapping[str, TimeSeries]]:
        return items


def series_of(rows: Iterable[tuple[float, Mapping[str, float | None]]]) -> dict[str, TimeSeries]:
    pairs = defaultdict(list)
    for time_s, values in rows:
        for name, value in values.items():
            pairs[name].append((time_s, value))
    return {name: TimeSeries(*np.array(each, float).T) for name, each in pairs.items()}


class ReplayFeed(SignalFeed):
    """Plays a drive once, from now."""

    def __init__(self, drive: Drive) -> None:
        self._drive, self.targets = drive, drive.targets
        super().__init__()

    def _receive(self) -> Iterator[Mapping[str, TimeSeries]]:
        shift_s, sent = clock_s() - self._drive.span_s[0], dict.fromkeys(self._drive.signals, 0)
        while not self._closing.wait(POLL_S / 2):
            due = {}
            for name, series in self._drive.signals.items():
                part = slice(sent[name], int(np.searchsorted(series.time_s, clock_s() - shift_s)))
                due[name], sent[name] = TimeSeries(series.time_s[part] + shift_s, series.values[part]), part.stop
            yield due


class UdpFeed(SignalFeed):
    """Vehicle signals from a simulator's datagrams."""

    def __init__(self, address: str, signal_map: SignalMap | None = None, allow_unencrypted: bool = False) -> None:
        own = udp_address("--udp", address, allow_unencrypted, listening=True)
        self._receiver = UdpReceiver(own, partial(parse_datagram, signal_map=signal_map or SignalMap.plain()))
        self.address = self._receiver.address
        super().__init__()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._receiver.close()

    def notes(self) -> list[str]:
        count = self._receiver.unreadable
        return [f"{self.address}: {count:,} datagrams could not be read"] * bool(count)

    def _receive(self) -> Iterator[tuple[float, dict[str, float]]]:
        clock = SenderClock()
        while not self._closing.is_set():
            arrived_ns, values = self._receiver.receive()
            if values is not None:
                stamp_s, arrived_s = values.pop("time_s", None), clock_s(arrived_ns)
                yield arrived_s if stamp_s is None else clock.to_local(stamp_s, arrived_s), values

    def _signals(self, items: list[tuple[float, dict[str, float]]]) -> list[Mapping[str, TimeSeries]]:
        return [series_of(items)]


def parse_datagram(datagram: bytes, signal_map: SignalMap) -> dict[str, float]:
    wanted = {name: each for name, each in signal_map.signals.items() if name == "time_s" or name in VEHICLE_RANGES}
    if (values := mapped_values(signal_map.texts_in(datagram), wanted)).keys() == {"time_s"}:
        raise ValueError("it has none of the map's signals but the time")
    return {signal: value for signal, value in values.items() if not math.isnan(value)}


class GazeFeed(SignalFeed):
    """Gaze signals from the service. If the service goes away, it waits for it."""

    def __init__(self, client: GazeClient) -> None:
        self._client, areas = client, client.rig().areas
        self._codes = {
            name: code for code, name in enumerate(dict.fromkeys(["", *(target_name(a.name) for a in areas)]))
        }
        self._has_areas, self.targets = bool(areas), tuple(self._codes)
        super().__init__()

    def __exit__(self, *_: object) -> None:
        self._client.close()
        super().__exit__()

    def _receive(self) -> Iterator[Sample]:
        while not self._closing.is_set():
            cause = f"{self._client.address}: the gaze has ended"
            try:
                yield from self._client.angles()
            except ServiceError as error:
                cause = str(error)
            if not self._closing.wait(1):
                log.warning("%s; waiting for more", cause)
                while not (self._closing.wait(1) or self._serving()):
                    pass

    def _serving(self) -> bool:
        try:
            return self._client.status().state in ("waiting", "running")
        except (ServiceError, ValueError):  # the second is gRPC's word for a channel that was just closed
            return False

    def _signals(self, items: list[Sample]) -> list[Mapping[str, TimeSeries]]:
        found = series_of((clock_s(sample.local_time_ns), self._values(sample)) for sample in items)
        self.targets = tuple(self._codes)
        return [found]

    def _values(self, sample: Sample) -> dict[str, float | None]:
        gaze = sample.gaze
        values: dict[str, Any] = {
            "eyes": EyeState.of(sample.status),
            "gaze_yaw_deg": gaze and gaze.yaw_deg,
            "gaze_pitch_deg": gaze and gaze.pitch_deg,
            "head_yaw_deg": sample.head and sample.head.yaw_deg,
            "pupil_diameter_mm": gaze and sample.pupil_diameter_mm,
        }
        if self._has_areas:
            values["target"] = gaze and self._codes.setdefault(target_name("|".join(sample.areas)), len(self._codes))
        return values
