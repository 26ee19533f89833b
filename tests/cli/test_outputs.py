"""Every command keeps the one rule for replacing files. A new command must be entered here."""

import shlex
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import get_type_hints
from unittest.mock import Mock

import pytest
from typer.testing import CliRunner

from cockpit_gaze.cli import app
from cockpit_gaze.clients.driver_load.demo import SimulatedDriver
from cockpit_gaze.clients.driver_load.writing import DriveRecorder
from cockpit_gaze.errors import GazeError
from cockpit_gaze.tracking import TrackingPipeline
from tests.service import running

RELEASED = Path(__file__).parents[1] / "released/session"
PORTS = "--chair-port no-chair --laser-port no-laser"

# Parameters that only ever name something to read.
INPUTS = {
    *("recording", "folder", "people", "rig", "intrinsics", "profile", "model", "credentials", "gaze_credentials"),
    *("protocol", "gaze", "gaze_map", "can", "dbc", "csv", "tasks", "baseline", "drive", "drives", "replay"),
    *("chair_file", "map_file", "rides", "test", "study", "inputs", "sources"),
}
# What is added to or resumed, and never replaced. The tests of each command hold that.
KEPT = {
    ("replay", "out"),
    ("serve", "record"),
    ("serve", "profiles"),
    ("wheelchair drive", "policy_file"),
    ("wheelchair simulate", "policy_file"),
}
# By command and parameter: its arguments, and a file that it writes. The command runs in a copy of `lab`.
FILES = {
    ("track", "out"): ("recording --out new.csv", "new.csv"),
    ("track", "overlay"): ("recording --out new.csv --overlay new.mp4", "new.mp4"),
    ("events", "out"): ("session.csv --out new.csv", "new.csv"),
    ("export", "out"): ("recording --out new.csv", "new.markers.csv"),
    ("analyse", "out"): ("recording --out new", "new/areas.csv"),
    ("replay", "video"): ("recording --video new.mp4", "new.mp4"),
    ("train", "out"): ("recording --out new.onnx", "new.onnx"),
    ("flightgear", "out"): ("--out new.xml", "new.xml"),
    ("calibrate board", "out"): ("--out new.pdf", "new.pdf"),
    ("calibrate patterns", "out"): ("--rig rig.toml --out new", "new/screen-3.png"),
    ("calibrate person", "out"): ("--recording recording --out new.json", "new.json"),
    ("experiment report", "out"): ("recording --out new.html", "new_trials.csv"),
    ("load signals", "out"): ("--csv drive/vehicle.csv --out new.csv", "new.csv"),
    ("load features", "out"): ("drive --out new.csv", "new.csv"),
    ("load baseline", "out"): ("drive --out new.json", "new.json"),
    ("load train", "out"): ("drive --label entropy --out new.json", "new.json"),
    ("load report", "out"): ("drive --out new.html", "new.html"),
    ("load report", "readings"): ("drive --out new.html --readings new.csv", "new.csv"),
    ("wheelchair simulate", "report"): ("--report new.html", "new.html"),
    ("wheelchair rides", "out"): ("--riders 1 --out new", "new/simulated-0.csv"),
    ("wheelchair train", "out"): ("rides --out new.onnx", "new.onnx"),
    ("wheelchair collect", "out"): (f"{PORTS} --rider ann --out new.csv", "new.csv"),
}
# These fill a new folder, so they have no --overwrite.
FOLDERS = {
    ("credentials", "out"): ("--out new", "new/token"),
    ("simulate", "out"): ("rig.toml --out new", "new/rig.toml"),
    ("experiment run", "out"): ("--participant P01 --address {address} --out new", "new/targets.csv"),
    ("demo-study", "out"): ("--no-browser --out new", "new/study.toml"),
    ("load demo", "out"): ("--no-browser --out new", "new/model.json"),
    ("load monitor", "record"): ("--replay drive --port 0 --record new", "new/gaze.csv"),
}
RIG_INIT = "rig init --layout laptop --width 300 --distance 550 --out"
PRECIOUS = "a day's work\n"


def commands(group=app, words=()):
    for command in group.registered_commands:
        yield " ".join([*words, command.name or command.callback.__name__.replace("_", "-")]), command.callback
    for inner in group.registered_groups:
        yield from commands(inner.typer_instance, (*words, inner.name))


