"""Angles and laser → the rider's command → the blend with the planner → the safety layer: real chair or simulated.

The `see_` methods, `plan` and `command` may each have a thread. `command` never waits for `plan`.
"""

import math
from collections import deque
from collections.abc import Callable
from threading import Lock

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.intention.steering import Steering
from cockpit_gaze.clients.wheelchair.motion import RELEASED, STILL, Pose
from cockpit_gaze.clients.wheelchair.pacing import eased, leaving_room, standing
from cockpit_gaze.clients.wheelchair.safety.guard import Guard, Proposal, Verdict
from cockpit_gaze.clients.wheelchair.safety.stop_line import StopLine
from cockpit_gaze.clients.wheelchair.safety.stops import IN_THE_WAY, Stop
from cockpit_gaze.clients.wheelchair.senses import Look, Scan, Wheels
from cockpit_gaze.clients.wheelchair.sharing.coach import Blend, Coach
from cockpit_gaze.clients.wheelchair.sharing.localiser import Locator

MAX_WAITING_LOOKS = 200
EASE_S = 2.0  # after an obstacle


class Chain:
    def __init__(
        self,
        chair: Chair,
        steering: Steering,
        clock: Callable[[], float],
        help: tuple[Coach, Locator] | None = None,
        stop_line: StopLine | None = None,
    ) -> None:
        """Pass an earlier ride's stop line if the rider is the same, and they need not show their looks again."""
        self.stop_line = (stop_line or StopLine(chair)) if steering.by_gaze else None
        self.chair, self.steering, self.help, self._clock = chair, steering, help, clock
        self.look: Look | None = None
        self.stick, self.blend, self.verdict = RELEASED, Blend(STILL), Verdict(stop=Stop.DISARMED)
        self.pose: Pose | None = None
        self.arrived = False
        self._guard, self._lock = Guard(chair, self.stop_line), Lock()
        self._looks = deque[Look](maxlen=MAX_WAITING_LOOKS)
        self._proposal: Proposal | None = None
        self._blocked_s = -math.inf
        self._blamed = False
        self._hindrance: Stop | None = None

    @property
    def armed(self) -> bool:
        return self._guard.armed

    @property
    def stop(self) -> Stop | None:
        """What holds the chair still: the safety layer's verdict, or else what leaves it no command."""
        return self.verdict.stop or self._hindrance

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

    def forget_stop_line(self) -> None:
        """Disarms, and has the rider show their looks again."""
        with self._lock:
            self._guard.armed = False
            if self.stop_line:
                self.stop_line.forget()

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
        blocked = stop in IN_THE_WAY
        if halted := stop is not None and not blocked:
            self.steering.halt()
        self.stick = self.steering.stick(wheels, local_m, now_s)
        blend = Blend(wanted := self.chair.velocity(self.stick))
        if self.help:
            coach, locator = self.help
            self.pose = locator.locate(wheels.odometry, surroundings, now_s)
            self.arrived |= self.pose is not None and coach.arrived(self.pose)
            if blocked and not self._blamed:
                coach.blame()
            self._blamed, self._hindrance = blocked, Stop.LOST if self.pose is None else None
            if self.stick == RELEASED or self.pose is None or self.arrived or halted:
                blend = Blend(STILL)
            else:
                blend = coach.blend(self.pose, local_m, wheels.velocity, wanted)
        elif self.steering.by_gaze:
            blend = Blend(leaving_room(self.chair, local_m, wanted))
            self._hindrance = Stop.NO_ROOM if wanted != STILL and standing(blend.velocity) else None
        if blocked:
            self._blocked_s = now_s
        easing = now_s - self._blocked_s < EASE_S
        self.blend = blend
        self._proposal = Proposal(now_s, eased(self.chair, local_m, blend.velocity) if easing else blend.velocity)
