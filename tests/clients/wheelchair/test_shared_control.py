import math
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cockpit_gaze.clients import Status
from cockpit_gaze.clients.wheelchair.chair import RELEASED, STILL, Chair, Joystick, Pose, Velocity, arcs
from cockpit_gaze.clients.wheelchair.control import ControlPipeline
from cockpit_gaze.clients.wheelchair.intention.steering import GazeSteering, Steering
from cockpit_gaze.clients.wheelchair.localisation import ScanLocaliser
from cockpit_gaze.clients.wheelchair.maps import OccupancyMap
from cockpit_gaze.clients.wheelchair.planning import Planner
from cockpit_gaze.clients.wheelchair.safety.obstacles import ObstacleMap, updated_obstacles
from cockpit_gaze.clients.wheelchair.shared_control import Policy, SharedController
from cockpit_gaze.clients.wheelchair.simulation.world import BEARINGS_RAD, World, ray_cast
from cockpit_gaze.clients.wheelchair.state import MAX_RANGE_M, EyeHeadSample
from cockpit_gaze.errors import GazeError
from cockpit_gaze.rig import Angles
from tests.clients.wheelchair.scripted import shown_line
from tests.recordings import EXAMPLES

CHAIR, FOLDER, GOAL_M = Chair(), EXAMPLES / "wheelchair", 3.5 + 3j
FLOOR = OccupancyMap.load(FOLDER / "corridor.yaml")
NOTHING = np.empty(0, complex)


@pytest.fixture(scope="module")
def planner():
    return Planner(CHAIR, FLOOR, GOAL_M)


@pytest.fixture
def changed(tmp_path):
    def change(old="", new=""):
        shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
        (path := tmp_path / "corridor.yaml").write_text(path.read_text().replace(old, new))
        return path

    return change


def test_a_chair_file_is_read_as_people_type_it(tmp_path):
    (path := tmp_path / "chair.toml").write_text("Max_Speed_m_s = 0.3")
    assert Chair.load(path).max_speed_m_s == 0.3
    for text, cause in (("max_speed_m_s = 0,3", "line 1 seems to have a decimal comma"), ("", "is empty")):
        path.write_text(text)
        with pytest.raises(GazeError, match=cause):
            Chair.load(path)


def test_the_example_chair_has_the_defaults():
    assert Chair.load(FOLDER / "chair.toml").model_dump() == CHAIR.model_dump()


@given(st.floats(-1, 1), st.floats(-1, 1))
def test_wheels_roll_along_the_arc_of_their_mean_and_difference(left_m, right_m):
    pose = Pose()
    for _ in range(200):
        pose = pose.integrated(left_m / 200, right_m / 200, 0.5)
    assert pose.heading_rad == pytest.approx((right_m - left_m) / 0.5, abs=1e-9)
    assert pose.position_m == pytest.approx(arcs((left_m + right_m) / 2, pose.heading_rad), abs=1e-4)


@given(st.floats(-1, 4), st.floats(-0.55, 0.55), st.floats(-7, 7))
def test_a_ray_ends_at_the_first_wall(x_m, y_m, heading_rad):
    pose, bearings_rad = Pose(complex(x_m, y_m), heading_rad), np.linspace(-2.09, 2.09, 31)
    ends_m = ray_cast(FLOOR.walls_m, pose, bearings_rad) * np.exp(1j * bearings_rad)
    distances_m = FLOOR.wall_distances_m(pose.placed(np.linspace(0, ends_m, 40)))
    assert distances_m.min() > -0.013
    assert np.abs(distances_m[-1]).max() < 0.013


def test_a_scan_misses_no_wall_in_range_as_the_chair_moves():
    free = np.random.default_rng(0).random((200, 200)) > 0.003
    floor = OccupancyMap(free, 0.1, Pose())
    world = World(CHAIR, floor, Pose(2 + 2j, 0.7), np.random.default_rng(0))
    for _ in range(40):
        world.advance(Velocity(0.5, 0), 0.9)
        true_m = ray_cast(floor.walls_m, world.pose.shifted(CHAIR.laser_m), BEARINGS_RAD)
        scan = world.scan(0)
        assert np.array_equal(scan.no_echo, true_m > MAX_RANGE_M)
        assert np.nanmax(np.abs(scan.ranges_m - true_m)) < 0.15


