"""The MCAP file, whole, cut short and damaged."""

import os
import shutil
from contextlib import closing

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader

from cockpit_gaze.errors import GazeError
from cockpit_gaze.recorder import log
from cockpit_gaze.recorder.log import FILE_NAME, LogWriter
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.sessions.log import RecordedLog
from tests.service import blank, sample

SAMPLES = [sample(number) for number in range(30)]


@pytest.fixture(scope="module")
def commits(tmp_path_factory):
    """The file as it stands after each of three commits, and when finished."""
    folder, states = tmp_path_factory.mktemp("log"), []
    with closing(LogWriter(folder, {})) as writer:
        for start in (0, 10, 20):
            writer.commit(SAMPLES[start : start + 10])
            states.append((folder / FILE_NAME).read_bytes())
        writer.finish()
    return [*states, (folder / FILE_NAME).read_bytes()]


def test_the_librarys_own_reader_opens_it_after_every_commit(commits, tmp_path):
    for content, count in zip(commits, (10, 20, 30, 30), strict=True):
        (tmp_path / FILE_NAME).write_bytes(content)
        with (tmp_path / FILE_NAME).open("rb") as file:
            found = list(make_reader(file, validate_crcs=True).iter_messages())
        assert [message.data for _, _, message in found] == [each.SerializeToString() for each in SAMPLES[:count]]
    schema = found[0][0]
    assert (schema.name, schema.encoding) == ("cockpit_gaze.v1.Sample", "protobuf")
    assert FileDescriptorSet.FromString(schema.data).file[0].package == "cockpit_gaze.v1"


@given(st.data())
def test_a_file_cut_anywhere_gives_every_whole_commit(commits, tmp_path_factory, data):
    folder, size = tmp_path_factory.mktemp("cut"), data.draw(st.integers(len(commits[0]), len(commits[-1])))
    (folder / FILE_NAME).write_bytes(commits[-1][:size])
    read = list(RecordedLog(folder).samples())
    assert read == SAMPLES[: len(read)]
    assert len(read) >= 10 * sum(len(state) <= size for state in commits[:3])


@given(st.data())
def test_damage_never_gives_a_wrong_sample_or_a_traceback(commits, tmp_path_factory, data):
    folder, content = tmp_path_factory.mktemp("damaged"), bytearray(commits[-1])
    content[data.draw(st.integers(0, len(commits[2]) - 1))] ^= data.draw(st.integers(1, 255))
    (folder / FILE_NAME).write_bytes(content)
    try:
        read = list(RecordedLog(folder).samples())
    except GazeError:
        return
    assert all(each in SAMPLES for each in read)


def test_what_precedes_damage_is_read_and_the_damage_is_named(commits, tmp_path):
    """A power cut can leave zeros in place of the last write."""
    (tmp_path / FILE_NAME).write_bytes(commits[2][: len(commits[1]) + 40].ljust(len(commits[2]), b"\0"))
    recorded = RecordedLog(tmp_path)
    assert (list(recorded.samples()), recorded.markers()) == (SAMPLES[:20], [])
    assert "is damaged near byte" in recorded.damage


def test_a_later_format_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "FORMAT_VERSION", "2")
    LogWriter(tmp_path, {}).close()
    with pytest.raises(GazeError, match="format version 2"):
        RecordedLog(tmp_path)


def record(folder, rig, frames=False):
    recorder = Recorder(folder, rig)
    recorder.start(frames=bool(frames))
    recorder.add_sample(sample(0), frames or blank())
    return folder / recorder.stop().folder


def test_each_recording_gets_a_new_folder_and_a_choice_is_never_guessed(rig, tmp_path):
    first = record(tmp_path, rig)
    before = (first / FILE_NAME).read_bytes()
    assert RecordedLog(tmp_path).folder == first
    assert sorted(path.name for path in first.iterdir()) == ["profiles.json", "rig.toml", FILE_NAME]
    second = record(tmp_path, rig)
    assert (first.name[:5], second.name[:5], (first / FILE_NAME).read_bytes()) == ("0001_", "0002_", before)
    with pytest.raises(GazeError, match="holds 2 recordings; name one"):
        RecordedLog(tmp_path)
    with pytest.raises(GazeError, match="is itself a recording"):
        Recorder(first, rig)
    shutil.rmtree(first)
    assert record(tmp_path, rig).name.startswith("0003_")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_recording_is_private(rig, flight, tmp_path):
    record(tmp_path / "out", rig, frames=flight[0])
    made = list(tmp_path.rglob("*"))
    assert len(made) == 12
    assert not any(path.stat().st_mode & 0o077 for path in made)
