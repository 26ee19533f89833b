"""A vehicle's or a tracker's map, which says where its log keeps each of a drive's signals."""

from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from cockpit_gaze.clients.driver_load.drive import GAZE_RANGES, VEHICLE_RANGES
from cockpit_gaze.documents import read_toml
from cockpit_gaze.telemetry.datagrams import DatagramFormat
from cockpit_gaze.telemetry.maps import Sources, check_units, map_path

BUILT_IN = {"toyota": Path(__file__).with_name("toyota.toml")}
SIGNALS = ("time_s", *VEHICLE_RANGES, *GAZE_RANGES, "eyes_closed", "gaze_valid")


class SignalMap(DatagramFormat):
    version: Literal[1] = 1
    signals: dict[str, Sources]
    target: str | None = None
    """The column that says what is looked at."""

    @model_validator(mode="after")
    def _names_known_things(self) -> Self:
        if unknown := [signal for signal in self.signals if signal not in SIGNALS]:
            raise ValueError(f"{unknown[0]} is not a signal; they are {', '.join(SIGNALS)}")
        check_units(self.signals)
        return self

    @classmethod
    def load(cls, name: str | Path) -> Self:
        """From a file, or by the name of one that is built in."""
        return read_toml(map_path(name, BUILT_IN), cls)

    @classmethod
    def plain(cls) -> Self:
        """For a log that uses the signals' own names."""
        return cls.model_validate({"signals": {signal: signal for signal in SIGNALS}})
