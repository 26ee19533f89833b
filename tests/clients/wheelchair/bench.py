"""The real-time pipeline between a scripted gaze service and the emulators, and the faults that can be put into it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import numpy as np

from cockpit_gaze.clients import GazeClient
from cockpit_gaze.clients.wheelchair.chair import Chair, Pose
from cockpit_gaze.clients.wheelchair.control import ControlPipeline
from cockpit_gaze.clients.wheelchair.devices.hokuyo import open_hokuyo
from cockpit_gaze.clients.wheelchair.devices.whill import open_whill
from cockpit_gaze.clients.wheelchair.driving import drive
from cockpit_gaze.clients.wheelchair.intention.steering import GazeSteering
from cockpit_gaze.clients.wheelchair.maps import OccupancyMap
from cockpit_gaze.clients.wheelchair.simulation.world import BEARINGS_RAD, ray_cast
from cockpit_gaze.clients.wheelchair.state import StopReason, now_s
from tests.clients.wheelchair import emulators
from tests.clients.wheelchair.scripted import Gaze, shown_line
from tests.service import until

ROOM = OccupancyMap(np.ones((300, 100), bool), 0.05, Pose(-2 - 2.5j))


def room_mm(whill, floor=ROOM):
    """What the laser sees from where the emulated chair is."""
    laser = Pose(Pose(whill.position_m, whill.heading_rad).placed(0.7), whill.heading_rad)
    return np.minimum(1000 * ray_cast(floor.walls_m, laser, BEARINGS_RAD), 5600).astype(int).tolist()


class Bench:
    def __init__(self, gaze, whill, hokuyo):
        self.gaze, self.whill, self.hokuyo, self.quit = gaze, whill, hokuyo, threading.Event()
        self.pipeline = ControlPipeline(Chair(), GazeSteering(Chair()), now_s, stop_line=shown_line())
        hokuyo.values = lambda: room_mm(whill)
        self.driving = None

    def get_moving(self):
        """A busy machine may stop and disarm the chair, so it is armed for as long as it takes."""
        until(lambda: self.driving.done() or (self.pipeline.arm() is None and self.whill.stick[0] > 0))
        assert not self.driving.done(), self.driving.result()

    def stopped_s(self, after_s):
        return until(
            lambda: next((each[0] for each in self.whill.sticks if each[0] > after_s and each[1:] == (0, 0)), 0)
        )


@contextmanager
def driven(bench, address):
    with ExitStack() as stack:
        client = stack.enter_context(GazeClient(address, reconnect_s=0))
        laser = stack.enter_context(open_hokuyo(bench.hokuyo.path))

        def run():
            with open_whill(bench.whill.path, Chair(braking_m_s2=2)) as whill:
                drive(bench.pipeline, whill, laser, client, bench.quit.is_set)

        bench.driving = stack.enter_context(ThreadPoolExecutor(1)).submit(run)
        stack.callback(bench.quit.set)
        yield bench


@contextmanager
def moving():
    with Gaze() as gaze, emulators.Whill() as whill, emulators.Hokuyo() as hokuyo:  # noqa: SIM117
        with driven(Bench(gaze, whill, hokuyo), gaze.address) as bench:
            bench.get_moving()
            yield bench


# Each fault starts at once, and gives a function for its deadline, to be asked after the stop.


def gaze_status(status, limit_s):
    def inject(bench):
        bench.gaze.status = status
        return lambda: bench.gaze.valid_s + limit_s

    return inject


def look_down(bench):
    bench.gaze.pitch_deg = -25.0
    return lambda: bench.gaze.down_s


def lose_server(bench):
    time_s = now_s()
    bench.gaze.server.stop(None)
    return lambda: time_s


def silence(name):
    def inject(bench):
        getattr(bench, name).mute = True
        return lambda: getattr(bench, name).reported_s + 0.25

    return inject


def spoil_scans(spoil):
    def inject(bench):
        times_s = []
        bench.hokuyo.spoil = lambda reply: (spoil(reply), times_s.append(now_s()))[0]
        return lambda: times_s[0]

    return inject


def ahead(value):
    values = [3000] * 300 + [value] * 80 + [3000] * 302
    return spoil_scans(lambda _: emulators.scan_reply(values, round(1000 * now_s()) % 2**24))


def chair_error(bench):
    time_s, bench.whill.error = now_s(), 36
    return lambda: time_s + bench.whill.period_s


def break_planner(hangs):
    def inject(bench):
        times_s = []

        def stick(*_):
            times_s.append(now_s())
            if hangs:
                bench.quit.wait()
            raise ArithmeticError("the planner's own fault")

        bench.pipeline.steering.stick = stick
        return lambda: times_s[0] + (0.25 - 0.1) * hangs  # its last command was a step older

    return inject


def unplug_laser(bench):
    with suppress(OSError):
        bench.hokuyo.unplug()
    time_s = now_s()
    return lambda: time_s


FAULTS = {
    "stale gaze": (gaze_status(None, 0.3), StopReason.GAZE_LOST),
    "no face": (gaze_status("NO_FACE", 0.3), StopReason.GAZE_LOST),
    "eyes hidden": (gaze_status("EYES_HIDDEN", 0.3), StopReason.GAZE_LOST),
    "eyes shut": (gaze_status("EYES_CLOSED", 0.7), StopReason.EYES_SHUT),
    "look down": (look_down, StopReason.LOOK_DOWN),
    "lost server": (lose_server, StopReason.SERVER_LOST),
    "stale scan": (silence("hokuyo"), StopReason.SCAN_STALE),
    "laser's fault status": (
        spoil_scans(lambda reply: reply[:16] + emulators.summed(b"50") + b"\n"),
        StopReason.SCAN_FAULTY,
    ),
    "damaged scan": (
        spoil_scans(lambda reply: reply[:99] + bytes([reply[99] ^ 1]) + reply[100:]),
        StopReason.SCAN_FAULTY,
    ),
    "blind ahead": (ahead(0), StopReason.NO_ECHO),
    "laser unplugged": (unplug_laser, StopReason.SCAN_FAULTY),
    "obstacle": (ahead(200), StopReason.OBSTACLE),
    "silent chair": (silence("whill"), StopReason.CHAIR),
    "chair's error": (chair_error, StopReason.CHAIR),
    "hung planner": (break_planner(hangs=True), StopReason.PLANNER),
    "crashed planner": (break_planner(hangs=False), StopReason.PLANNER),
}
