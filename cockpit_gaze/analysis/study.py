"""The study file: who is who, the areas, and the corrections and exclusions. A recording itself is never edited."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from cockpit_gaze.documents import Document, RelativePath, read_toml
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Area
from cockpit_gaze.rig.file import MAX_AREAS
from cockpit_gaze.screen_pictures import ScreenPicture

FILE_NAME = "study.toml"
SEARCHED_FOLDERS = 3  # a seat's recording may be at STUDY/PARTICIPANT/RECORDING/SEAT
MAX_OFFSET_DEG = 15.0  # a larger one is no drift


def tidy(text: str) -> str:
    """On one line, with plain spaces and composed accents, so that names which look alike are alike."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def _filled_in(text: str) -> str:
    if not (text := tidy(text)):
        raise ValueError("it is empty")
    return text


Text = Annotated[str, Field(coerce_numbers_to_str=True, max_length=1000), AfterValidator(_filled_in)]
Seconds = Annotated[float, Field(ge=0, le=1e7)]
"""From a session's first sample."""
Offset = Annotated[float, Field(ge=-MAX_OFFSET_DEG, le=MAX_OFFSET_DEG)]


def is_same(a: str | None, b: str | None) -> bool:
    """Names are compared without regard to letter case."""
    return (a or "").casefold() == (b or "").casefold()


@dataclass(frozen=True)
class SessionKey:
    """What the study file may call a session by."""

    path: Path
    recording: str = ""  # the folder that it was recorded in, which an export remembers
    seat: str = ""

    def is_named(self, name: str) -> bool:
        """By the end of its path, with or without `.csv`. A recording's name stands for all its seats and exports."""
        return _parts(name) in self.names

    @cached_property
    def names(self) -> set[tuple[str, ...]]:
        """Every name that fits it, as its `_parts`."""
        spellings = map(_parts, (str(self.path.absolute()), self.recording, f"{self.recording}/{self.seat}"))
        return {parts[start:] for parts in spellings for start in range(len(parts))}


@lru_cache(65_536)  # each session is compared with each of the study's entries
def _parts(path: str) -> tuple[str, ...]:
    parts = tidy(path).casefold().removesuffix(".csv").replace("\\", "/").split("/")
    return tuple(part for part in parts if part.strip("."))


class TimeRange(Document):
    """Without a start or an end, it runs from the session's start or to its end."""

    start_s: Seconds | None = None
    """The start, in seconds from the session's first sample."""
    end_s: Seconds | None = None
    """The end, counted in the same way."""

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.end_s is not None and self.end_s <= (self.start_s or 0):
            raise ValueError("end_s must come after start_s")
        return self

    def on_clock(self, first_s: float, last_s: float) -> tuple[float, float]:
        """Its start and end on the clock of a session that runs between these times."""
        start_s = first_s + (self.start_s or 0)
        return start_s, max(last_s, start_s) if self.end_s is None else first_s + self.end_s


class AddedMarker(Document):
    """A marker that was not sent during the recording."""

    text: Text
    """`phase:NAME` starts a phase, and any other text is an event."""
    at_s: Seconds
    """In seconds from the session's first sample."""


class SessionEntry(Document):
    """What a recording was not told, or was told wrongly."""

    session: Text
    """The end of the session's path, such as its folder's name."""
    participant: Text | None = None
    """In place of the recording's own."""
    condition: Text | None = None
    """In place of the recording's own."""
    markers: list[AddedMarker] = Field(default=[])
    """They are added to the recording's own."""


class LookedAt(TimeRange):
    """A stretch of time in which the person is known to have looked at one place."""

    start_s: Seconds
    end_s: Seconds
    area: Text | None = None
    """The area whose middle was looked at."""
    point: Text | None = None
    """Or one of the rig's named points."""
    screen: int | None = None
    """Or a screen's number, with `pixel`."""
    pixel: tuple[float, float] | None = None
    """The x and y on that screen."""

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        if [self.area, self.point, self.screen].count(None) != 2 or (self.screen is None) != (self.pixel is None):
            raise ValueError("give one of: area, point, or screen and pixel")
        return self


