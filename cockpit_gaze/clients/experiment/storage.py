"""An experiment's folder: a recording that grows by a trial at a time, and that a crash leaves fit to go on with.

A trial counts once its file in `trials` exists. Its pictures are written before that file, and its rows after it."""

import json
import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Literal

from cockpit_gaze.api.stored_profiles import store_profile
from cockpit_gaze.clients.experiment.protocol import ExperimentProtocol
from cockpit_gaze.clients.experiment.trial import ExperimentTrial
from cockpit_gaze.documents import Document, read_document
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import make_private_folder, naming_write_errors, replacing
from cockpit_gaze.rig import Rig
from cockpit_gaze.rig.saving import rig_toml
from cockpit_gaze.tables.reading import read_table
from cockpit_gaze.tables.recordings import (
    FRAMES,
    HEADERS,
    TARGETS,
    frame_line,
    read_exclusions,
    target_line,
    write_exclusions,
)

METADATA_FILE = "experiment.json"
TAKEN_OUT = f"taken out of {TARGETS}"
MAX_REASON = 200


class ExperimentMetadata(Document):
    version: Literal[1] = 1
    participant: str
    protocol: ExperimentProtocol


def read_metadata(folder: Path) -> ExperimentMetadata | None:
    """The participant and the protocol, or None for a recording that the runner did not make."""
    return (
        read_document(folder / METADATA_FILE, ExperimentMetadata, json.loads)
        if (folder / METADATA_FILE).exists()
        else None
    )


def read_trials(folder: Path) -> Iterator[ExperimentTrial]:
    """The stored trials, in order. A confirmed trial's frame has the trial's number, from 0."""
    last = max((path.name for path in folder.glob("trials/[0-9]*.json")), default="")
    for number in count():
        if _trial_file(folder, number).name > last:
            return
        yield _read_trial(folder, number)


def exclude(folder: Path, numbers: Collection[int], reason: str | None) -> dict[int, ExperimentTrial]:
    """Leaves the trials out of reports, calibration and training or, with no reason, takes them back in.

    It changes none of the runner's files, so the experiment may be running.
    """
    if read_metadata(folder) is None:
        raise GazeError(f"{folder}: has no {METADATA_FILE}; name a folder that `experiment run` made")
    if reason is not None and not (0 < len(reason := reason.strip()) <= MAX_REASON and reason.isprintable()):
        raise GazeError(f"the reason must be one line of 1 to {MAX_REASON} characters")
    reasons = read_exclusions(folder)
    for number in numbers:
        if not _trial_file(folder, number).exists():
            raise GazeError(f"{folder}: has no trial {number}; trials count from 0, as the runner prints them")
        if reason is not None:
            reasons[number] = reason
        elif reasons.pop(number, None) is None:
            raise GazeError(f"{folder}: trial {number} is not among those that were excluded")
    trials = {number: _read_trial(folder, number) for number in numbers}
    write_exclusions(folder, reasons)
    return trials


