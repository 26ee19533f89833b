"""The monitor's readings, whose fields `load.proto` describes, and the client that subscribes to them."""

import time
from collections.abc import Generator
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from enum import StrEnum, auto
from typing import Any

import grpc

from cockpit_gaze.api import LOAD_PORT
from cockpit_gaze.api import load_pb2 as pb
from cockpit_gaze.api.load_pb2_grpc import LoadServiceStub
from cockpit_gaze.api.wire import from_message
from cockpit_gaze.clients.sdk.connection import PASSING_CODES, Connection
from cockpit_gaze.files import PathName

MEASURES = ("probability", "steering_entropy", "glance_s", "off_road_s", "closure_s", "perclos")
PATIENCE_S, RETRY_PAUSE_S = 2.0, 0.5


class Load(StrEnum):
    UNKNOWN = auto()
    LOW = auto()
    HIGH = auto()


class AttentionState(StrEnum):
    UNKNOWN = auto()
    ATTENTIVE = auto()
    INATTENTIVE = auto()


class Alert(StrEnum):
    LONG_GLANCE = auto()
    ACCUMULATED_GLANCES = auto()
    EYES_CLOSED = auto()
    PERCLOS = auto()


@dataclass(frozen=True, slots=True)
class LoadReading:
    time_s: float
    load: Load = Load.UNKNOWN
    reason: str = ""
    attention: AttentionState = AttentionState.UNKNOWN
    alerts: tuple[Alert, ...] = ()
    probability: float | None = None
    steering_entropy: float | None = None
    glance_s: float | None = None
    off_road_s: float | None = None
    closure_s: float | None = None
    perclos: float | None = None
    entropy_samples: int = 0
    signals: tuple[str, ...] = ()

    @property
    def free(self) -> bool:
        """Whether the driver is known to have room for a message."""
        return self.load is Load.LOW and self.attention is AttentionState.ATTENTIVE

    def __str__(self) -> str:
        load = f"{self.load} ({self.reason if self.probability is None else f'p {self.probability:.2f}'})"
        entropy = "-" if self.steering_entropy is None else f"{self.steering_entropy:.2f}"
        line = f"load {load:26} entropy {entropy:5} attention {', '.join(self.alerts) or self.attention}"
        return f"{line:70} load from {', '.join(self.signals)}" if self.signals else line

    def message(self) -> pb.Reading:
        enums: dict[str, Any] = {"load": f"LOAD_{self.load.name}", "attention": f"ATTENTION_{self.attention.name}"}
        enums["alerts"] = [f"ALERT_{alert.name}" for alert in self.alerts]
        return pb.Reading(**asdict(self) | enums, free=self.free)


class LoadClient(Connection, AbstractContextManager["LoadClient"]):
    """While the monitor is away, readings say unknown. A wrong token raises `ServiceError`."""

    _channels = grpc

    def __init__(self, address: str = f"127.0.0.1:{LOAD_PORT}", *, credentials: PathName | None = None) -> None:
        super().__init__(address, credentials=credentials)
        self._stub: Any = LoadServiceStub(self._channel)  # type: ignore[no-untyped-call]

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._channel.close()

    def now(self) -> LoadReading:
        try:
            return from_message(
                LoadReading, self._stub.GetLoad(pb.GetLoadRequest(), PATIENCE_S, self._metadata).reading
            )
        except grpc.RpcError as error:
            return self._away(error)

    def readings(self) -> Generator[LoadReading]:
        """Ten a second, for ever. They queue up for a slow reader, who should ask `now` instead."""
        while not self._closed:
            call = self._stub.StreamLoad(pb.StreamLoadRequest(), metadata=self._metadata)
            try:
                yield from (from_message(LoadReading, message.reading) for message in call)
            except grpc.RpcError as error:
                yield self._away(error)
            finally:
                call.cancel()
            time.sleep(RETRY_PAUSE_S)

    def _away(self, error: Any) -> LoadReading:
        if error.code() not in PASSING_CODES or "handshake" in (error.details() or "").lower():
            raise self._error(error) from error
        return LoadReading(time.time(), reason=f"no monitor at {self.address}")