class DriftCorrection(TimeRange):
    """An offset that is added to the gaze's yaw and pitch."""

    session: Text
    """The end of the path of exactly one session."""
    drift_check: Annotated[int, Field(ge=1)] | None = None
    """Takes the offset from this drift check in the session, counted from 1."""
    looked_at: LookedAt | None = None
    """Or from a look at a known place."""
    offset_deg: tuple[Offset, Offset] | None = None
    """Or gives the offset itself, as yaw and pitch."""
    gradual: bool = False
    """Whether it grows from nothing at the start to the whole at the moment of its measurement."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if [self.drift_check, self.looked_at, self.offset_deg].count(None) != 2:
            raise ValueError("give one of: drift_check, looked_at or offset_deg")
        return self


class Exclusion(TimeRange):
    """It leaves out whatever meets all of its keys."""

    session: Text | None = None
    """The end of a session's path. `start_s` and `end_s` need it."""
    participant: Text | None = None
    """A participant's name."""
    phase: Text | None = None
    """A phase's name. It cannot go with `start_s` or `end_s`."""
    reason: Text = "no reason given"
    """The report shows it."""

    @model_validator(mode="after")
    def _says_what_it_excludes(self) -> Self:
        if not (self.session or self.participant or self.phase):
            raise ValueError("give a session, a participant or a phase")
        if self.has_times and (self.phase or not self.session):
            raise ValueError("start_s and end_s count from a session's start, so they need a session and no phase")
        return self

    @property
    def has_times(self) -> bool:
        return self.start_s is not None or self.end_s is not None

    def applies_to(self, key: SessionKey, participant: str | None) -> bool:
        return (not self.session or key.is_named(self.session)) and (
            not self.participant or is_same(self.participant, participant)
        )


class StudyPicture(ScreenPicture):
    """A still picture, or another recorder's video, of a whole screen."""

    session: Text | None = None
    """The session that it belongs to. Without one, it is behind that screen in every session."""


class Study(Document):
    """What a study adds to its recordings. Names are compared without regard to letter case."""

    version: Literal[1] = 1
    """The version of the file's format."""
    title: Text | None = None
    """The report's title."""
    simulated: bool = False
    """Whether the report says that the data are simulated."""
    rig: RelativePath | None = None
    """The rig in which areas are found, in place of each recording's own. A CSV file has none of its own."""
    participants: list[Text] = Field(default=[])
    """The participants who are expected. The report names any who has no data."""
    conditions: list[Text] = Field(default=[])
    """The conditions, in the order for the report. The others are compared with the first."""
    phases: list[Text] = Field(default=[])
    """The phases, in the order for the report. The report names a session that lacks one."""
    variables: list[Text] = Field(default=[])
    """The simulator's variables that the report's timelines show."""
    min_measured_share: float = Field(default=0.5, ge=0, le=1)
    """A phase has too little data if gaze was measured for less than this share of it."""
    areas: Annotated[list[Area], Field(max_length=MAX_AREAS)] | None = None
    """They replace the rig's areas, in every session."""
    sessions: list[SessionEntry] = Field(default=[])
    """Participants, conditions and markers that the recordings lack."""
    corrections: list[DriftCorrection] = Field(default=[])
    """Offsets that correct a drift of the gaze."""
    exclusions: list[Exclusion] = Field(default=[])
    """What is left out of the analysis."""
    pictures: list[StudyPicture] = Field(default=[])
    """Pictures or videos of what the screens showed."""

    _path: Path | None = PrivateAttr(None)

    @classmethod
    def load(cls, path: Path) -> Self:
        study = read_toml(path, cls)
        study._path = path
        return study

    @property
    def path(self) -> Path | None:
        """The file that it was loaded from."""
        return self._path

    def entries(self, key: SessionKey) -> list[SessionEntry]:
        return [entry for entry in self.sessions if key.is_named(entry.session)]

    def pictures_of(self, key: SessionKey) -> list[StudyPicture]:
        """The session's own come first, so that they cover those of the whole study."""
        own = [each for each in self.pictures if each.session and key.is_named(each.session)]
        return own + [each for each in self.pictures if not each.session]

    def check_corrections(self, sessions: Mapping[str, SessionKey]) -> None:
        """A drift is one person's, so its name must not fit the paths of several sessions."""
        for each in self.corrections:
            if len(fitting := [name for name, key in sessions.items() if key.is_named(each.session)]) > 1:
                raise GazeError(
                    f'{self._path or "the study"}: the correction of "{each.session}" fits both {fitting[0]} and'
                    f" {fitting[1]}; name one of them"
                )

    def unknown_sessions(self, keys: Iterable[SessionKey]) -> list[str]:
        """The names that fit none of these sessions, nor anything beside the file. They are probably misspelt."""
        beside = map(SessionKey, self._path.parent.iterdir() if self._path else ())
        known = {name for key in (*keys, *beside) for name in key.names}
        entries: list[SessionEntry | DriftCorrection | Exclusion | StudyPicture]
        entries = [*self.sessions, *self.corrections, *self.exclusions, *self.pictures]
        names = dict.fromkeys(each.session for each in entries)
        return [name for name in names if name and _parts(name) not in known]


def find_study(path: Path) -> Path | None:
    """The nearest `study.toml`: in a session's own folder, or in one of the three folders above the session."""
    path = path.resolve()
    candidates = (folder / FILE_NAME for folder in (path, *path.parents[:SEARCHED_FOLDERS]))
    return next((each for each in candidates if each.is_file()), None)