class TrialStore:
    """Writes an experiment's folder, from `begin` on. A folder belongs to a participant once it holds a trial."""

    def __init__(self, folder: Path, metadata: ExperimentMetadata, rig: Rig) -> None:
        self.folder, self._cameras = folder, [camera.name for camera in rig.cameras]
        self._metadata, self.rig = metadata, rig
        self.done, self._pictures = 0, Counter[str]()
        self.last: ExperimentTrial | None = None
        if folder.is_file():
            raise GazeError(f"{folder}: is a file; choose a new folder for --out")
        earlier = read_metadata(folder)
        if not earlier and any(not path.name.startswith((".", "partial-")) for path in folder.glob("*")):
            raise GazeError(f"{folder}: holds other files; choose a new folder for --out")
        self._rows = [self._counted(trial) for trial in read_trials(folder)]
        if earlier and self.done:
            self._check_same(earlier, metadata, rig)

    def begin(self) -> None:
        """Makes the folder, or mends what a crash left of it."""
        make_private_folder(self.folder, exist_ok=True)
        if not self.done:
            _write(self.folder / METADATA_FILE, self._metadata.model_dump_json(indent=1).encode())
        if not (self.done and (self.folder / "rig.toml").exists()):
            _write(self.folder / "rig.toml", rig_toml(self.rig).encode())
        for name in ("trials", *self._cameras):
            make_private_folder(self.folder / name, exist_ok=True)
        for name, header in HEADERS.items():
            self._complete(self.folder / name, header + "".join(each[name] for each in self._rows))

    def add(self, trial: ExperimentTrial, pictures: Mapping[str, bytes], profile_json: str | None = None) -> None:
        """Returns once it is on the disk."""
        if pictures:
            store_profile(self.folder, self.done, trial.profile, profile_json)
        for camera, png in pictures.items():
            _write(self.folder / camera / f"{self._pictures[camera]:07}.png", png)
        _write(_trial_file(self.folder, self.done), trial.model_dump_json().encode())
        for name, text in self._counted(trial).items():
            with naming_write_errors(path := self.folder / name), path.open("ab") as file:
                file.write(text.encode())

    def _counted(self, trial: ExperimentTrial) -> dict[str, str]:
        """Returns its rows, by file."""
        rows, frame = dict.fromkeys(HEADERS, ""), self.done
        self.done, self.last = self.done + 1, trial
        if trial.moment:
            for camera in self._cameras:
                index = self._pictures[camera] if camera in trial.pictures_ns else None
                rows[FRAMES] += frame_line(frame, camera, trial.pictures_ns.get(camera, trial.moment.time_ns), index)
            rows[TARGETS] = "" if trial.fault else target_line(frame, **vars(trial.target))
            self._pictures.update(trial.pictures_ns.keys())
        return rows

    def _check_same(self, earlier: ExperimentMetadata, metadata: ExperimentMetadata, rig: Rig) -> None:
        other = f"{self.folder}: holds an experiment"
        if earlier.participant != metadata.participant:
            raise GazeError(f"{other} with {earlier.participant!r}; choose another --out for {metadata.participant!r}")
        if (earlier.protocol.seed, earlier.protocol.blocks) != (metadata.protocol.seed, metadata.protocol.blocks):
            raise GazeError(f"{other} with another protocol or seed; give the same to resume it, or another --out")
        own = Rig.load(path) if (path := self.folder / "rig.toml").exists() else rig
        if (own.layout, own.lamps_mm) != (rig.layout, rig.lamps_mm):
            raise GazeError(f"{other} in a rig that has changed since; choose another --out")

    def _complete(self, path: Path, whole: str) -> None:
        present = path.read_bytes() if path.exists() else b""
        if not whole.encode().startswith(present.rstrip(b"\0")):  # a power cut can leave zeros
            if not (taken_out := path.name == TARGETS and _taken_out(path, whole)):
                raise GazeError(
                    f"{path}: has been edited; move it away to resume, and it will be written afresh."
                    " To leave a trial out, use `experiment exclude`"
                )
            write_exclusions(self.folder, dict.fromkeys(taken_out, TAKEN_OUT) | read_exclusions(self.folder))
        if present != whole.encode():
            _write(path, whole.encode())


def _taken_out(path: Path, whole: str) -> set[int]:
    """The trials whose rows someone has removed from the targets. It is empty if anything else was changed."""
    columns = "frame", "screen", "x_px", "y_px"
    written = {tuple(map(float, line.split(",")[: len(columns)])) for line in whole.splitlines()[1:]}
    kept = {tuple(map(row.number, columns)) for row in read_table(path, columns)}
    return {int(frame) for frame, *_ in written - kept} if kept <= written else set()


def _trial_file(folder: Path, number: int) -> Path:
    return folder / "trials" / f"{number:06}.json"


def _read_trial(folder: Path, number: int) -> ExperimentTrial:
    """Pydantic's own parser takes half the time of `json`'s on a trial's many samples."""
    return read_document(_trial_file(folder, number), ExperimentTrial, ExperimentTrial.model_validate_json)


def _write(path: Path, content: bytes) -> None:
    with replacing(path, private=True) as scratch, scratch.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if os.name == "posix":  # where a new name outlasts a power cut only once its folder is on the disk too
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
