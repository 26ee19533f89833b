"""Angles and laser → the rider's command → the blend with the planner → the safety layer: real chair or simulated.

The `see_` methods, `plan` and `command` may each have a thread. `command` never waits for `plan`.
"""

import math
from collections import deque
from collections.abc import Callable
from threading import Lock

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.intention.steering import Steering
from cockpit_gaze.clients.wheelchair.motion import RELEASED, STILL, Pose, Velocity
from cockpit_gaze.clients.wheelchair.safety.braking import would_hit
from cockpit_gaze.clients.wheelchair.safety.guard import Guard, Proposal, Verdict
from cockpit_gaze.clients.wheelchair.safety.stops import Stop
from cockpit_gaze.clients.wheelchair.senses import Look, Scan, Wheels
from cockpit_gaze.clients.wheelchair.sharing.coach import Blend, Coach
from cockpit_gaze.clients.wheelchair.sharing.localiser import Locator
from cockpit_gaze.rig import Array

MAX_WAITING_LOOKS = 200
EASE_S, EASE_FROM_RAD_S = 2.0, 0.1
EASINGS = ((0.6, 0.6), (0.3, 0.6), (0.3, 0.3), (0.0, 0.5))  # shares of the speed and of the turn


class Chain:
    def __init__(
        self, chair: Chair, steering: Steering, clock: Callable[[], float], help: tuple[Coach, Locator] | None = None
    ) -> None:
        self.chair, self.steering, self.help, self._clock = chair, steering, help, clock
        self.look: Look | None = None
        self.stick, self.blend, self.verdict = RELEASED, Blend(STILL), Verdict(stop=Stop.DISARMED)
        self.pose: Pose | None = None
        self.arrived = False
        self._guard, self._lock = Guard(chair, steering.by_gaze), Lock()
        self._looks = deque[Look](maxlen=MAX_WAITING_LOOKS)
        self._proposal: Proposal | None = None
        self._blocked_s = -math.inf
        self._blamed = False

    @property
    def armed(self) -> bool:
        return self._guard.armed

    def see_look(self, look: Look) -> None:
        with self._lock:
            self._guard.see_look(look, self._clock())
        self.look = look
        self._looks.append(look)

    def see_scan(self, scan: Scan | None) -> None:
        with self._lock:
            self._guard.see_scan(scan)

    def see_wheels(self, wheels: Wheels) -> None:
        with self._lock:
            self._guard.see_wheels(wheels)

    def arm(self) -> Stop | None:
        """Returns what stands in the way."""
        with self._lock:
            return self._guard.arm(self._clock())

    def disarm(self) -> None:
        with self._lock:
            self._guard.armed = False

    def fail(self, stop: Stop) -> None:
        with self._lock:
            self._guard.fail(stop)

    def command(self) -> Verdict:
        with self._lock:
            proposal = self._proposal  # before the clock is read, or it could be from the future
            self.verdict = self._guard.check(proposal, self._clock())
            return self.verdict

    def plan(self) -> None:
        """One control step."""
        now_s, wheels, surroundings, stop = (
            self._clock(),
            self._guard.wheels,
            self._guard.surroundings,
            self.verdict.stop,
        )
        while self._looks:
            self.steering.see(self._looks.popleft())
        if not (wheels and wheels.sound and surroundings):
            return
        local_m = wheels.odometry.local(surroundings.points_m)
        if stop not in (None, Stop.OBSTACLE):
            self.steering.halt()
        self.stick = self.steering.stick(wheels, local_m, now_s)
        blend = Blend(self.chair.velocity(self.stick))
        if self.help:
            coach, locator = self.help
            self.pose = locator.locate(wheels.odometry, surroundings, now_s)
            self.arrived |= self.pose is not None and coach.arrived(self.pose)
            if stop is Stop.OBSTACLE and not self._blamed:
                coach.blame()
            self._blamed = stop is Stop.OBSTACLE
            if self.stick == RELEASED or self.pose is None or self.arrived or stop not in (None, Stop.OBSTACLE):
                blend = Blend(STILL)
            else:
                blend = coach.blend(self.pose, local_m, wheels.velocity, blend.velocity)
        if stop is Stop.OBSTACLE:
            self._blocked_s = now_s
        easing = now_s - self._blocked_s < EASE_S
        self.blend, self._proposal = (
            blend,
            Proposal(now_s, self._eased(blend.velocity, local_m) if easing else blend.velocity),
        )

    def _eased(self, wanted: Velocity, local_m: Array) -> Velocity:
        """Gaze sets no speed, so a rider who turns away from what stopped them is given a slower way out."""
        if abs(wanted.left_rad_s) < EASE_FROM_RAD_S:
            return wanted
        slower = (Velocity(speed * wanted.speed_m_s, turn * wanted.left_rad_s) for speed, turn in EASINGS)
        return next((each for each in slower if not would_hit(self.chair, local_m, each, 0.1)), wanted)
