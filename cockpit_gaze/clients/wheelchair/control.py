"""The control pipeline of the real and the simulated chair.

Angles and laser → the rider's command → the blend with the planner → the safety layer.
"""

import math
from collections import deque
from collections.abc import Callable
from threading import Lock

import numpy as np

from cockpit_gaze.clients.wheelchair.chair import RELEASED, STILL, Chair, Velocity
from cockpit_gaze.clients.wheelchair.intention.steering import Steering
from cockpit_gaze.clients.wheelchair.safety.gaze import StopLine
from cockpit_gaze.clients.wheelchair.safety.obstacles import would_hit
from cockpit_gaze.clients.wheelchair.safety.supervisor import SafetyDecision, SafetySupervisor, TimedCommand
from cockpit_gaze.clients.wheelchair.shared_control import BlendedCommand, SharedController
from cockpit_gaze.clients.wheelchair.state import OBSTRUCTIONS, EyeHeadSample, LaserScan, StopReason, WheelState
from cockpit_gaze.rig import Array

TURNING_RAD_S, CREEPING_M_S = 0.1, 0.02
ESCAPE_SHARES = ((0.6, 0.6), (0.3, 0.6), (0.3, 0.3), (0.0, 0.5))  # shares of the speed and of the turn
ROOM_M = 0.2  # beyond the circle that the corners sweep in a turn on the spot
LANE_MARGIN_M = 0.08
APPROACH_S = 1.0  # the speed is never more than would use up the spare room in this time

MAX_QUEUED_SAMPLES = 200
ESCAPE_S = 2.0  # after an obstacle


def limit_speed(chair: Chair, local_m: Array, wanted: Velocity) -> Velocity:
    """Gaze sets no speed, so this halts while there is room to turn on the spot. The chair cannot reverse."""
    ahead_m = local_m[(local_m.real > chair.front_m) & (np.abs(local_m.imag) < chair.width_m / 2 + LANE_MARGIN_M)]
    spare_m = float(np.abs(ahead_m).min(initial=np.inf)) - chair.reach_m - ROOM_M
    return Velocity(min(wanted.speed_m_s, max(spare_m, 0.0) / APPROACH_S), wanted.left_rad_s)


def standing(velocity: Velocity) -> bool:
    return velocity.speed_m_s < CREEPING_M_S and abs(velocity.left_rad_s) < TURNING_RAD_S


def escape_velocity(chair: Chair, local_m: Array, wanted: Velocity) -> Velocity:
    """A slower way out for a rider who turns away from what stopped them."""
    if abs(wanted.left_rad_s) < TURNING_RAD_S:
        return wanted
    slower = (Velocity(speed * wanted.speed_m_s, turn * wanted.left_rad_s) for speed, turn in ESCAPE_SHARES)
    return next((each for each in slower if not would_hit(chair, local_m, each, 0.1)), wanted)


class ControlPipeline:
    """The `on_` methods, `plan` and `command` may each have a thread. `command` never waits for `plan`."""

    def __init__(
        self,
        chair: Chair,
        steering: Steering,
        clock: Callable[[], float],
        controller: SharedController | None = None,
        stop_line: StopLine | None = None,
    ) -> None:
        """Pass an earlier ride's stop line if the rider is the same, and they need not show their looks again."""
        self.stop_line = (stop_line or StopLine(chair)) if steering.by_gaze else None
        self.chair, self.steering, self.controller, self._clock = chair, steering, controller, clock
        self.sample: EyeHeadSample | None = None
        self.stick, self.blend = RELEASED, BlendedCommand(STILL)
        self.decision = SafetyDecision(stop=StopReason.DISARMED)
        self._supervisor, self._lock = SafetySupervisor(chair, self.stop_line), Lock()
        self._samples = deque[EyeHeadSample](maxlen=MAX_QUEUED_SAMPLES)
        self._request: TimedCommand | None = None
        self._blocked_s = -math.inf
        self._penalised = False
        self._idle_reason: StopReason | None = None

    @property
    def armed(self) -> bool:
        return self._supervisor.armed

    @property
    def arrived(self) -> bool:
        return self.controller is not None and self.controller.arrived

    @property
    def stop(self) -> StopReason | None:
        """What holds the chair still: the safety layer's decision, or else what leaves it no command."""
        return self.decision.stop or self._idle_reason

    def on_gaze(self, sample: EyeHeadSample) -> None:
        with self._lock:
            self._supervisor.on_gaze(sample, self._clock())
        self.sample = sample
        self._samples.append(sample)

    def on_scan(self, scan: LaserScan | None) -> None:
        with self._lock:
            self._supervisor.on_scan(scan)

    def on_wheels(self, wheels: WheelState) -> None:
        with self._lock:
            self._supervisor.on_wheels(wheels)

    def arm(self) -> StopReason | None:
        """Returns what stands in the way."""
        with self._lock:
            return self._supervisor.arm(self._clock())

    def disarm(self) -> None:
        with self._lock:
            self._supervisor.armed = False

    def forget_stop_line(self) -> None:
        """Disarms, and has the rider show their looks again."""
        with self._lock:
            self._supervisor.armed = False
            if self.stop_line:
                self.stop_line.forget()

    def fail(self, stop: StopReason) -> None:
        with self._lock:
            self._supervisor.fail(stop)

    def command(self) -> SafetyDecision:
        with self._lock:
            request = self._request  # before the clock is read, or it could be from the future
            self.decision = self._supervisor.check(request, self._clock())
            return self.decision

    def plan(self) -> None:
        """One control step."""
        now_s, wheels, obstacles = self._clock(), self._supervisor.wheels, self._supervisor.obstacles
        stop = self.decision.stop
        while self._samples:
            self.steering.on_gaze(self._samples.popleft())
        if not (wheels and wheels.valid and obstacles):
            return
        local_m = wheels.odometry.local(obstacles.points_m)
        blocked = stop in OBSTRUCTIONS
        if halted := stop is not None and not blocked:
            self.steering.halt()
        self.stick = self.steering.stick(wheels, local_m, now_s)
        blend = BlendedCommand(wanted := self.chair.velocity(self.stick))
        if controller := self.controller:
            pose = controller.locate(wheels.odometry, obstacles, now_s)
            if blocked and not self._penalised:
                controller.penalise_stop()
            self._penalised, self._idle_reason = blocked, StopReason.LOST if pose is None else None
            if self.stick == RELEASED or pose is None or self.arrived or halted:
                blend = BlendedCommand(STILL)
            else:
                blend = controller.blend(pose, local_m, wheels.velocity, wanted)
        elif self.steering.by_gaze:
            blend = BlendedCommand(limit_speed(self.chair, local_m, wanted))
            self._idle_reason = StopReason.NO_ROOM if wanted != STILL and standing(blend.velocity) else None
        if blocked:
            self._blocked_s = now_s
        self.blend, escaping = blend, now_s - self._blocked_s < ESCAPE_S
        velocity = escape_velocity(self.chair, local_m, blend.velocity) if escaping else blend.velocity
        self._request = TimedCommand(now_s, velocity)
