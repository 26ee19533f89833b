"""A recording keeps the profiles that it was made with, and tracking it again uses them."""

import shutil
from contextlib import closing
from functools import partial

import pytest

from cockpit_gaze.api.stored_profiles import StoredProfiles, store_profile
from cockpit_gaze.cli.track import track
from cockpit_gaze.clients import GazeClient
from cockpit_gaze.errors import GazeError
from cockpit_gaze.library.tracker import load_pipeline
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.server import ProfileStore
from cockpit_gaze.sessions.log import RecordedLog
from cockpit_gaze.tracking import Profile
from tests.recordings import rows
from tests.service import blank, retimed, running, sample, serving

NAMES = ["anna", "anna", None, None, "anna", "anna"]  # of the profile in each frame


@pytest.fixture(scope="module")
def recording(rig, flight, profile, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    profile.save(folder / "people/anna.json")
    store, frame_sets = ProfileStore(partial(load_pipeline, rig), folder / "people"), retimed(flight[:6])
    with (
        closing(Recorder(folder, rig)) as recorder,
        running(store.load(None), store=store, recorder=recorder) as (server, feed),
        GazeClient(server.address) as client,
    ):
        assert client.start_recording(frames=True, participant=" P07 ").participant == "P07"
        for first in (0, 2, 4):
            client.set_profile(NAMES[first] or "")
            feed(*frame_sets[first : first + 2])
        shutil.rmtree(folder / "people")
        return folder / client.stop_recording().folder


def errors_px(recording, out, **options):
    """Of each frame that is tracked again, from the live gaze."""
    track([recording], out, **options)
    pairs = zip(rows(out), RecordedLog(recording).samples(), strict=True)
    return [
        abs(complex(float(row["x_px"]) - live.point.x_px, float(row["y_px"]) - live.point.y_px)) for row, live in pairs
    ]


def test_track_uses_each_frames_own_profile_unless_told_not_to(recording, tmp_path):
    assert len(list(recording.glob("profile-*.json"))) == 1
    assert RecordedLog(recording).metadata["participant"] == "P07"
    assert max(errors_px(recording, tmp_path / "gaze.csv")) < 20  # the stored pictures are compressed
    without = errors_px(recording, tmp_path / "gaze.csv", no_profile=True)
    assert [error_px > 20 for error_px in without] == [name is not None for name in NAMES]


def test_serve_plays_a_recording_with_its_profiles(recording, tmp_path):
    options = "--recording", recording, "--no-console", "--record", tmp_path, "--participant", "P08"
    with serving(*options) as (process, address), GazeClient(address) as client:
        assert (client.status().profile, client.status().playback) == ("anna", True)
        assert (len(list(client.gaze())), process.wait(30)) == (len(NAMES), 0)
    played = RecordedLog(tmp_path)
    assert [sample.profile or None for sample in played.samples()] == NAMES
    assert played.metadata["participant"] == "P08"


@pytest.mark.parametrize("frames", [False, True])
def test_a_profiles_pictures_are_stored_only_with_the_cameras(rig, profile, tmp_path, frames):
    recorder = Recorder(tmp_path, rig)
    recorder.start(frames=frames)
    recorder.add_sample(sample(0), blank(), profile)
    (path,) = (tmp_path / recorder.stop().folder).glob("profile-*.json")
    assert profile.snapshots
    assert Profile.load(path) == (profile if frames else profile.without_snapshots())


def test_a_profile_that_is_gone_is_an_error_with_a_way_out(recording, tmp_path):
    copy = shutil.copytree(recording, tmp_path / "copy", ignore=shutil.ignore_patterns("profile-*"))
    with pytest.raises(GazeError, match=r"profile-\w+\.json: cannot be read.*--no-profile"):
        track([copy], tmp_path / "gaze.csv")


def test_a_profile_that_was_replaced_under_its_name_is_stored_again(tmp_path):
    for frame, text in enumerate(("first", "first", "second")):
        store_profile(tmp_path, frame, "anna", text)
    uses = StoredProfiles.of(tmp_path).uses
    assert [(use.frame, (tmp_path / use.file).read_text()) for use in uses] == [(0, "first"), (2, "second")]
