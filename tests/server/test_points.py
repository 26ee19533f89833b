"""Live calibration on named points, in a rig without screens. They are where the demo's stills look."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import pytest

from cockpit_gaze.clients import GazeClient, ServiceError, now_ns
from cockpit_gaze.library.tracker import load_pipeline
from cockpit_gaze.rig import Rig
from cockpit_gaze.server import ProfileStore
from cockpit_gaze.server.targets import sampling
from tests.service import PATIENCE_S, running, until

FRAMES = 0, 5, 9, 13, 16, 21, 26


@pytest.fixture
def cockpit(rig, stills, still_targets, tmp_path, monkeypatch):
    for name, value in {"SETTLE_NS": 0, "GATHER_NS": 0, "MIN_SAMPLES": 1, "PATIENCE_S": PATIENCE_S}.items():
        monkeypatch.setattr(sampling, name, value)
    points = [{"name": f"Switch {each}", "position_mm": rig.target_mm(still_targets[each]).tolist()} for each in FRAMES]
    store = ProfileStore(
        partial(load_pipeline, Rig(cameras=rig.cameras, lamps_mm=rig.lamps_mm, points=points)), tmp_path
    )

    with (
        running(store.load(None), store=store) as (server, feed),
        GazeClient(server.address) as client,
        ThreadPoolExecutor(1) as pool,
    ):

        def obey(call, confirm=client.confirm_target):
            """Gives the call's result, and the orders that the person followed."""
            result, orders = pool.submit(call), []
            while not result.done():
                if order := re.search(r'look at "Switch (\d+)"(.*); (\w+)', client.status().activity or ""):
                    if order[3] == "waiting":
                        orders.append((int(order[1]), bool(order[2])))
                        confirm()
                        until(lambda: "waiting" not in (client.status().activity or ""))
                    feed(replace(stills[int(order[1])], time_ns=now_ns()))
                time.sleep(0.02)
            return result.result(), orders

        obey.console_url = server.open_console(0)
        yield client, obey


def test_a_person_is_calibrated_and_validated_on_named_points(cockpit):
    client, obey = cockpit
    result, orders = obey(client.calibrate)
    assert (result.targets, [turning for _, turning in orders]) == (5, [False] * 5 + [True] + [False] * 2)
    assert sorted(frame for frame, turning in orders if not turning) == list(FRAMES)
    assert {(each.point, each.target) for each in result.validation.targets} == {
        ("Switch 13", None),
        ("Switch 16", None),
    }
    assert result.validation.quality.accuracy_deg < 0.8
    client.accept(result, "ann")
    validation, orders = obey(partial(client.validate, points=["switch 9"]))
    assert (validation.grade, orders) == ("good", [(9, False)])
    assert obey(client.check_drift)[0].passed


def test_the_console_names_the_point_and_its_button_confirms_it(cockpit, browser):
    client, obey = cockpit
    with browser.new_page() as page:
        page.set_default_timeout(1000 * PATIENCE_S)
        page.goto(obey.console_url)
        page.click("#check_drift")
        page.wait_for_selector('#activity:has-text("Switch 13")')
        _, orders = obey(partial(until, lambda: client.status().activity is None), partial(page.click, "#begin"))
        page.wait_for_selector('#verdict:has-text("Drift check at Switch 13")')
    assert orders == [(13, False)]


def test_wrong_points_and_a_confirmation_out_of_turn_are_refused(cockpit):
    client, _ = cockpit
    for call, cause in [
        (partial(client.calibrate, points=["lever"]), "the rig has no point 'lever'"),
        (partial(client.calibrate, points=["Switch 0", "switch 0"]), "needs 5 named points, but has 1"),
        (partial(client.validate, [2]), "the rig has no screen 2"),
        (client.confirm_target, "nothing waits"),
    ]:
        with pytest.raises(ServiceError, match=cause):
            call()
