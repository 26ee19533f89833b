"""Panels measured by looking: from exact lines of sight with noise, and from a rendered pilot."""

import shutil
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

import cockpit_gaze
from cockpit_gaze.calibration.panels import CORNERS, areas_with, fit_panel
from cockpit_gaze.calibration.person import calibrate_person
from cockpit_gaze.capture import FrameSet, Recording
from cockpit_gaze.cli.calibrate import guide, measuring
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Angles, Panel, Rig
from cockpit_gaze.rig.geometry import unit
from cockpit_gaze.rig.saving import rig_toml
from cockpit_gaze.tracking import TrackingPipeline
from tests.recordings import write_image

SIZE_MM, TURN = (300, 160), Angles(25, -20, 4).rotation()
TRUE_MM = 650 * Angles(20, -15).direction() + np.array(list(CORNERS.values())) * SIZE_MM @ TURN.T[:2]
WIDE_MM = (-120, 40, 0), (120, 40, 0), (-120, -40, 0), (120, -40, 0)


def looked(positions_mm, rng, error_deg=0.2, corners_mm=TRUE_MM):
    """Five samples for each corner and position share an error, and one of them is somewhere else."""
    results = []
    for position_mm, (corner, corner_mm) in product(positions_mm, zip(CORNERS, corners_mm, strict=True)):
        bias = np.radians(rng.normal(0, error_deg / 1.51, 3))
        for stray in 0.3, 0, 0, 0, 0:
            eye_mm = rng.normal(position_mm, 3)
            gaze = SimpleNamespace(direction=unit(unit(corner_mm - eye_mm) + bias + stray), uncertainty_deg=0.2)
            results.append(
                (corner, SimpleNamespace(warnings=(), head=SimpleNamespace(eye_position_mm=eye_mm), gaze=gaze))
            )
    return results


def worst_mm(found):
    return np.linalg.norm(found.panel.corners_mm - TRUE_MM[[0, 1, 3]], axis=1).max()


def test_exact_lines_of_sight_from_two_positions_give_the_panel():
    assert worst_mm(fit_panel("pedestal", looked(WIDE_MM[:2], np.random.default_rng(0), 0))) < 0.2


@pytest.mark.parametrize("size_mm", [None, SIZE_MM])
def test_with_the_glint_methods_error_it_is_within_15_mm_and_the_stated_error_holds(size_mm):
    found = [fit_panel("pedestal", looked(WIDE_MM, np.random.default_rng(seed)), size_mm, 99) for seed in range(15)]
    errors_mm, stated_mm = np.array([(worst_mm(each), each.error_mm) for each in found]).T
    assert errors_mm.max() < 15
    assert (errors_mm <= stated_mm).mean() >= 0.85
    assert stated_mm.mean() < min(3 * errors_mm.mean(), 15)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"positions_mm": [(0, 0, 0)]}, "head positions are too alike"),
        ({"positions_mm": [(-25, 0, 0), (25, 0, 0)]}, "head positions are too alike"),
        ({"positions_mm": [(0, 0, 0), 0.2 * TRUE_MM[0]]}, "too alike: the lines of sight to the top left corner"),
        ({"corners_mm": TRUE_MM[[1, 0, 3, 2]]}, "mirrored order"),
        ({"corners_mm": TRUE_MM[[0, 1, 3, 2]]}, "from the corners of the best rectangle"),
        ({"error_deg": 2}, "from the corners of the best rectangle"),
    ],
)
def test_lines_of_sight_that_give_no_panel_are_refused(change, cause):
    with pytest.raises(GazeError, match=cause):
        fit_panel("pedestal", looked(**{"positions_mm": WIDE_MM, "rng": np.random.default_rng(0)} | change))


def test_a_missing_corner_a_wrong_size_a_bad_name_and_too_large_an_error_are_refused():
    results = looked(WIDE_MM, np.random.default_rng(0))
    for arguments, cause in [
        (("a", [each for each in results if each[0] != "bottom left"]), "no gaze at the bottom left corner"),
        (("a", results, (30, 16)), "check the size"),
        (("a", results, (0, 16)), "must be a width and a height"),
        (("a|b", results), "cannot be added"),
        (("a", results, None, 2), "the limit is 2 mm"),
    ]:
        with pytest.raises(GazeError, match=cause):
            fit_panel(*arguments)


