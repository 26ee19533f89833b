"""A recording as one run of a BIDS 1.11 data set: gaze as an eye-tracking physio file, and markers as events."""

import csv
import gzip
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, Field

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.sample import FORMAT_VERSION
from cockpit_gaze.api.wire import present
from cockpit_gaze.documents import Document, read_document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import make_private_folder, replacing
from cockpit_gaze.outputs import Kind
from cockpit_gaze.rig import Rig, Screen
from cockpit_gaze.sessions.export import Identity, writing
from cockpit_gaze.sessions.log import RecordedLog
from cockpit_gaze.sessions.variables import RecordedVariables
from cockpit_gaze.tables.cells import as_text, cell, seconds

LABEL = re.compile(r"[A-Za-z0-9]{1,64}")
SIDECAR = "recording-eye1_physio.json"
FIRST_SUBJECT = "01"
BIDS_VERSION = "1.11.0"
MISSING = "n/a"
ENDINGS = ("recording-eye1_physio.tsv.gz", SIDECAR, "events.tsv", "events.json")


class Origin(Document):
    """The part of a run's sidecar that says whose it is. Runs of version 0.1.0 and of other programs say nothing."""

    model_config = ConfigDict(extra="ignore", populate_by_name=True)

    recording: str | None = Field(default=None, alias="CockpitGazeRecording")
    recording_name: str | None = Field(default=None, alias="CockpitGazeRecordingName")
    recording_id: str | None = Field(default=None, alias="CockpitGazeRecordingID")
    participant: str | None = Field(default=None, alias="CockpitGazeParticipant")
    condition: str | None = Field(default=None, alias="CockpitGazeCondition")
    notes: str | None = Field(default=None, alias="CockpitGazeNotes")
    seat: str | None = Field(default=None, alias="CockpitGazeSeat")


@dataclass(frozen=True)
class Run:
    """A recording's place in a data set, where it never takes the place or the label of another person's.

    Without a subject, the participant's name gives it.
    """

    subject: str | None
    task: str
    screen: int | None = None
    number: int | None = None

    def __post_init__(self) -> None:
        for option, label in (("--subject", self.subject), ("--task", self.task)):
            if label is not None and not LABEL.fullmatch(label):
                raise GazeError(f"{option} is {label!r}, but a BIDS label has only letters and digits")

    def stem(self, root: Path, origin: Origin, overwrite: bool) -> Path:
        """The start of its files' paths, once it is sure that they are this person's."""
        subject = self.subject or (_label(origin.participant) if origin.participant else FIRST_SUBJECT)
        folder = root / f"sub-{subject}" / "beh"
        name = f"sub-{subject}_task-{self.task}" + (f"_run-{self.number}" if self.number else "")
        earlier = {path.name: read_document(path, Origin, json.loads) for path in folder.glob(f"sub-*_{SIDECAR}")}
        free = next(label for number in count(1) if not _is_taken(root / f"sub-{(label := f'{number:02}')}"))
        for each in earlier.values():
            if each.participant and origin.participant and each.participant.casefold() != origin.participant.casefold():
                raise GazeError(
                    f"{folder.parent}: is {each.participant!r}, but this recording is of {origin.participant!r};"
                    f" pass another --subject, such as {free}"
                )
        same_run = earlier.get(f"{name}_{SIDECAR}")
        if same_run and same_run.recording_id == origin.recording_id:
            return folder / name
        is_known = (
            self.subject or origin.participant or origin.recording_id in {e.recording_id for e in earlier.values()}
        )
        if _is_taken(folder.parent) and not is_known:
            raise GazeError(
                f"{folder.parent}: holds another recording, and this one names no participant; pass --subject {free}"
                f" for a new person, or --subject {subject} for the same one"
            )
        if same_run and not overwrite:
            raise GazeError(
                f"{folder / name}: is another recording's run; pass --subject {free} for a new person, or another"
                " --task or --run for the same one"
            )
        return folder / name


def _is_taken(subject: Path) -> bool:
    """An export that failed or was killed leaves its folders, which must not block the next try."""
    return any(path.is_file() for path in subject.rglob("sub-*"))


def _label(participant: str) -> str:
    """`Zoë-2` gives `Zoe2`."""
    label = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", participant.removeprefix("sub-"))))
    if not LABEL.fullmatch(label):
        raise GazeError(f"the participant {participant!r} gives no BIDS label of letters and digits; pass --subject")
    return label


