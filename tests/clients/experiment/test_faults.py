"""What the equipment spoils is repeated, and nobody runs with another person's profile."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from cockpit_gaze.api import Status
from cockpit_gaze.clients import AsyncGazeClient, GazeClient, now_ns
from cockpit_gaze.clients.experiment.launch import run_experiment
from cockpit_gaze.clients.experiment.protocol import Block, ExperimentProtocol, plan
from cockpit_gaze.clients.experiment.storage import read_trials
from cockpit_gaze.clients.experiment.trial import Attempt, TrialFault
from cockpit_gaze.errors import GazeError
from cockpit_gaze.library.tracker import load_pipeline
from cockpit_gaze.recorder.replay import ReplayTracker
from cockpit_gaze.server import ProfileStore
from tests.pages import target_pages
from tests.service import blank, running, until

MS = 1_000_000
DWELL = {"task": "capture", "confirm": "dwell"}


@pytest.fixture
def lab(rig, stills, tmp_path):
    store, said = ProfileStore(partial(load_pipeline, rig), tmp_path / "people"), []
    seated = replace(stills[13], images={name: stills[13].images[name] for name in ("left", "centre")})
    empty_seat = replace(seated, images={name: 0 * image for name, image in seated.images.items()})

    async def run(blocks, participant, profile):
        async with AsyncGazeClient(server.address, reconnect_s=0) as client:
            await run_experiment(
                client, ExperimentProtocol(blocks=blocks), participant, tmp_path / "out", profile, said.append
            )

    def start(*blocks, participant="P01", profile=None):
        until(lambda: not server.status().activity)
        return pool.submit(asyncio.run, run(list(blocks), participant, profile))

    def film(done, frames=seated, late_ns=0):
        while not done():
            feed(replace(frames, time_ns=now_ns() - late_ns, late_ns=late_ns)) if frames else None
            time.sleep(0.01)

    with ThreadPoolExecutor(1) as pool, running(store.load(None), store=store) as (server, feed):
        url = server.open_console(0)
        yield SimpleNamespace(server=server, url=url, start=start, film=film, said=said, empty_seat=empty_seat)


def answering(pages, done, prompts_only=False):
    """A condition that presses space meanwhile."""

    def condition():
        if pages.scene and (not prompts_only or "Press space" in str(pages.scene)):
            pages.press()
        return done()

    return condition


@pytest.mark.parametrize(
    ("timeline", "fault"),
    [
        ([(Status.OK, 2000), (Status.EYES_CLOSED, 1000), (Status.HEAD_TURNED, 2000)], None),
        ([(Status.OK, 2000), (Status.NO_FACE, 400), (Status.OK, 2600)], None),
        ([(Status.OK, 1000), (Status.NO_FACE, 4000)], TrialFault.EMPTY_SEAT),
        ([(Status.NO_FRAMES, 4900), (Status.OK, 100)], TrialFault.NO_PICTURES),
        ([(Status.OK, 100), (None, 2000), (Status.OK, 2900)], TrialFault.STALLED),
        ([(Status.OK, 100)], TrialFault.STALLED),
    ],
)
def test_a_time_out_is_the_participants_only_if_the_tracker_watched(rig, timeline, fault):
    attempt = Attempt(plan(ExperimentProtocol(blocks=[Block(time_limit_s=5, **DWELL)]), "P01", rig)[0], shown_ns=0)
    for step, status in enumerate((status for status, ms in timeline for _ in range(ms // 20)), 1):
        if status:
            attempt.see(SimpleNamespace(time_ns=20 * step * MS, status=status, gaze=None))
    assert attempt.fault(finished=True) is fault


def test_a_dwell_block_pauses_for_an_empty_seat_an_outage_and_a_stall(lab, tmp_path):
    with target_pages(lab.url) as pages:
        run = lab.start(Block(trials=2, period_s=0, time_limit_s=1, **DWELL))
        for frames, words in ((lab.empty_seat, "Nobody was seen"), (blank(), "no picture"), (None, "stalled")):
            lab.film(lambda: "Press space" in str(pages.scene))
            lab.film(answering(pages, lambda words=words: words in str(pages.scene), prompts_only=True), frames)
            assert "Press space" not in str(pages.scene)
            assert not list(read_trials(tmp_path / "out"))
        lab.film(answering(pages, run.done, prompts_only=True))
        run.result()
        until(lambda: not lab.server.status().activity)
        assert "The experiment is over" in str(pages.scene)
    first, _ = read_trials(tmp_path / "out")
    assert first.repeats.keys() == {TrialFault.EMPTY_SEAT, TrialFault.NO_PICTURES, TrialFault.STALLED}


def test_a_target_that_timed_out_on_a_page_that_was_cut_off_comes_again(lab, tmp_path):
    with target_pages(lab.url) as pages:
        run = lab.start(Block(trials=1, time_limit_s=1, **DWELL))
        lab.film(answering(pages, lambda: pages.target, prompts_only=True))
        drawn, pages.hanging = pages.serial, True
        lab.film(lambda: pages.serial > drawn)
        pages.resize(2, cut_off=True)
        lab.film(lambda: run.done() or any("lost touch" in line for line in lab.said))
        assert not list(read_trials(tmp_path / "out"))
        pages.hanging = False
        pages.resize(2)
        lab.film(answering(pages, run.done, prompts_only=True))
        run.result()
    assert next(read_trials(tmp_path / "out")).repeats


def test_a_recording_that_plays_late_still_serves_for_a_rehearsal(lab, tmp_path):
    with target_pages(lab.url) as pages:
        run = lab.start(Block(trials=1, time_limit_s=2))
        lab.film(answering(pages, lambda: pages.target, prompts_only=True), late_ns=5000 * MS)
        start_s = time.monotonic()
        lab.film(lambda: time.monotonic() > start_s + 0.5, late_ns=5000 * MS)
        lab.film(answering(pages, run.done), late_ns=5000 * MS)
        run.result()
    (trial,) = read_trials(tmp_path / "out")
    assert trial.samples
    assert abs(trial.moment.time_ns - trial.ended_ns) <= 100 * MS


def test_targets_that_passed_without_any_key_come_again(lab, tmp_path):
    with target_pages(lab.url) as pages:
        run = lab.start(Block(trials=3, period_s=0, time_limit_s=1))
        lab.film(answering(pages, lambda: pages.target, prompts_only=True))
        lab.film(lambda: "No key came" in str(pages.scene) or ("Press space" in str(pages.scene) and pages.press()))
        assert not list(read_trials(tmp_path / "out"))
        lab.film(answering(pages, run.done))
        run.result()
    assert [(bool(each.moment), each.repeats[TrialFault.NO_KEY]) for each in read_trials(tmp_path / "out")] == [
        (True, 1)
    ] * 3
    assert "trial 0 is saved, 2 to go; no picture from camera right" in lab.said


def test_in_kiosk_mode_esc_pauses_and_so_does_a_keyboard_that_is_elsewhere(lab, browser, tmp_path):
    size = {"width": 640, "height": 360}
    with closing(browser.new_page(viewport=size, screen=size)) as page:
        page.goto(urljoin(lab.url, "screen?number=2"))
        run = lab.start(Block(trials=1, time_limit_s=60, screens=[2]))
        target, focus = (
            page.locator("circle").first,
            "(has) => { document.hasFocus = () => has; dispatchEvent(new Event('blur')); }",
        )
        lab.film(lambda: any("space key" in line for line in lab.said))
        page.keyboard.press("Space")
        for pause, words, resume in (
            (partial(page.keyboard.press, "Escape"), "paused", partial(page.keyboard.press, "Space")),
            (
                partial(page.evaluate, focus, False),
                "keyboard is on another window",
                partial(page.evaluate, focus, True),
            ),
        ):
            lab.film(target.is_visible)
            pause()
            expect(page.locator("#state")).to_contain_text(words, timeout=60_000)
            assert not target.is_visible()
            resume()
        lab.film(lambda: page.keyboard.press("Space") or run.done())
        run.result()
        expect(page.locator("#scene")).to_contain_text("The experiment is over", timeout=60_000)
    assert next(read_trials(tmp_path / "out")).moment


def test_a_new_participant_inherits_no_profile_and_a_refusal_claims_no_folder(lab, rig, profile, tmp_path):
    for name in ("P01", "p03"):
        profile.save(tmp_path / f"people/{name}.json")
    block = Block(trials=1, time_limit_s=60)
    with GazeClient(lab.server.address) as client, target_pages(lab.url) as pages:
        client.set_profile("P01")
        for blocks, given, cause in (
            (block, None, "the profile 'P01', which may be someone else's"),
            (block, "P0l", "there is no profile 'P0l'"),
            (Block(task="capture", radii_px=[200]), "", "the buttons at .* overlap"),
        ):
            with pytest.raises(GazeError, match=cause):
                lab.start(blocks, participant="P02", profile=given).result()
            assert not (tmp_path / "out").exists()
            assert client.status().profile == "P01"
        run = lab.start(block, participant="P03")
        lab.film(answering(pages, run.done))
        run.result()
    assert next(read_trials(tmp_path / "out")).profile == "p03"
    assert ReplayTracker(tmp_path / "out", partial(load_pipeline, rig)).in_use(0)[0].profile is not None
