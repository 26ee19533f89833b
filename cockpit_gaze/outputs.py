"""The one rule by which a command may replace a file, and the kinds of file that the rule tells apart.

1. An output never replaces an input, another output of the same run, or a file of another kind.
2. It replaces an empty file, and a file of its own kind that a command can make again.
3. It replaces anything else only with `--overwrite`.

An output is also refused if its name promises another format, as `gaze.xlsx` does for CSV text.
"""

import filecmp
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from functools import partial
from pathlib import Path

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import check_is_file, is_among, replacing

OPENING_BYTES = 65_536
OVERLAY_TAG, REPLAY_TAG = "cockpit-gaze overlay", "cockpit-gaze replay"
# Formats that no command writes. Suffixes such as .txt and .dat promise nothing, and are allowed.
FOREIGN_SUFFIXES = (
    ".xlsx .xlsm .xlsb .xls .ods .numbers .docx .doc .odt .sav .dta .rds .rdata .mat .h5 .hdf5 .npy .pkl .pt .pth"
    " .feather .arrow .sqlite .db .mcap .edf .yaml .yml .zip .bz2 .xz .zst .svg .jpg .jpeg .avi .mkv .mov"
)


def markers_beside(table: Path) -> Path:
    return _beside(table, "markers")


def variables_beside(table: Path) -> Path:
    return _beside(table, "variables")


def _beside(table: Path, kind: str) -> Path:
    """With its ending also in capitals, which open on Windows and would otherwise be passed over elsewhere."""
    words, suffixes = (kind, kind.title(), kind.upper()), (table.suffix, table.suffix.lower(), table.suffix.upper())
    paths = [table.with_name(f"{table.stem}.{word}{suffix}") for word in words for suffix in suffixes]
    return next(filter(Path.exists, paths), paths[0])


@dataclass(frozen=True, eq=False)
class _Traits:
    title: str
    suffixes: str  # those that suit it, by which a file whose content is not recognised counts as this kind
    opening: bytes | None = None  # a regular expression for the start of the file
    remakeable: bool = False
    placed: Callable[[Path], bool] = lambda _: True  # for kinds that their content alone does not tell apart


def _table(first_columns: bytes) -> bytes:
    """A header as the product writes it. One to which a user has added a column does not match."""
    return first_columns + rb'.*,"?format_version"?\r?\n'


def _json(key: bytes) -> bytes:
    return rb'(?s)\{\s*"version":.*"' + key + rb'":'


def _has_tag(tag: str, video: Path) -> bool:
    """An MP4 file's tags are at its end."""
    with video.open("rb") as file:
        file.seek(max(video.stat().st_size - OPENING_BYTES, 0))
        return tag.encode() in file.read()


_SAMPLES = rb"frame,time_s,status,"
_GAZE, _RIDE = "a table of gaze samples", "a ride"