def test_a_map_is_placed_by_its_origin_in_any_picture_format(changed):
    assert FLOOR.wall_distances_m(np.array([0, 1 + 0.7j, 3.7 + 2j])) == pytest.approx([0.6, -0.1, 0.4], abs=0.02)
    path = changed("corridor.png", "a b.pgm\nsaved_by: another")
    Image.open(FOLDER / "corridor.png").point(lambda level: 254 if level else 205).save(path.with_name("a b.pgm"))
    path.write_text(path.read_text().replace("0.196", "0.25"))
    assert OccupancyMap.load(path).fingerprint == FLOOR.fingerprint
    turned = OccupancyMap.load(changed("[-1.7, -1.1, 0.0]", f"[1.1, -1.7, {math.pi / 2}]"))
    assert turned.wall_distances_m(np.array([1j * (3.7 + 2j)])) == pytest.approx([0.4], abs=0.02)
    path = Planner(CHAIR, turned, 1j * GOAL_M).cost_to_go.path_m(Pose(0, math.pi / 2))
    assert np.abs(np.diff(path)).sum() == pytest.approx(6, abs=0.3)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (", 0.0]", ", -nan]"),
        (", 0.0]", ", nan]"),
        ("0.025", "25e-3"),
        ("negate: 0", "negate: false\nmode: Trinary"),
        ("corridor.png", "/home/robot/maps/corridor.png"),
        ("corridor.png", "maps/corridor.png"),
        ("corridor.png", r"C:\maps\corridor.png"),
        ("# A corridor", "%YAML:1.0\n---\n# A corridor"),
    ],
)
def test_a_map_is_read_as_its_savers_spell_it(changed, old, new):
    path = changed(old, new)
    assert new in path.read_text()
    assert OccupancyMap.load(path).fingerprint == FLOOR.fingerprint


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("corridor.png", "none.png", "none.png: the map's image cannot be read: No such file"),
        ("corridor.png", "chair.toml", "chair.toml: the map's image cannot be read"),
        ("-1.7", "-nan", "origin #1: .*finite number"),
        ("0.025", "25", "resolution: .*less than or equal to 0.2"),
        ((FOLDER / "corridor.yaml").read_text(), "", "image is missing"),
        ("negate: 0", "", "negate is missing"),
        ("negate: 0", "negate: [", "cannot be parsed"),
        ("0.196", "0.001", "has no free space"),
    ],
)
def test_a_broken_map_names_its_fault(changed, old, new, cause):
    with pytest.raises(GazeError, match=cause):
        OccupancyMap.load(changed(old, new))


def test_the_cost_to_go_is_the_way_round_the_corner_and_minds_heading_and_walls(planner):
    poses = [(0, 0), (1, 0), (1 + 0.25j, 0), (1, math.pi), (3.5 + 2j, math.pi / 2)]
    start, on, grazing, reversed_, near = planner.cost_to_go.at(*map(np.array, zip(*poses, strict=True)))
    assert (start - on, near) == pytest.approx((1, 1), abs=0.2)
    assert min(grazing, reversed_) > on + 0.5
    assert planner.cost_to_go.planned_heading_rad(3.5 + 1.5j) == pytest.approx(math.pi / 2)


def test_a_goal_in_a_wall_or_behind_too_narrow_a_turn_is_refused():
    with pytest.raises(GazeError, match=r"does not fit at the goal \(1, 2\)"):
        Planner(CHAIR, FLOOR, 1 + 2j)
    with pytest.raises(GazeError, match="no route from the start to the goal"):
        Planner(Chair(width_m=1.1, front_m=1.1, rear_m=0.9), FLOOR, GOAL_M).cost_to_go.path_m(Pose())


def test_the_planner_slows_for_what_is_not_on_the_map(planner):
    box_m = planner.unmapped_m(Pose(), np.append(1.15 + 1j * np.linspace(-0.3, 0.3, 20), 0.5 + 0.6j))
    assert np.abs(box_m.real - 1.15).max() < 0.01
    speeds_m_s = [planner.command(Pose(), each, Velocity(0.4, 0), 0.45).speed_m_s for each in (NOTHING, box_m)]
    assert speeds_m_s[0] == 0.45
    assert speeds_m_s[1] < 0.3


def test_the_laser_corrects_a_wrong_start_and_odometry_and_tells_when_it_is_lost():
    world = World(CHAIR, FLOOR, Pose(0.1 - 0.1j, 0.08), np.random.default_rng(0))
    found, lost = ScanLocaliser(FLOOR, Pose()), ScanLocaliser(FLOOR, Pose(1 + 2j, 1))
    for step in range(40):
        world.advance(Velocity(0.5, 0), 0.1)
        odometry = Pose(1.05 * world.wheels(0, RELEASED).odometry.position_m, 0.004 * step)
        obstacles = updated_obstacles(CHAIR, world.scan(0), odometry, None)
        pose = found.locate(odometry, obstacles, 0)
    assert abs(pose.position_m - world.pose.position_m) < 0.02
    assert abs(pose.heading_rad - world.pose.heading_rad) < 0.01
    assert lost.locate(odometry, obstacles, 0) is None