def run(*line):
    result = CliRunner().invoke(app, shlex.split(" ".join(line)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def lab_files(tmp_path_factory):
    folder = shutil.copytree(RELEASED, tmp_path_factory.mktemp("lab") / "files")
    with DriveRecorder(folder / "drive", driver="ann", simulated=True) as recorder:
        recorder.write(SimulatedDriver(1).drive(70, eventful=False))
    shutil.copy(RELEASED.with_name("profile.json"), folder / "ann.json")
    return folder


@pytest.fixture(autouse=True)
def lab(lab_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(lab_files, tmp_path / "lab"))


def test_every_path_of_every_command_is_known_as_an_input_or_tested_as_an_output():
    paths = {
        (command, name)
        for command, function in commands()
        for name, hint in get_type_hints(function).items()
        if name == "out" or ("Path" in str(hint) and name not in INPUTS)
    }
    assert paths == {*KEPT, *FILES, *FOLDERS, ("rig init", "out")}


@pytest.mark.parametrize("output", [*FILES, *FOLDERS], ids=" ".join)
def test_a_file_of_the_users_own_is_not_replaced(output, rig):
    arguments, name = (FILES | FOLDERS)[output]
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(PRECIOUS)
    before, message = contents(), f"{Path(name).name}: exists already.*--overwrite" if output in FILES else "^new: "
    with ExitStack() as stack:
        if "{address}" in arguments:
            arguments = arguments.format(address=stack.enter_context(running(TrackingPipeline(rig)))[0].address)
        with pytest.raises(GazeError, match=message):
            run(output[0], arguments)
    assert contents() == before


@pytest.mark.parametrize("output", FILES, ids=" ".join)
def test_a_file_of_another_kind_is_not_replaced_even_with_overwrite(output):
    arguments, name = FILES[output]
    Path(name).parent.mkdir(exist_ok=True)
    shutil.copy("drive/gaze.csv", name)
    with pytest.raises(GazeError, match=r"is a drive's recorded gaze, which .* never replaces"):
        run(output[0], arguments, "--overwrite")
    assert Path(name).read_bytes() == Path("drive/gaze.csv").read_bytes()


SLOW_OR_KEPT = (
    "export",
    "train",
    "calibrate person",
    "load train",
    "wheelchair simulate",
    "wheelchair train",
    "wheelchair collect",
)
# A rerun has passed the rule before it comes to these.
SLOW_WORK = {
    "experiment report": "cockpit_gaze.library.experiments.write_report",
    "wheelchair rides": "cockpit_gaze.clients.wheelchair.simulation.scenario.simulated_ride",
}


@pytest.mark.parametrize(
    "output", [each for each in FILES if each[0] not in SLOW_OR_KEPT and each != ("load report", "out")], ids=" ".join
)
def test_overwrite_replaces_a_users_file_and_a_rerun_needs_none(output, monkeypatch):
    arguments, name = FILES[output]
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(PRECIOUS)
    run(output[0], arguments, "--overwrite")
    assert Path(name).read_bytes() != PRECIOUS.encode()
    if output[0] in SLOW_WORK:
        monkeypatch.setattr(SLOW_WORK[output[0]], Mock())
    run(output[0], arguments)


def test_another_fitted_result_needs_overwrite():
    run("load baseline drive --out baseline.json")
    before, other = contents(), "load baseline drive --out baseline.json --resolution 5"
    with pytest.raises(GazeError, match="pass --overwrite"):
        run(other)
    assert contents() == before
    run(other, "--overwrite")
    assert contents() != before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("track recording --out session.markers.csv", "is a table of markers"),
        ("track recording --out ann.json", "is a profile"),
        ("track recording --out recording/samples.mcap", "is another kind of file"),
        ("track recording --out recording/profiles.json", "is one of the inputs"),
        ("track recording --profile ann.json --out ann.json", "is one of the inputs"),
        ("events session.csv --out recording/frames.csv", "is part of a recording"),
        ("load signals --csv drive/vehicle.csv --out drive/gaze.csv", "is a drive's recorded gaze"),
        ("load features drive --out drive/vehicle.csv", "is one of the inputs"),
        ("load baseline drive --out ann.json", "is a profile"),
        ("load report drive --out new.html --readings new.html", "is named for two outputs"),
        ("wheelchair simulate --policy rider.npz --report rider.npz", "is one of the inputs"),
        ("track recording --out new.XLSX", r"is not written as \.xlsx; end its name in \.csv"),
        ("export recording --out new.parquet", r"is not written as \.parquet"),
        ("export recording --format parquet --out new.csv", r"end its name in \.parquet"),
        ("load report drive --out new.pdf", r"end its name in \.html"),
    ],
)
def test_overwrite_spares_inputs_and_other_kinds(line, cause):
    before = contents()
    with pytest.raises(GazeError, match=cause):
        run(line, "--overwrite")
    assert contents() == before


def test_an_empty_file_is_replaced_and_an_edited_table_is_not():
    Path("new.csv").touch()
    run("track recording --out new.csv")
    Path("new.csv").write_text(Path("new.csv").read_text().replace("\n", ",my notes\n"))
    with pytest.raises(GazeError, match="pass --overwrite"):
        run("track recording --out new.csv")


def test_rig_init_keeps_an_earlier_rig_and_spares_other_kinds():
    before = Path("rig.toml").read_bytes()
    run(RIG_INIT, "rig.toml")
    assert Path("rig.old1.toml").read_bytes() == before
    with pytest.raises(GazeError, match="is a profile"):
        run(RIG_INIT, "ann.json")


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on a file's size")
@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("track recording --out new.csv", "new.csv"),
        ("export recording --out session.csv --overwrite", "session.csv"),
        ("export recording --format parquet --out new.parquet", "new.parquet"),
        ("export recording --format bids --out new", "new/sub-01/"),
        ("calibrate board --out new.pdf", "new.pdf"),
        ("load signals --csv drive/vehicle.csv --out new.csv", "new.csv"),
        ("credentials --out new", "new"),
        (f"{RIG_INIT} rig.toml", "rig.toml"),
    ],
)
def test_a_full_disk_names_the_file_changes_none_and_blocks_no_retry(line, name, monkeypatch):
    import resource

    monkeypatch.setattr("sys.dont_write_bytecode", True)  # Python would cache a module cut short
    before, limits = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        with pytest.raises(GazeError, match=f"^{name}.*: cannot be written: File too large"):
            run(line)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents() == before
    if line.startswith(("credentials", "export recording --format bids")):  # these make folders
        run(line)
