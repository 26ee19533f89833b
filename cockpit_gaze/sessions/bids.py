"""A recording as one run of a BIDS 1.11 data set: gaze as an eye-tracking physio file, and markers as events."""

import csv
import gzip
import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import ConfigDict, Field

from cockpit_gaze.api.sample import FORMAT_VERSION
from cockpit_gaze.documents import Document, read_document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import make_private_folder, write_whole
from cockpit_gaze.outputs import Kind
from cockpit_gaze.rig import Rig, Screen
from cockpit_gaze.sessions.export import SOURCES, Identity, as_seconds, writing
from cockpit_gaze.sessions.log import RecordedLog
from cockpit_gaze.sessions.reading import BATCH_SAMPLES, sample_batches
from cockpit_gaze.sessions.variables import RecordedVariables
from cockpit_gaze.tables.cells import as_text, seconds

LABEL = re.compile(r"[A-Za-z0-9]{1,64}")
SIDECAR = "recording-eye1_physio.json"
FIRST_SUBJECT = "01"
BIDS_VERSION = "1.11.0"
MISSING = "n/a"
MEASURES = ("x_coordinate", "y_coordinate", "pupil_size")
GZIP_LEVEL = 6  # that of the gzip command; Python's own default takes several times as long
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
    screen = _screen(recorded.rig(), run.screen)
    samples = _samples(recorded, screen)
    if len(samples) < 2 or samples["time_ns"][-1] <= samples["time_ns"][0]:
        raise GazeError(f"{recorded.folder}: has under two samples, and BIDS needs their rate")
    start_ns, frames = samples["time_ns"][0], samples["frame"]
    rate_hz = 1e9 * (frames[-1] - frames[0]) / (samples["time_ns"][-1] - start_ns)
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
        with physio.open("wb") as raw, gzip.GzipFile("", "wb", GZIP_LEVEL, raw, mtime=0) as file:
            for batch in _with_dropped_frames(samples).iter_slices(BATCH_SAMPLES):
                times_s, cells = as_seconds(pl.col("time_ns") - start_ns), variables.cells_at(batch["time_ns"])
                rows = batch.select(times_s, *MEASURES, *cells)
                text = rows.write_csv(include_header=False, separator="\t", float_precision=3, null_value=MISSING)
                file.write(text.encode())
        with events.open("w", newline="", encoding="utf-8") as table:
            marks = [(seconds(each.time_ns - start_ns), 0, as_text(each.text)) for each in recorded.markers()]
            csv.writer(table, delimiter="\t", lineterminator="\n").writerows([("onset", "duration", "marker"), *marks])
        sidecar = _physio_sidecar(run, rate_hz, screen, recorded.metadata["software_version"], variables.names)
        sidecar |= origin.model_dump(by_alias=True) | {"CockpitGazeProfiles": _profiles(samples)}
        physio_json.write_bytes(_json(sidecar))
        events_json.write_bytes(_json(_events_sidecar(run, screen)))
    if not (description := root / "dataset_description.json").exists():
        write_whole(
            description, _json({"Name": root.resolve().name, "BIDSVersion": BIDS_VERSION, "DatasetType": "raw"})
        )
    return paths


def _screen(rig: Rig, number: int | None) -> Screen | None:
    """BIDS describes one screen, so a rig with several gets directions unless one is chosen."""
    if number is None:
        return rig.screens[0] if len(rig.screens) == 1 else None
    if (screen := rig.screen(number)) is None:
        raise GazeError(f"--screen is {number}, but the rig has {', '.join(str(each.number) for each in rig.screens)}")
    return screen


def _samples(recorded: RecordedLog, screen: Screen | None) -> pl.DataFrame:
    """`frame`, `time_ns`, `profile` and the `MEASURES`."""
    x, y = ("x_px", "y_px") if screen else ("gaze_yaw_deg", "gaze_pitch_deg")
    sources = {name: SOURCES[name] for name in ("frame", "time_s", "profile", "screen", x, y, "pupil_diameter_mm")}
    samples = pl.concat(sample_batches(recorded.serialised_samples(), sources))
    if screen:
        samples = samples.with_columns(pl.when(screen=screen.number).then(pl.col(x, y)))
    return samples.select("frame", "time_ns", "profile", x_coordinate=x, y_coordinate=y, pupil_size="pupil_diameter_mm")


def _profiles(samples: pl.DataFrame) -> list[dict[str, Any]]:
    """Each profile's name, with the onset of its use."""
    runs = samples.filter(pl.col("profile").rle_id().is_first_distinct()).select("time_ns", "profile").rows()
    return [{"Onset": (time_ns - runs[0][0]) / 1e9, "Name": name or None} for time_ns, name in runs]


def _with_dropped_frames(samples: pl.DataFrame) -> pl.DataFrame:
    """Readers count rows to tell the time, so a dropped frame set needs one too."""
    to_next = {name: pl.col(name).diff().shift(-1) for name in ("frame", "time_ns")}
    rows = samples.with_columns(steps=to_next["frame"].fill_null(1).clip(1), gap_ns=to_next["time_ns"].fill_null(0))
    rows = rows.with_columns(step=pl.int_ranges("steps")).explode("step")
    time_ns = pl.col("time_ns") + pl.col("gap_ns") * pl.col("step") // pl.col("steps")
    return rows.select(time_ns, pl.when(step=0).then(pl.col(MEASURES)))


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


def _json(content: dict[str, Any]) -> bytes:
    return (json.dumps(content, indent=2) + "\n").encode()
