"""A recording's place in a BIDS data set. One person's run never takes the place or the label of another's."""

import json
import re
import unicodedata
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from pydantic import ConfigDict, Field

from cockpit_gaze.documents import Document, read_document
from cockpit_gaze.errors import GazeError

LABEL = re.compile(r"[A-Za-z0-9]{1,64}")
SIDECAR = "recording-eye1_physio.json"
FIRST_SUBJECT = "01"


class Origin(Document):
    """The part of a run's sidecar that says whose it is. Runs of version 0.1.0 and of other programs say nothing."""

    model_config = ConfigDict(extra="ignore", populate_by_name=True)

    recording: str | None = Field(default=None, alias="CockpitGazeRecording")
    recording_name: str | None = Field(default=None, alias="CockpitGazeRecordingName")
    recording_id: str | None = Field(default=None, alias="CockpitGazeRecordingID")
    participant: str | None = Field(default=None, alias="CockpitGazeParticipant")


@dataclass(frozen=True)
class Run:
    """Without a subject, the participant's name gives it."""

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
