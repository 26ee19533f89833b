"""All of the plug-in that needs no PsychoPy. examples/psychopy_experiment.py runs the rest."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml

from cockpit_gaze.api.sample import Event, Movement
from cockpit_gaze.clients import GazeClient, Sample, Status, iohub, now_ns
from cockpit_gaze.clients.iohub.events import BINOCULAR, GAZEPOINT, MONOCULAR, EventConverter, WindowMapping
from cockpit_gaze.clients.iohub.link import ServiceLink, sample_name
from cockpit_gaze.errors import GazeError
from cockpit_gaze.recorder.recorder import Recorder
from cockpit_gaze.rig import Angles, ScreenPoint
from cockpit_gaze.sessions.log import RecordedLog
from cockpit_gaze.tracking import TrackingPipeline
from tests.service import blank, running, until

(DEFAULTS,) = yaml.safe_load(Path(iohub.__file__).with_name("default_eyetracker.yaml").read_text()).values()
PIXELS, MS = (-960, 540, 960, -540), 1_000_000


def looking(rig, ms, x_px=None, y_px=None, screen=2, **more):
    """At a pixel, which may be beyond the screen's edges. This machine's clock is a second ahead."""
    sample = Sample(frame=0, time_ns=ms * MS, local_time_ns=(ms + 1000) * MS, status=Status.EYES_CLOSED)
    if x_px is not None:
        gaze = Angles.of_direction(rig.screen(screen).point_mm(x_px, y_px))
        point = ScreenPoint(screen, x_px, y_px) if 0 <= x_px <= 1920 and 0 <= y_px <= 1080 else None
        sample = replace(sample, status=Status.OK, gaze=gaze, point=point, eye_position_mm=(0, 0, 0))
    return replace(sample, **more)


def converter(rig, bounds=PIXELS, name=MONOCULAR):
    return EventConverter(WindowMapping(rig.screen(2), bounds), name, filtered=False)


@pytest.mark.parametrize(
    ("bounds", "pixel", "position"),
    [
        (PIXELS, (480, 270), (-480, 270)),
        ((-1, 1, 1, -1), (1920, 810), (1, -0.5)),
        ((-8 / 9, 0.5, 8 / 9, -0.5), (1500, 0), (0.5, 0.5)),
        (PIXELS, (960, -100), (0, 640)),
    ],
)
def test_positions_are_from_the_centre_with_y_up_also_beyond_the_edges(rig, bounds, pixel, position):
    (event,) = converter(rig, bounds).convert(looking(rig, 5, *pixel, pupil_diameter_mm=4.0))
    assert (event.fields["gaze_x"], event.fields["gaze_y"]) == pytest.approx(position, abs=1e-6)
    assert (event.fields["status"], event.fields["pupil_measure1"]) == (0, 4.0)
    assert (event.device_time_ns, event.local_time_ns) == (5 * MS, 1005 * MS)


def test_a_gaze_on_another_screen_is_outside_the_window_and_a_hidden_one_is_none(rig):
    assert converter(rig).position(looking(rig, 0, 960, 540, screen=3))[0] > 960
    assert converter(rig).position(looking(rig, 0, 960, 540, point=None)) is None  # a panel is in the way


@pytest.mark.parametrize(("name", "status"), [(MONOCULAR, 2), (BINOCULAR, 22)])
def test_a_sample_without_gaze_has_no_position_and_says_so(rig, name, status):
    own = converter(rig, name=name)
    (seen,), (lost,) = own.convert(looking(rig, 0, 1060, 540)), own.convert(looking(rig, 30))
    assert [value for key, value in seen.fields.items() if "gaze_x" in key] == [100] * (1 + (name == BINOCULAR))
    assert (lost.name, lost.fields["status"], lost.fields.keys() - {"eye"}) == (name, status, {"status"})


def test_events_have_a_start_and_an_end_with_the_gaze_at_each(rig):
    own, first, second = converter(rig), looking(rig, 0, 960, 540), looking(rig, 0, 1260, 240)
    for ms, pixel in ((0, (950, 540)), (100, (960, 540)), (200, (970, 540)), (230, (1100, 400)), (260, (1260, 240))):
        own.convert(looking(rig, ms, *pixel))
    events = (
        Event(Movement.FIXATION, 0, 210 * MS, first.gaze),
        Event(Movement.SACCADE, 210 * MS, 250 * MS, second.gaze, amplitude_deg=10, peak_speed_deg_s=400),
        Event(Movement.BLINK, 300 * MS, 450 * MS),
    )
    found = {each.name.removesuffix("Event"): each for each in own.convert(looking(rig, 500, events=events))[1:]}
    assert [(name, each.local_time_ns // MS - 1000) for name, each in found.items()] == [
        *[("FixationStart", 0), ("FixationEnd", 210), ("SaccadeStart", 210), ("SaccadeEnd", 250)],
        *[("BlinkStart", 300), ("BlinkEnd", 450)],
    ]
    fixation, saccade = found["FixationEnd"].fields, found["SaccadeEnd"].fields
    assert [fixation[f"{part}_gaze_x"] for part in ("start", "average", "end")] == pytest.approx([-10, 0, 10], abs=1e-6)
    assert [saccade[name] for name in ("start_gaze_x", "end_gaze_x", "end_gaze_y")] == pytest.approx([10, 300, 300])
    assert (saccade["amplitude_x"], saccade["amplitude_y"]) == pytest.approx((7, 7.1), abs=0.2)
    assert (saccade["angle"], saccade["peak_velocity_xy"]) == pytest.approx((45.5, 400), abs=1.5)
    assert found["BlinkEnd"].fields["duration"] == pytest.approx(0.15)


@pytest.mark.parametrize(
    ("config", "name"),
    [
        ({}, MONOCULAR),
        ({"runtime_settings": {"track_eyes": "RIGHT_EYE", "sampling_rate": 1000}}, MONOCULAR),
        ({"runtime_settings": {"track_eyes": ["BINOCULAR"]}}, BINOCULAR),
        ({"monitor_event_types": [BINOCULAR]}, BINOCULAR),
        ({"monitor_event_types": [GAZEPOINT, "FixationEndEvent"]}, GAZEPOINT),
    ],
)
def test_another_trackers_settings_choose_the_kind_of_sample(config, name):
    assert sample_name(DEFAULTS | config) == name


def linked(server, warnings=None, display_px=(1280, 720), **service):
    config = DEFAULTS | {"service": {"address": server.address, "screen": "", **service}}
    return closing(ServiceLink(config, display_px, PIXELS, [].append if warnings is None else warnings.append))


def polled(link, count):
    events = []
    until(lambda: events.extend(link.poll()) or len(events) >= count)
    return events


def test_it_gives_what_was_exposed_while_it_records_and_never_an_old_position(rig, stills, still_targets):
    still, target = stills[9], still_targets[9]
    with running(TrackingPipeline(rig)) as (server, feed), linked(server, max_age_s=60) as link:
        until(lambda: server.status().clients)
        early_ns = now_ns() - 200 * MS
        link.set_recording(True)
        feed(replace(still, time_ns=early_ns), replace(still, time_ns=(exposed_ns := now_ns() + 50 * MS)))
        (event,) = polled(link, 1)
        assert (event.device_time_ns, link.connected) == (exposed_ns, True)
        assert event.local_time_ns == pytest.approx(exposed_ns, abs=50 * MS)
        assert link.position == pytest.approx((target.x_px - 960, 540 - target.y_px), abs=200)  # uncalibrated
        assert np.isfinite(event.fields["pupil_measure1"])

        until(lambda: now_ns() > exposed_ns + 50 * MS)  # a fast machine tracks the picture before its time stamp
        link.settings = link.settings.model_copy(update={"max_age_s": 1e-6})
        assert link.position is None
        link.settings = link.settings.model_copy(update={"max_age_s": 60})
        feed(blank())
        assert (polled(link, 1)[0].fields["status"], link.position) == (2, None)


def test_messages_reach_the_services_recording_at_their_own_times(rig, tmp_path):
    with running(TrackingPipeline(rig), recorder=Recorder(tmp_path, rig)) as (server, feed):
        with linked(server, warnings := [], record=True, participant="P01") as link:
            feed(blank())
            link.send_message("trial\n1", 0)
            link.send_message("flip", 0.5)
            link.send_message("", 0)
        with GazeClient(server.address) as client:
            status = client.status().recording
    first, second = sorted(RecordedLog(tmp_path).markers(), key=lambda marker: marker.time_ns)
    assert (status.active, status.participant, first.text, second.text) == (False, "P01", "flip", "trial 1")
    assert second.time_ns - first.time_ns == pytest.approx(500 * MS, abs=200 * MS)
    assert len(warnings) == 1
    assert "did not get the message '': " in warnings[0]


def test_wrong_settings_are_refused_with_the_cause(rig):
    with running(TrackingPipeline(rig)) as (server, _):
        for settings, cause in (
            ({"screen": 7}, "no screen 7; it has 1, 2, 3"),
            ({"display_px": (1280, 1024)}, "1280×1024, which is not the shape of the rig's screen 2"),
            ({"adress": "here"}, "service settings: .*adress"),
            ({"record": True}, "does not record"),
        ):
            with pytest.raises(GazeError, match=cause):
                linked(server, **settings)