def export_bids(recorded: RecordedLog, identity: Identity, root: Path, run: Run, overwrite: bool) -> list[Path]:
    """Adds to the data set at `root`, or starts one."""
    screen, (start_ns, rate_hz, profiles) = _screen(recorded.rig(), run.screen), _survey(recorded)
    if root.exists() and not root.is_dir():
        raise GazeError(f"{root}: is a file, but a BIDS data set is a folder; choose another --out")
    # The Unix time of the first sample tells recordings apart, whatever their folders are called by now.
    first_unix_ns = start_ns + int(recorded.metadata["unix_offset_ns"])
    labels = {name: recorded.metadata.get(name) or None for name in ("notes", "seat")}
    origin = Origin.model_validate(vars(identity) | labels | {"recording_id": f"{first_unix_ns}{labels['seat'] or ''}"})
    stem = run.stem(root, origin, overwrite)
    paths = [stem.with_name(f"{stem.name}_{ending}") for ending in ENDINGS]
    variables = RecordedVariables(recorded)
    make_private_folder(root, exist_ok=True)
    with writing(recorded, dict.fromkeys(paths, Kind.BIDS), overwrite) as (physio, physio_json, events, events_json):
        # gzip's header would otherwise hold the scratch file's name and the time of the export.
        with (
            physio.open("wb") as raw,
            io.TextIOWrapper(gzip.GzipFile("", "wb", fileobj=raw, mtime=0), "utf-8", newline="") as file,
        ):
            rows = _physio_rows(recorded.samples(), screen)
            _write_tsv(file, ((seconds(at_ns - start_ns), *gaze, *variables.cells_at(at_ns)) for at_ns, *gaze in rows))
        with events.open("w", newline="", encoding="utf-8") as file:
            marks = [(seconds(each.time_ns - start_ns), 0, as_text(each.text)) for each in recorded.markers()]
            _write_tsv(file, [("onset", "duration", "marker"), *marks])
        sidecar = _physio_sidecar(run, rate_hz, screen, recorded.metadata["software_version"], variables.names)
        _write_json(physio_json, sidecar | origin.model_dump(by_alias=True) | {"CockpitGazeProfiles": profiles})
        _write_json(events_json, _events_sidecar(run, screen))
    if not (description := root / "dataset_description.json").exists():
        with replacing(description) as scratch:
            _write_json(scratch, {"Name": root.resolve().name, "BIDSVersion": BIDS_VERSION, "DatasetType": "raw"})
    return paths


def _screen(rig: Rig, number: int | None) -> Screen | None:
    """BIDS describes one screen, so a rig with several gets directions unless one is chosen."""
    if number is None:
        return rig.screens[0] if len(rig.screens) == 1 else None
    if (screen := rig.screen(number)) is None:
        raise GazeError(f"--screen is {number}, but the rig has {', '.join(str(each.number) for each in rig.screens)}")
    return screen


def _survey(recorded: RecordedLog) -> tuple[int, float, list[dict[str, Any]]]:
    """The first sample's time, the rate, and each profile's name with the onset of its use."""
    samples = recorded.samples()
    first = last = next(samples, pb.Sample())
    profiles = [{"Onset": 0.0, "Name": first.profile or None}]
    for sample in samples:
        if sample.profile != last.profile:
            profiles.append({"Onset": (sample.time_ns - first.time_ns) / 1e9, "Name": sample.profile or None})
        last = sample
    if last.time_ns <= first.time_ns:
        raise GazeError(f"{recorded.folder}: has under two samples, and BIDS needs their rate")
    return first.time_ns, 1e9 * (last.frame - first.frame) / (last.time_ns - first.time_ns), profiles


def _physio_rows(samples: Iterable[pb.Sample], screen: Screen | None) -> Iterator[tuple[Any, ...]]:
    before = None
    for sample in samples:
        if before:  # readers count rows to tell the time, so a dropped frame set needs one too
            steps = sample.frame - before.frame
            for step in range(1, steps):
                yield before.time_ns + (sample.time_ns - before.time_ns) * step // steps, None, None, None
        yield sample.time_ns, *_place(sample, screen), present(sample, "pupil_diameter_mm")
        before = sample


def _place(sample: pb.Sample, screen: Screen | None) -> tuple[float | None, float | None]:
    if screen:
        return (sample.point.x_px, sample.point.y_px) if sample.point.screen == screen.number else (None, None)
    return (sample.gaze.yaw_deg, sample.gaze.pitch_deg) if sample.HasField("gaze") else (None, None)


def _physio_sidecar(
    run: Run, rate_hz: float, screen: Screen | None, software_version: str, variables: Iterable[str]
) -> dict[str, Any]:
    units = "pixel" if screen else "deg"
    across, down = ("Pixels from the left", "Pixels from the top") if screen else ("Yaw, to the right", "Pitch, up")
    columns = {
        "timestamp": {"Description": "The exposure, from the first sample's", "Units": "s"},
        "x_coordinate": {"Description": across, "Units": units},
        "y_coordinate": {"Description": down, "Units": units},
        "pupil_size": {"Description": "The mean diameter of both pupils", "Units": "mm"},
    } | {name: {"Description": "The simulator's latest value, in the unit that its name ends in"} for name in variables}
    return columns | {
        "Columns": list(columns),
        "TaskName": run.task,
        "PhysioType": "eyetrack",
        "RecordedEye": "cyclopean",
        "SampleCoordinateSystem": "gaze-on-screen" if screen else "gaze-in-world",
        "SamplingFrequency": round(rate_hz, 6),
        "StartTime": 0,
        "SoftwareVersions": f"cockpit-gaze {software_version}",
        "CockpitGazeFormatVersion": FORMAT_VERSION,
    }


def _events_sidecar(run: Run, screen: Screen | None) -> dict[str, Any]:
    sidecar: dict[str, Any] = {"TaskName": run.task, "marker": {"Description": "The text that a client sent"}}
    if screen:
        # A flat screen's distance is square to it, and a curved one's is to its middle. A collimated picture has none.
        distance_mm = screen.shape.axes[2] @ screen.middle_mm if screen.is_flat else np.linalg.norm(screen.middle_mm)
        sidecar["StimulusPresentation"] = {
            "ScreenDistance": MISSING if screen.collimated else round(float(distance_mm) / 1000, 4),
            "ScreenOrigin": ["top", "left"],
            "ScreenResolution": screen.size_px,
            "ScreenSize": MISSING if screen.collimated else (screen.shape.size_mm / 1000).round(4).tolist(),
        }
    return sidecar


def _write_tsv(file: Any, rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(file, delimiter="\t", lineterminator="\n")
    writer.writerows([MISSING if value is None else cell(value) for value in row] for row in rows)


def _write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
