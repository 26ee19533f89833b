"""What the monitor says of one moment. `load.proto` describes the fields."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Self

from cockpit_gaze.api import load_pb2 as pb
from cockpit_gaze.api.wire import present

MEASURES = ("probability", "steering_entropy", "glance_s", "off_road_s", "closure_s", "perclos")


class Load(StrEnum):
    UNKNOWN = auto()
    LOW = auto()
    HIGH = auto()


class Attention(StrEnum):
    UNKNOWN = auto()
    ATTENTIVE = auto()
    INATTENTIVE = auto()


class Alert(StrEnum):
    LONG_GLANCE = auto()
    ACCUMULATED_GLANCES = auto()
    EYES_CLOSED = auto()
    PERCLOS = auto()


@dataclass(frozen=True, slots=True)
class Reading:
    time_s: float
    load: Load = Load.UNKNOWN
    reason: str = ""
    attention: Attention = Attention.UNKNOWN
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
        return self.load is Load.LOW and self.attention is Attention.ATTENTIVE

    def __str__(self) -> str:
        load = f"{self.load} ({self.reason if self.probability is None else f'p {self.probability:.2f}'})"
        entropy = "-" if self.steering_entropy is None else f"{self.steering_entropy:.2f}"
        line = f"load {load:26} entropy {entropy:5} attention {', '.join(self.alerts) or self.attention}"
        return f"{line:70} load from {', '.join(self.signals)}" if self.signals else line

    def message(self) -> pb.Reading:
        return pb.Reading(
            time_s=self.time_s,
            load=f"LOAD_{self.load.name}",
            reason=self.reason,
            attention=f"ATTENTION_{self.attention.name}",
            alerts=[f"ALERT_{alert.name}" for alert in self.alerts],
            entropy_samples=self.entropy_samples,
            free=self.free,
            signals=self.signals,
            **{name: getattr(self, name) for name in MEASURES},
        )

    @classmethod
    def of(cls, message: pb.Reading) -> Self:
        return cls(
            message.time_s,
            Load[pb.Load.Name(message.load).removeprefix("LOAD_")],
            message.reason,
            Attention[pb.Attention.Name(message.attention).removeprefix("ATTENTION_")],
            tuple(Alert[pb.Alert.Name(alert).removeprefix("ALERT_")] for alert in message.alerts),
            entropy_samples=message.entropy_samples,
            signals=tuple(message.signals),
            **{name: present(message, name) for name in MEASURES},
        )