class Kind(_Traits, Enum):
    """A file is of the first kind that matches it. Kinds with one title differ only in whether they can be remade."""

    EXPORT = _GAZE, ".csv", _SAMPLES + rb".*,participant\b"
    MARKED_GAZE = _GAZE, ".csv", _SAMPLES, False, lambda path: markers_beside(path).exists()  # as 0.1.0 exported
    GAZE = _GAZE, ".csv", _table(_SAMPLES), True
    MARKERS = "a table of markers", ".csv", rb'"text","time_s",'
    VARIABLES = "a table of a simulator's variables", ".csv", rb"time_s,gap,"
    EVENTS = "a table of eye events", ".csv", _table(rb"movement,start_s,"), True
    RECORDED_TABLE = "part of a recording", ".csv", rb"frame,(camera,time_ns|screen,x_px),"
    DRIVE_GAZE = "a drive's recorded gaze", ".csv", _table(rb"time_s,gaze_yaw_deg,(.*,)?areas")
    DRIVE_VEHICLE = (
        "a drive's recorded signals",
        ".csv",
        rb"time_s,",
        False,
        lambda path: path.name == "vehicle.csv" and path.with_name("drive.toml").exists(),
    )
    SIGNALS = "a table of vehicle signals", ".csv", _table(rb"time_s,steering_deg,speed_m_s"), True
    FEATURES = "a table of features", ".csv", _table(rb"time_s,cognition,"), True
    READINGS = "a table of load readings", ".csv", _table(rb"time_s,load,reason,"), True
    SIMULATED_RIDE = _RIDE, ".csv", _table(rb"time_s,.*,joystick_front,") + rb".*,simulated,\d+\r?\n", True
    RIDE = _RIDE, ".csv", rb"time_s,.*,joystick_front,"
    FIGURES = "a table of an experiment's figures", ".csv", _table(rb'"participant","measure",'), True
    TRIALS = "a table of an experiment's trials", ".csv", _table(rb'"participant","trial",'), True
    ANALYSIS = "a table of an analysis", ".csv", _table(rb"(session|recording|participant|condition),"), True
    REPORT = "a report", ".html .htm", rb"(?s)<!doctype html>.{,400}default-src 'none'; img-src data:", True
    PROFILE = "a profile", ".json", _json(rb"network")
    BASELINE = "a driver's baseline", ".json", _json(rb"road_yaw_deg")
    LOAD_MODEL = "a load model", ".json", _json(rb"learner")
    BOARD = "a calibration board", ".pdf", rb"(?s)%PDF.*" + "cockpit-gaze board".encode("utf-16-be"), True
    PATTERN = "a calibration pattern", ".png", rb"(?s)\x89PNG.{8}IHDR.{8}\x08\x00", True
    RIG = "a rig", ".toml", rb"(?ims).*^\s*\[\[cameras\]\]"
    PROTOCOL = "a FlightGear protocol", ".xml", rb"(?s).{,80}Written by cockpit-gaze flightgear", True
    POLICY = "a rider's policy", ".npz", rb"(?s)PK.{28}version\.npy.*route\.npy"
    PARQUET = "a Parquet table", ".parquet", rb"PAR1"
    OVERLAY = "an overlay", ".mp4", rb"(?s).{4}ftyp", True, partial(_has_tag, OVERLAY_TAG)
    REPLAY = "a video of a recording", ".mp4", rb"(?s).{4}ftyp", True, partial(_has_tag, REPLAY_TAG)
    NETWORK = "a trained network", ".onnx"
    BIDS = "part of a BIDS run", ".gz .tsv .json"


def check_outputs(
    outputs: Iterable[tuple[Path | None, Kind]], inputs: Iterable[Path | None] = (), overwrite: bool = False
) -> None:
    """Call it before the work starts, with all that a run writes and reads. None is an option that was not given.

    An input that is a folder stands for every name directly in it, since a new file there would be read next time.
    """
    inputs, earlier = list(inputs), list[Path]()
    for path, kind in outputs:
        if path is None:
            continue
        if is_among(path, inputs):
            raise GazeError(f"{path}: is one of the inputs, or would be taken for one; choose another file to write")
        if is_among(path, earlier):
            raise GazeError(f"{path}: is named for two outputs; give each a file of its own")
        check_is_file(path)
        if _has_content(path):
            _check_replaceable(path, kind, overwrite)
        _check_suffix(path, kind)
        earlier.append(path)


@contextmanager
def reproducing(path: Path, kind: Kind, inputs: Iterable[Path | None], overwrite: bool) -> Iterator[Path]:
    """A private scratch file for a fitted result, in place of `check_outputs`.

    Only the result shows whether the file at `path` can be made again: it may stay if it is the same, byte for byte.
    """
    check_outputs([(path, kind)], inputs, overwrite or (_has_content(path) and kind_of(path) is kind))
    with replacing(path, private=True) as scratch:
        yield scratch
        if _has_content(path) and not filecmp.cmp(path, scratch, shallow=False):
            _check_replaceable(path, kind, overwrite)


def _check_suffix(path: Path, kind: Kind) -> None:
    own, known = kind.suffixes.split(), " ".join([FOREIGN_SUFFIXES, *(each.suffixes for each in Kind)]).split()
    if (suffix := path.suffix.lower()) in known and suffix not in own:
        raise GazeError(f"{path}: {kind.title} is not written as {suffix}; end its name in {own[0]}")


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def kind_of(path: Path) -> Kind | None:
    with path.open("rb") as file:
        opening = file.read(OPENING_BYTES)
    return next((kind for kind in Kind if kind.opening and re.match(kind.opening, opening) and kind.placed(path)), None)


def _check_replaceable(path: Path, kind: Kind, overwrite: bool) -> None:
    found = kind_of(path)
    if found.title != kind.title if found else path.suffix.lower() not in kind.suffixes.split():
        what = found.title if found else "another kind of file"
        raise GazeError(f"{path}: is {what}, which {kind.title} never replaces; choose another file to write")
    if not overwrite and not (found is kind and kind.remakeable):
        raise GazeError(f"{path}: exists already, and would be lost; choose another file to write, or pass --overwrite")
