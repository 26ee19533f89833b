"""The last word on every command. Each test asks for proof that all is well, so that a NaN fails it."""

import math
from collections import deque
from dataclasses import dataclass

from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.motion import STILL, Velocity, clamped
from cockpit_gaze.clients.wheelchair.safety.braking import turns_blind, would_hit
from cockpit_gaze.clients.wheelchair.safety.gaze_watch import GazeWatch
from cockpit_gaze.clients.wheelchair.safety.motion_watch import CommandWatch, LaserWatch
from cockpit_gaze.clients.wheelchair.safety.stop_line import StopLine
from cockpit_gaze.clients.wheelchair.safety.stops import Stop
from cockpit_gaze.clients.wheelchair.safety.surroundings import Surroundings, surveyed
from cockpit_gaze.clients.wheelchair.senses import Look, Scan, Wheels

FRESH_S = 0.25  # for a scan, the wheels and a command, which come at 10 Hz or more
RESUME_S = 0.5  # of all being well, before a stop ends
DISARM_S = 2.0  # of any stop but an obstacle's, or of the process standing still
KEPT_STATES = 50  # of the wheels: a second's worth


@dataclass(frozen=True)
class Proposal:
    time_s: float
    velocity: Velocity

    def sound(self, now_s: float) -> bool:
        return _fresh(self.time_s, now_s) and self.velocity.finite


@dataclass(frozen=True)
class Verdict:
    velocity: Velocity = STILL
    stop: Stop | None = None


class Guard:
    """For one thread at a time. Without a stop line, it does not watch the gaze."""

    def __init__(self, chair: Chair, stop_line: StopLine | None) -> None:
        self.armed = False
        self.wheels: Wheels | None = None
        self.surroundings: Surroundings | None = None
        self._chair, self._gaze = chair, GazeWatch(stop_line) if stop_line else None
        self._commands, self._laser = CommandWatch(chair), LaserWatch()
        self._parked_for = Stop.DISARMED
        self._failure: Stop | None = None
        self._trail = deque[Wheels](maxlen=KEPT_STATES)
        self._scan_fault: Stop | None = None
        self._unreported: Stop | None = None  # a fault that came and went between two checks still stops the chair
        self._checked_s = self._held_until_s = -math.inf
        self._held_for = Stop.DISARMED
        self._fault_from_s = math.inf

    def see_look(self, look: Look, now_s: float) -> None:
        if self._gaze:
            self._gaze.see(look, now_s)

    def see_wheels(self, wheels: Wheels) -> None:
        self.wheels = wheels
        if wheels.sound:
            self._trail.append(wheels)
        else:
            self._unreported = Stop.CHAIR

    def see_scan(self, scan: Scan | None) -> None:
        """None is a scan that the laser reported as faulty, or that was damaged on the way."""
        if not (self.wheels and self.wheels.sound):
            return
        # One that was held up on the way is placed where the chair then was.
        past = (each for each in reversed(self._trail) if scan and each.time_s <= scan.time_s)
        odometry = next(past, self._trail[0]).odometry
        found = surveyed(self._chair, scan, odometry, self.surroundings) if scan else Stop.SCAN_FAULTY
        if isinstance(found, Stop):
            self._scan_fault = self._unreported = found
            return
        self.surroundings, self._scan_fault = found, None
        if self.armed:
            self._laser.see(found.time_s, odometry, found.seen_m)

    def fail(self, stop: Stop) -> None:
        """For good."""
        self._failure, self.armed = self._failure or stop, False

    def arm(self, now_s: float) -> Stop | None:
        """Returns what stands in the way."""
        if fault := self._fault(now_s):
            return self._hold(fault, now_s).stop
        if not self.armed:
            self._expect(STILL, now_s)
            self._laser, self._parked_for = LaserWatch(), Stop.DISARMED
        self.armed, self._fault_from_s = True, math.inf
        return None

    def check(self, proposal: Proposal | None, now_s: float) -> Verdict:
        """Send the chair the verdict: its wheels are held to it."""
        if self.armed and (self._laser.contradicted or self._commands.contradicted(self._trail)):
            self.armed = False
            self._parked_for = Stop.AGAINST_LASER if self._laser.contradicted else Stop.AGAINST_COMMAND
        verdict = self._verdict(proposal, now_s)
        self._expect(verdict.velocity, now_s)
        return verdict

    def _expect(self, command: Velocity, now_s: float) -> None:
        """An unarmed chair may be driven by its own joystick, so whatever it does is expected."""
        if self._trail and not self._failure:
            self._commands.expect(command if self.armed else self._trail[-1].velocity, now_s)

    def _verdict(self, proposal: Proposal | None, now_s: float) -> Verdict:
        fault = self._fault(now_s)
        wheels, around = self.wheels, self.surroundings
        if fault or not (wheels and around and proposal and proposal.sound(now_s)):
            self._fault_from_s = min(self._fault_from_s, now_s)
            self.armed &= now_s - self._fault_from_s < DISARM_S
            return self._hold(fault or Stop.PLANNER, now_s)
        if not self.armed:
            return Verdict(stop=self._parked_for)
        if now_s < self._held_until_s:
            return Verdict(stop=self._held_for)
        self._fault_from_s = math.inf
        chair, wanted = self._chair, proposal.velocity
        # Never backwards, where the laser does not see.
        allowed = Velocity(
            max(0.0, min(wanted.speed_m_s, chair.max_speed_m_s)), clamped(wanted.left_rad_s, chair.max_turn_rad_s)
        )
        local_m, delay_s = wheels.odometry.local(around.points_m), now_s - wheels.time_s
        hits = (would_hit(chair, local_m, each, delay_s) for each in (allowed, wheels.velocity))
        if allowed != STILL and any(hits):
            return self._hold(Stop.OBSTACLE, now_s)
        if turns_blind(around.blind_sides, allowed):
            return self._hold(Stop.BLIND_SIDE, now_s)
        return Verdict(allowed)

    def _hold(self, stop: Stop, now_s: float) -> Verdict:
        self._held_for, self._held_until_s = stop, now_s + RESUME_S
        return Verdict(stop=stop)

    def _fault(self, now_s: float) -> Stop | None:
        if not self._checked_s <= now_s < math.inf:
            self.fail(Stop.CLOCK)
        self.armed &= now_s - self._checked_s < DISARM_S
        self._checked_s = now_s
        unreported, self._unreported = self._unreported, None
        if stop := self._failure or (self._gaze.stop(now_s) if self._gaze else None):
            return stop
        if not (self.wheels and self.wheels.sound and _fresh(self.wheels.time_s, now_s)):
            return Stop.CHAIR
        if stop := unreported or self._scan_fault:
            return stop
        return None if self.surroundings and _fresh(self.surroundings.time_s, now_s) else Stop.SCAN_STALE


def _fresh(time_s: float, now_s: float) -> bool:
    return 0 <= now_s - time_s < FRESH_S
