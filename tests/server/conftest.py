import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import pytest

from cockpit_gaze.clients import GazeClient, now_ns
from cockpit_gaze.library.tracker import load_pipeline
from cockpit_gaze.server import ProfileStore
from cockpit_gaze.server.targets import procedures, sampling
from tests.pages import target_pages
from tests.service import PATIENCE_S, blank, running


@pytest.fixture
def lab(rig, stills, still_targets, tmp_path, monkeypatch):
    """A server with target pages. The demo's stills look at the nine-point grid."""
    for name in ("SETTLE_NS", "SETTLE_ON_NEW_SCREEN_NS", "GATHER_NS"):
        monkeypatch.setattr(sampling, name, 0)
    monkeypatch.setattr(sampling, "MIN_SAMPLES", 2)
    monkeypatch.setattr(sampling, "PATIENCE_S", PATIENCE_S)
    monkeypatch.setattr(procedures, "LONE_SCREEN", [(0.1, 0.5), (0.5, 0.1), (0.9, 0.9)])
    for name, shares in {"FEW_ON_EACH": [(0.9, 0.5)], "VALIDATION": [(0.9, 0.5)]}.items():
        monkeypatch.setattr(procedures, name, shares)
    looking_at = {target: stills[frame] for frame, target in still_targets.items()}
    store = ProfileStore(partial(load_pipeline, rig), tmp_path / "people")

    with running(store.load(None), store=store) as (server, feed), ThreadPoolExecutor(1) as pool:

        def sit(call, eyes=looking_at.get, late_ns=0):
            """Feeds the still that `eyes` gives for the target on show, until the call returns."""
            result = pool.submit(call)
            while not result.done():
                exposed_ns, target = now_ns(), pages.target
                feed(replace((target and eyes(target)) or blank(), time_ns=exposed_ns - late_ns, late_ns=late_ns))
                time.sleep(0.002)
            return result.result()

        with target_pages(url := server.open_console(0)) as pages, GazeClient(server.address) as client:
            pages.url, sit.feed, sit.pipeline = url, feed, server._services[0].pipeline
            yield client, sit, pages, looking_at
