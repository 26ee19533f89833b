"""Takes in a simulator's data on a thread of its own, and passes its variables and markers to the recorder."""

import logging
import threading
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.capture.feed import now_ns
from cockpit_gaze.server.pipeline import Pipeline
from cockpit_gaze.telemetry.flight_data import FlightData, FlightEntry, GapCause, VariableRow
from cockpit_gaze.telemetry.flight_map import FlightMap
from cockpit_gaze.telemetry.simulators import open_receiver

MISSING_AFTER_NS = 3 * 10**9  # of data, before a variable that has never come is pointed out

log = logging.getLogger(__name__)


class FlightDataFeed(AbstractContextManager["FlightDataFeed"]):
    """Listens from the moment that it is made. Every seat gets the same variables and markers."""

    def __init__(self, flight_map: FlightMap, pipelines: Sequence[Pipeline], allow_unencrypted: bool = False) -> None:
        self._simulator, self._expected, self._pipelines = flight_map.simulator, flight_map.expected, pipelines
        self._data, self._recorder = FlightData(flight_map), pipelines[0].recorder
        self._receiver = open_receiver(flight_map, allow_unencrypted)
        self.address = self._receiver.address
        self._lock = self._recorder.lock if self._recorder else threading.RLock()
        self._never_sent, self._first_ns = set(self._expected), 0
        if self._recorder:
            self._recorder.on_start.append(lambda: self._pass_on(self._data.restate(now_ns())))
        for pipeline in pipelines:
            pipeline.flight_data = self.status
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="flight data", daemon=True)
        self._thread.start()
        log.info("waiting for flight data at %s", self.address, extra={"event": "flight_data_started"})

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        self._receiver.close()

    def status(self) -> pb.FlightDataStatus:
        with self._lock:
            data, row = self._data, self._data.row
            return pb.FlightDataStatus(
                simulator=self._simulator,
                address=self.address,
                gap=row.gap,
                gaps=data.gaps,
                total_gap_s=data.gaps_s(now_ns()),
                unreadable_datagrams=self._receiver.unreadable,
                phase=data.rules.phase or None,
                variables=[{"name": name, "value": value} for name, value in row.values.items()],
                missing=[] if row.gap else sorted(self._expected - row.values.keys()),
            )

    def _run(self) -> None:
        while not self._closing.is_set():
            time_ns, values = self._receiver.receive()
            with self._lock:
                before = self._data.row
                entries = self._data.step(time_ns, values, self._receiver.unreadable)
                self._pass_on(entries)
            for row in (entry for entry in entries if isinstance(entry, VariableRow)):
                self._log(before, before := row)

    def _pass_on(self, entries: Iterable[FlightEntry]) -> None:
        for entry in entries:
            time_ns = self._pipelines[0].clock.sample_time_ns(entry.time_ns)
            if not isinstance(entry, VariableRow):
                for pipeline in self._pipelines:
                    pipeline.mark(pb.Marker(text=entry.text, time_ns=time_ns, received_ns=now_ns()))
            elif self._recorder:
                names, values = " ".join(entry.values), entry.values.values()
                self._recorder.add_variables(pb.Variables(time_ns=time_ns, names=names, values=values, gap=entry.gap))

    def _log(self, before: VariableRow, row: VariableRow) -> None:
        if row.gap:
            log.warning("a gap in the flight data: %s", row.gap, extra={"event": "flight_data_gap", "cause": row.gap})
            return
        if before.gap:
            again = (
                "" if before.gap is GapCause.WAITING else f" again, after {(row.time_ns - before.time_ns) / 1e9:.1f} s"
            )
            log.info("flight data are coming%s", again, extra={"event": "flight_data_coming"})
        self._first_ns = self._first_ns or row.time_ns
        self._never_sent -= row.values.keys()
        if self._never_sent and row.time_ns - self._first_ns > MISSING_AFTER_NS:
            names, self._never_sent = ", ".join(sorted(self._never_sent)), set()
            log.warning("the simulator sends no %s; check the map", names, extra={"event": "flight_data_missing"})
