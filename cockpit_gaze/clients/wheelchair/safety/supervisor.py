"""The supervisor that checks every command. Each test asks for proof that all is well, so that a NaN fails it."""

import math
from collections import deque
from dataclasses import dataclass

from cockpit_gaze.clients.wheelchair.chair import STILL, Chair, Velocity, clamped
from cockpit_gaze.clients.wheelchair.safety.gaze import GazeWatchdog, StopLine
from cockpit_gaze.clients.wheelchair.safety.obstacles import ObstacleMap, turns_blind, updated_obstacles, would_hit
from cockpit_gaze.clients.wheelchair.safety.odometry import CommandMonitor, OdometryMonitor
from cockpit_gaze.clients.wheelchair.state import EyeHeadSample, LaserScan, StopReason, WheelState

FRESH_S = 0.25  # for a scan, the wheels and a command, which come at 10 Hz or more
RESUME_S = 0.5  # of all being well, before a stop ends
DISARM_S = 2.0  # of any stop but an obstacle's, or of the process standing still
KEPT_STATES = 50  # of the wheels: a second's worth


@dataclass(frozen=True)
class TimedCommand:
    time_s: float
    velocity: Velocity

    def valid(self, now_s: float) -> bool:
        return _fresh(self.time_s, now_s) and self.velocity.finite


@dataclass(frozen=True)
class SafetyDecision:
    velocity: Velocity = STILL
    stop: StopReason | None = None


class SafetySupervisor:
    """Passes each command or stops the chair. It is not thread-safe. Without a stop line, it ignores the gaze."""

    def __init__(self, chair: Chair, stop_line: StopLine | None) -> None:
        self.armed = False
        self.wheels: WheelState | None = None
        self.obstacles: ObstacleMap | None = None
        self._chair, self._gaze = chair, GazeWatchdog(stop_line) if stop_line else None
        self._commands, self._laser = CommandMonitor(chair), OdometryMonitor()
        self._parked_for = StopReason.DISARMED
        self._failure: StopReason | None = None
        self._history = deque[WheelState](maxlen=KEPT_STATES)
        self._scan_fault: StopReason | None = None
        # A fault that came and went between two checks still stops the chair.
        self._unreported: StopReason | None = None
        self._checked_s = self._held_until_s = -math.inf
        self._held_for = StopReason.DISARMED
        self._fault_from_s = math.inf

    def on_gaze(self, sample: EyeHeadSample, now_s: float) -> None:
        if self._gaze:
            self._gaze.update(sample, now_s)

    def on_wheels(self, wheels: WheelState) -> None:
        self.wheels = wheels
        if wheels.valid:
            self._history.append(wheels)
        else:
            self._unreported = StopReason.CHAIR

    def on_scan(self, scan: LaserScan | None) -> None:
        """None is a scan that the laser reported as faulty, or that was damaged on the way."""
        if not (self.wheels and self.wheels.valid):
            return
        # One that was held up on the way is placed where the chair then was.
        past = (each for each in reversed(self._history) if scan and each.time_s <= scan.time_s)
        odometry = next(past, self._history[0]).odometry
        found = updated_obstacles(self._chair, scan, odometry, self.obstacles) if scan else StopReason.SCAN_FAULTY
        if isinstance(found, StopReason):
            self._scan_fault = self._unreported = found
            return
        self.obstacles, self._scan_fault = found, None
        if self.armed:
            self._laser.update(found.time_s, odometry, found.seen_m)

    def fail(self, stop: StopReason) -> None:
        """Stops the chair for good."""
        self._failure, self.armed = self._failure or stop, False

    def arm(self, now_s: float) -> StopReason | None:
        """Returns what stands in the way."""
        if fault := self._fault(now_s):
            return self._hold(fault, now_s).stop
        if not self.armed:
            self._expect(STILL, now_s)
            self._laser, self._parked_for = OdometryMonitor(), StopReason.DISARMED
        self.armed, self._fault_from_s = True, math.inf
        return None

    def check(self, request: TimedCommand | None, now_s: float) -> SafetyDecision:
        """Send the decision to the chair, since its wheels are compared with it."""
        if self.armed and (self._laser.contradicted or self._commands.contradicted(self._history)):
            self.armed = False
            self._parked_for = StopReason.LASER_MISMATCH if self._laser.contradicted else StopReason.COMMAND_MISMATCH
        decision = self._decide(request, now_s)
        self._expect(decision.velocity, now_s)
        return decision

    def _expect(self, command: Velocity, now_s: float) -> None:
        """An unarmed chair may be driven by its own joystick, so whatever it does is expected."""
        if self._history and not self._failure:
            self._commands.expect(command if self.armed else self._history[-1].velocity, now_s)

    def _decide(self, request: TimedCommand | None, now_s: float) -> SafetyDecision:
        fault = self._fault(now_s)
        wheels, obstacles = self.wheels, self.obstacles
        if fault or not (wheels and obstacles and request and request.valid(now_s)):
            self._fault_from_s = min(self._fault_from_s, now_s)
            self.armed &= now_s - self._fault_from_s < DISARM_S
            return self._hold(fault or StopReason.PLANNER, now_s)
        if not self.armed:
            return SafetyDecision(stop=self._parked_for)
        if now_s < self._held_until_s:
            return SafetyDecision(stop=self._held_for)
        self._fault_from_s = math.inf
        chair, wanted = self._chair, request.velocity
        # Never backwards, where the laser does not see.
        allowed = Velocity(
            max(0.0, min(wanted.speed_m_s, chair.max_speed_m_s)), clamped(wanted.left_rad_s, chair.max_turn_rad_s)
        )
        local_m, delay_s = wheels.odometry.local(obstacles.points_m), now_s - wheels.time_s
        hits = (would_hit(chair, local_m, each, delay_s) for each in (allowed, wheels.velocity))
        if allowed != STILL and any(hits):
            return self._hold(StopReason.OBSTACLE, now_s)
        if turns_blind(obstacles.blind_sides, allowed):
            return self._hold(StopReason.BLIND_SIDE, now_s)
        return SafetyDecision(allowed)

    def _hold(self, stop: StopReason, now_s: float) -> SafetyDecision:
        self._held_for, self._held_until_s = stop, now_s + RESUME_S
        return SafetyDecision(stop=stop)

    def _fault(self, now_s: float) -> StopReason | None:
        if not self._checked_s <= now_s < math.inf:
            self.fail(StopReason.CLOCK)
        self.armed &= now_s - self._checked_s < DISARM_S
        self._checked_s = now_s
        unreported, self._unreported = self._unreported, None
        if stop := self._failure or (self._gaze.stop(now_s) if self._gaze else None):
            return stop
        if not (self.wheels and self.wheels.valid and _fresh(self.wheels.time_s, now_s)):
            return StopReason.CHAIR
        if stop := unreported or self._scan_fault:
            return stop
        return None if self.obstacles and _fresh(self.obstacles.time_s, now_s) else StopReason.SCAN_STALE


def _fresh(time_s: float, now_s: float) -> bool:
    return 0 <= now_s - time_s < FRESH_S
