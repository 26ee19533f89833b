"""The file of `serve --flight-data`: which simulator, which of its variables, and the rules on them."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, TypeAdapter, field_validator, model_validator

from cockpit_gaze.api.sample import COLUMNS
from cockpit_gaze.documents import read_toml
from cockpit_gaze.tables.cells import column_name
from cockpit_gaze.telemetry.datagrams import DatagramFormat, Values, mapped_values, measured
from cockpit_gaze.telemetry.maps import SignalSource, Sources, check_units, map_path
from cockpit_gaze.telemetry.rules import Rule

BUILT_IN = {name: Path(__file__).with_name(f"{name}.toml") for name in ("flightgear", "xplane", "json")}
PORT, XPLANE_PORT = 5500, 49000
MAX_VARIABLES, MAX_RULES = 500, 200
MAX_DATAREFS = 140  # X-Plane takes about 148 requests in one frame
MAX_PROPERTIES = 200  # FlightGear's message has 16 kB
PAUSED, SIM_TIME = "paused", "sim_time_s"
# The other columns of the tables that hold variables.
RESERVED = {*COLUMNS, "time_ns", "gap", "recording", "recording_name", "participant", "condition", "notes", "profile"}
RESERVED |= {"timestamp", "x_coordinate", "y_coordinate", "pupil_size"}
_NAME = re.compile(r"[^\W\d]\w{0,99}")
_PATH = re.compile(r"[A-Za-z0-9_./\[\]-]{1,200}")
_ANY_NUMBER = SignalSource.model_validate({"from": ""})
_SOURCES = TypeAdapter(dict[str, Sources])


class FlightMap(DatagramFormat):
    version: Literal[1] = 1
    """The version of the file's format."""
    simulator: Literal["flightgear", "xplane", "json"]
    """Who sends the datagrams."""
    address: str | None = Field(default=None, coerce_numbers_to_str=True)
    """Where the datagrams arrive, by default 127.0.0.1:5500. For X-Plane, where it takes requests: 127.0.0.1:49000."""
    rate_hz: int = Field(default=20, ge=1, le=200)
    """What X-Plane is asked for. The others send at a rate of their own."""
    timeout_s: float = Field(default=1.0, ge=0.1, le=600)
    """Silence for this long is a gap, or for 2.5 of the sender's usual intervals if that is longer."""
    variables: dict[str, Sources] = Field(default={}, max_length=MAX_VARIABLES)
    """The source of each variable, beside the built-in ones. With none, every number in a datagram is a variable."""
    phases: list[Rule] = Field(default=[], max_length=MAX_RULES)
    """The first rule that holds gives the phase."""
    events: list[Rule] = Field(default=[], max_length=MAX_RULES)
    """Each is marked when its rule changes from false to true."""

    @field_validator("simulator", mode="before")
    @classmethod
    def _as_its_maker_spells_it(cls, name: Any) -> Any:
        return re.sub("[ -]", "", name.lower()) if isinstance(name, str) else name

    @field_validator("variables")
    @classmethod
    def _with_plain_names(cls, variables: dict[str, Any]) -> dict[str, Any]:
        plain = {column_name(name): sources for name, sources in variables.items()}
        if len(plain) < len(variables):
            raise ValueError("a name is there twice, in different letter case; spell it one way")
        for name in plain:
            if not _NAME.fullmatch(name):
                raise ValueError(f"{name!r} must be letters, digits and underscores, with a letter first")
            if name in RESERVED:
                raise ValueError(f"{name} is a column of the gaze already; call it sim_{name}")
        check_units(plain)
        return plain

    @model_validator(mode="after")
    def _names_what_can_be_had(self) -> Self:
        if self.simulator != "json":
            if self.fields or self.layout:
                raise ValueError('fields and layout are only for simulator = "json"')
            if odd := [path for path in self.paths if not _PATH.fullmatch(path)]:
                raise ValueError(f"{odd[0]!r} is not the path of a property or a dataref")
            if len(self.paths) > (most := MAX_DATAREFS if self.simulator == "xplane" else MAX_PROPERTIES):
                raise ValueError(f"it asks for {len(self.paths)} values, and the limit for this simulator is {most}")
        for rule in (*self.phases, *self.events):
            if self.sources and (unknown := sorted(rule.variables - self.sources.keys())):
                raise ValueError(f"{rule.name!r} uses {unknown[0]}, but the variables are {', '.join(self.sources)}")
        if named := [rule.name for rule in self.events if re.match(r"(?i)phase\s*:", rule.name)]:
            raise ValueError(f"the event {named[0]!r} would start a phase; put it under [[phases]]")
        return self

    @classmethod
    def load(cls, name: str | Path) -> Self:
        """From a file, or by the name of a simulator."""
        return read_toml(map_path(name, BUILT_IN), cls)

    @cached_property
    def sources(self) -> dict[str, list[SignalSource]]:
        built_in = tomllib.loads(BUILT_IN[self.simulator].read_text(encoding="utf-8")).get("variables", {})
        return _SOURCES.validate_python(built_in) | self.variables

    @property
    def paths(self) -> list[str]:
        """The properties or datarefs that the simulator must send."""
        return list(dict.fromkeys(part for each in self.sources.values() for source in each for part in source.parts))

    @property
    def expected(self) -> set[str]:
        """The variables that should come."""
        return {*self.sources}.union(*(rule.variables for rule in (*self.phases, *self.events))) - {PAUSED}

    def values_in(self, datagram: bytes) -> Values:
        texts = self.texts_in(datagram)
        values = mapped_values(texts, self.sources) if self.sources else _all_numbers(texts)
        if self.simulator == "flightgear" and values.get(SIM_TIME) == 0:  # it is loading, and sends a height of zero
            values[PAUSED] = 1
        return values


def _all_numbers(texts: Mapping[str, str]) -> Values:
    values = {}
    for field, text in texts.items():
        name = re.sub(r"\W+", "_", field).strip("_")
        name = f"sim_{name}" if name in RESERVED or name[:1].isdigit() else name
        with suppress(ValueError):
            if _NAME.fullmatch(name):
                values[name] = measured(_ANY_NUMBER.number(text))
    if not values:
        raise ValueError("it holds no number")
    if len(values) > MAX_VARIABLES:
        raise ValueError(f"it holds over {MAX_VARIABLES} numbers; name those that you want under [variables]")
    return values
