"""Records a ride that the rider drives with the chair's own joystick. Nothing is sent to the motors."""

from collections import deque
from collections.abc import Generator

from cockpit_gaze.clients import GazeClient
from cockpit_gaze.clients.wheelchair.chain import MAX_WAITING_LOOKS
from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.feeds import Base, Feeds, Laser, looks_from
from cockpit_gaze.clients.wheelchair.intention.features import STEP_S, Features
from cockpit_gaze.clients.wheelchair.intention.rides import Step
from cockpit_gaze.clients.wheelchair.safety.guard import FRESH_S, Guard
from cockpit_gaze.clients.wheelchair.safety.stops import Stop
from cockpit_gaze.clients.wheelchair.senses import Look, Scan, Wheels, now_s


class Collector:
    def __init__(self, chair: Chair) -> None:
        self._guard, self._features = Guard(chair, None), Features(chair)
        self._looks = deque[Look](maxlen=MAX_WAITING_LOOKS)

    def see_look(self, look: Look) -> None:
        self._looks.append(look)

    def see_scan(self, scan: Scan | None) -> None:
        self._guard.see_scan(scan)

    def see_wheels(self, wheels: Wheels) -> None:
        self._guard.see_wheels(wheels)

    def fail(self, stop: Stop) -> None:
        pass

    def step(self, time_s: float) -> Step | None:
        """None while the gaze, the scan or the joystick is missing."""
        while self._looks:
            self._features.see(self._looks.popleft())
        wheels, around = self._guard.wheels, self._guard.surroundings
        if not (wheels and around and time_s - min(wheels.time_s, around.time_s) < FRESH_S):
            return None
        row = self._features.row(wheels.odometry.local(around.points_m), time_s)
        return None if row is None else Step(time_s, row, wheels.stick)


def collect(chair: Chair, base: Base, laser: Laser, client: GazeClient) -> Generator[Step | None]:
    collector, due_s = Collector(chair), now_s()
    with Feeds(collector, base, laser, looks_from(client, live_only=not base.simulated)) as feeds:
        while not feeds.ended.wait(due_s - now_s()):
            yield collector.step(now_s())
            due_s = max(due_s + STEP_S, now_s() + STEP_S / 2)