def test_where_no_wall_is_in_range_the_odometry_carries_the_pose():
    localiser, empty = ScanLocaliser(FLOOR, Pose(1)), ObstacleMap(0, NOTHING, NOTHING, frozenset())
    assert [localiser.locate(Pose(rolled_m), empty, 0) for rolled_m in (0, 0.5)] == [Pose(1), Pose(1.5)]


def test_sarsa_is_equation_6_for_every_action_and_the_choice_equation_7():
    policy, here, there = Policy((9, 9), ""), (4, 4, 0), (7, 4, 0)
    policy.steps[:] = 100  # so that the rate is the paper's
    policy.values[there] = [[0, 0, 1, 0, 9], [2, 0, 0, 0, 9]]
    rewards = np.array([[0, 0.5, 0, 0, 0], [0, 0, 0, 0.25, 0]])
    policy.learn(here, np.array([1, 3]), rewards, (there, np.array([2, 0])))
    expected = 0.05 * (rewards + 0.8 * np.array([[1], [2]]))
    assert policy.values[here] == pytest.approx(expected)
    assert policy.values[5, 4, 0] == pytest.approx(math.exp(-0.5) * expected)
    odds, rng = np.exp(expected / 0.015), np.random.default_rng(0)
    shares = np.mean([np.eye(5)[policy.choose(here, rng)] for _ in range(6000)], axis=0)
    assert shares == pytest.approx(odds / odds.sum(axis=1, keepdims=True), abs=0.02)
    policy.values[here] += 1e6
    assert np.isfinite(policy.probabilities(here)).all()


def test_learning_ends_after_three_settled_trials_in_a_row_or_fifteen():
    def trials(script):
        policy = Policy((9, 9), "")
        for best, succeeded in script:
            policy.learn((4, 4, 0), np.array([0, 0]), np.eye(5)[[best, best]] * 9**policy.trials, None)
            policy.end_trial([(4, 4, 0)], succeeded)
        return policy.trials, policy.converged

    assert trials([(4, True)] * 20) == (4, True)
    assert trials([(4, True), (4, True), (4, False)] + [(4, True)] * 20) == (6, True)
    assert trials([(0, True), (4, True)] * 10) == (15, False)


def test_a_policy_is_one_riders_on_one_route_and_kind_of_chair(planner, tmp_path):
    policy, path = Policy.new(planner, "Zoë", simulated=True), tmp_path / "zoë"
    policy.values[3, 3, 0, 1, 2], policy.trials = 0.5, 2
    policy.save(path)
    (again := Policy.new(planner, "Zoë", simulated=True)).resume(path)
    assert (again.values.sum(), again.trials) == (0.5, 2)
    for rider, simulated in (("Ann", True), ("Zoë", False)):
        with pytest.raises(GazeError, match='was learned for "Zoë" on a simulated chair'):
            Policy.new(planner, rider, simulated).resume(path)
    path.write_bytes(path.read_bytes()[:99])
    with pytest.raises(GazeError, match="is not a policy, or is damaged"):
        again.resume(path)


def test_a_policy_with_any_damaged_byte_is_refused_or_read_as_it_was(tmp_path):
    policy, path, refused = Policy((2, 2), "route"), tmp_path / "policy", 0
    policy.values += np.random.default_rng(0).integers(0, 3, policy.values.shape)
    policy.save(path)
    whole = path.read_bytes()
    for at in range(0, len(whole), 7):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            (again := Policy((2, 2), "route")).resume(path)
        except GazeError:
            refused += 1
        else:
            assert np.array_equal(again.values, policy.values)
    assert refused


@pytest.mark.parametrize("weight", [0.0, 0.5, 1.0])
@pytest.mark.parametrize(("stick", "pitch_deg"), [(RELEASED, None), (Joystick(-1, 0.5), None), (RELEASED, -25)])
def test_the_riders_stop_beats_any_weight(planner, weight, stick, pitch_deg):
    rng, time_s, sent = np.random.default_rng(0), 0, []
    world, steering = World(CHAIR, FLOOR, Pose(0, 0.1), rng), GazeSteering(CHAIR) if pitch_deg else Steering()
    controller = SharedController(planner, (weight, weight), Pose(), rng)
    pipeline = ControlPipeline(CHAIR, steering, lambda: time_s, controller, shown_line())
    for held, looked_deg in [(Joystick(1, 0), 0)] * 15 + [(stick, pitch_deg or 0)]:
        pipeline.on_gaze(EyeHeadSample(time_s := time_s + 0.1, Status.OK, Angles(0, looked_deg), Angles(0, 0)))
        pipeline.on_wheels(world.wheels(time_s, held))
        pipeline.on_scan(world.scan(time_s))
        pipeline.arm()
        pipeline.plan()
        sent.append(pipeline.command().velocity)
        world.advance(sent[-1], 0.1)
    assert sent[-2].speed_m_s > 0
    assert sent[-1] == STILL