def test_a_panel_that_is_measured_again_keeps_its_name_and_groups(rig):
    new = fit_panel("MCP", looked(WIDE_MM, np.random.default_rng(0))).panel
    old = Panel(**dict(new) | {"name": "mcp", "groups": ["inside"], "top_left_mm": tuple(new.corners_mm[0] + 2)})
    (merged,) = areas_with(rig.model_copy(update={"areas": [old]}), new)
    assert (merged.name, merged.groups, merged.top_left_mm) == ("mcp", ("inside",), new.top_left_mm)


@pytest.fixture(scope="module")
def cockpit(rig, heads, opengl, tmp_path_factory):
    """A pilot before a collimated display, calibrated on it, who looks at a panel from two head positions."""
    from cockpit_gaze.simulator import scripts
    from cockpit_gaze.simulator.posing import PilotPose
    from cockpit_gaze.simulator.sensor import Sensor
    from cockpit_gaze.simulator.studio import Studio

    display = rig.screens[1].model_copy(update={"collimated": True})
    rig = rig.model_copy(update={"screens": [display], "areas": [], "cameras": rig.cameras[1:]})
    folder, rng = tmp_path_factory.mktemp("cockpit"), np.random.default_rng(5)
    studio, tracker = Studio(rig, heads, rng, True, Sensor()), TrackingPipeline(rig, every_view=True)
    targets, poses = zip(*(scripts.look(display, np.array(each), rng) for each in scripts.GRID[::2]), strict=True)
    results = [tracker.track(FrameSet(n, None, studio.film(each, rng)[1], still=True)) for n, each in enumerate(poses)]
    calibrate_person(rig, results, dict(enumerate(targets)), tracker.gazenet.fingerprint).profile.save(
        folder / "p.json"
    )

    true_mm = np.array([[-100.0, 0, -600], [200, 0, -600], [200, -120, -600], [-100, -120, -600]])
    (folder / "rig.toml").write_text(rig_toml(rig))
    for number, (x_mm, corner_mm) in enumerate(product((-90, 90), true_mm)):
        for name, image in studio.film(PilotPose(np.array([x_mm, 0.0, 0]), Angles(10, -5), corner_mm), rng)[1].items():
            (folder / name).mkdir(exist_ok=True)
            write_image(folder / name / f"{number}.png", image)
    spelt = "Top left", "top-right", "BOTTOM_RIGHT", "bottom  left"
    (folder / "targets.csv").write_text("Frame;Point\n" + "".join(f"{n};{spelt[n % 4]}\n" for n in range(8)))
    return folder, true_mm[[0, 1, 3]]


@pytest.mark.parametrize("live", [False, True])
def test_the_command_adds_a_panel_before_a_collimated_display(cockpit, in_process, tmp_path, monkeypatch, live):
    folder, true_mm = cockpit
    (rig := tmp_path / "rig.toml").write_text("# ours\n" + (folder / "rig.toml").read_text())
    frame_sets = list(Recording(folder).frame_sets())
    monkeypatch.setattr(guide, "live_frame_sets", lambda _: (each for each in [frame_sets[0], *frame_sets]))
    monkeypatch.setattr(measuring, "CORNER_S", guide.PERIOD_S)  # one frame set for each corner
    source = ["--positions", 2] if live else ["--recording", folder]
    source += ["--max-error-mm", 25]  # two positions and five calibration targets are few
    said = in_process(
        "calibrate", "panel", "MCP", "--rig", rig, "--profile", folder / "p.json", "--size", "30x12 cm", *source
    )
    assert '"MCP" is 300 × 120 mm. Its corners are probably within about' in said
    assert np.linalg.norm(Rig.load(rig).areas[0].corners_mm - true_mm, axis=1).max() < 15
    assert rig.read_text().startswith("# ours")


def test_the_library_needs_a_profile_and_corners(cockpit, tmp_path):
    folder, _ = cockpit
    with pytest.raises(GazeError, match="only with a profile"):
        cockpit_gaze.measure_panel(str(folder), "MCP", None)
    (copy := shutil.copytree(folder, tmp_path / "copy") / "targets.csv").write_text("frame,point\n0,middle\n")
    with pytest.raises(GazeError, match="line 2: point is 'middle', but must be one of top left"):
        cockpit_gaze.measure_panel(copy.parent, "MCP", folder / "p.json")
