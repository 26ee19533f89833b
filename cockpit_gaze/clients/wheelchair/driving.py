"""Drives a chair, or records a ride, in real time."""

import math
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from cockpit_gaze.api import Cause
from cockpit_gaze.clients import GazeClient, Sample, ServiceStatus
from cockpit_gaze.clients.wheelchair.chair import STILL, Chair, Pose, Velocity
from cockpit_gaze.clients.wheelchair.control import MAX_QUEUED_SAMPLES, ControlPipeline
from cockpit_gaze.clients.wheelchair.intention.features import STEP_S, IntentionFeatures
from cockpit_gaze.clients.wheelchair.intention.model import IntentionModel
from cockpit_gaze.clients.wheelchair.intention.rides import RideStep
from cockpit_gaze.clients.wheelchair.localisation import PoseSource
from cockpit_gaze.clients.wheelchair.planning import Planner
from cockpit_gaze.clients.wheelchair.safety.supervisor import FRESH_S, SafetySupervisor
from cockpit_gaze.clients.wheelchair.shared_control import Policy, SharedController, TrialResult
from cockpit_gaze.clients.wheelchair.state import EyeHeadSample, LaserScan, StopReason, WheelState, now_s
from cockpit_gaze.errors import GazeError

JOIN_S = 0.2
STATUS_EVERY_S = 1.0

TICK_S, RESEND_S = 0.01, 0.045


class MobileBase(Protocol):
    """The chair itself."""

    simulated: bool

    def read(self) -> WheelState | None: ...

    def send(self, velocity: Velocity) -> None: ...


class LaserScanner(Protocol):
    def read(self) -> list[LaserScan | None]: ...


class SensorListener(Protocol):
    def on_gaze(self, sample: EyeHeadSample) -> None: ...

    def on_scan(self, scan: LaserScan | None) -> None: ...

    def on_wheels(self, wheels: WheelState) -> None: ...

    def fail(self, stop: StopReason) -> None: ...


def checked_status(client: GazeClient, live_only: bool) -> ServiceStatus:
    """The service's status. With `live_only`, as for a real rider, a recording or a stranger's profile is refused."""
    if (status := client.status()).playback and live_only:
        raise GazeError(
            f"{client.address}: plays a recording, a video file or an emulated camera, which is not the rider's gaze;"
            " serve the chair's own camera"
        )
    # The tracker then goes on without the profile, so the rider's stop look would no longer read as they showed it.
    if live_only and (warning := next((each for each in status.warnings if each.cause == Cause.WRONG_PROFILE), None)):
        raise GazeError(f"{client.address}: {warning.text}")
    return status


def gaze_samples(
    client: GazeClient, live_only: bool, convert: Callable[[Sample], EyeHeadSample] = EyeHeadSample.of
) -> Iterator[EyeHeadSample]:
    """The rider's samples, from a client that does not reconnect. A lost service or a changed profile is an error."""
    first, checked_s = checked_status(client, live_only), -math.inf
    for each in client.angles():
        if now_s() - checked_s >= STATUS_EVERY_S:  # a service knows whether its frames are live once it has had one
            status = checked_status(client, live_only)
            if (status.profile, status.profile_revision) != (first.profile, first.profile_revision):
                raise GazeError(f"{client.address}: has changed its profile, so the same look now reads differently")
            checked_s = now_s()
        yield convert(each)
    raise GazeError(f"{client.address}: the gaze service has ended its stream")


class SensorThreads:
    """Hand on what the tracker, the laser and the chair report. The first fault in any thread ends them all."""

    def __init__(
        self, listener: SensorListener, base: MobileBase, laser: LaserScanner, samples: Iterator[EyeHeadSample] | None
    ) -> None:
        self._listener, self._base, self._laser, self._samples = listener, base, laser, samples
        self.ended, self._threads = threading.Event(), list[threading.Thread]()
        self._fault: BaseException | None = None

    def __enter__(self) -> Self:
        listener, samples = self._listener, self._samples
        self.repeat(self._read_wheels, StopReason.CHAIR)
        self.repeat(self._read_scans, StopReason.SCAN_FAULTY)
        if samples:
            self.repeat(lambda: listener.on_gaze(next(samples)), StopReason.SERVER_LOST)
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        fault = self._fault
        self.ended.set()
        for thread in self._threads:
            thread.join(JOIN_S)
        if fault and kind is None:
            raise fault

    def repeat(self, step: Callable[[], object], stop: StopReason) -> None:
        """Repeats a step on a thread of its own. `stop` is what the listener is told if the step raises."""

        def run() -> None:
            try:
                while not self.ended.is_set():
                    step()
            except BaseException as error:
                self._listener.fail(stop)
                self._fault = self._fault or error
                self.ended.set()

        self._threads.append(threading.Thread(target=run, name=f"wheelchair {stop.name.lower()}", daemon=True))
        self._threads[-1].start()

    def _read_wheels(self) -> None:
        if wheels := self._base.read():
            self._listener.on_wheels(wheels)

    def _read_scans(self) -> None:
        for scan in self._laser.read():
            self._listener.on_scan(scan)


def check_fit_for_a_real_chair(model: IntentionModel | None) -> None:
    if model and model.settings.simulated is not False:
        raise GazeError(
            f"{model.name}: learned from simulated riders, so it may drive only the simulator;"
            " leave it out to drive by dwell, or train one on real rides"
        )


def drive(
    pipeline: ControlPipeline,
    base: MobileBase,
    laser: LaserScanner,
    client: GazeClient | None,
    quit: Callable[[], bool],
    *,
    bench_test: bool = False,
    convert: Callable[[Sample], EyeHeadSample] = EyeHeadSample.of,
) -> None:
    """Drives until the goal, `quit`, an interrupt or a lasting fault, which is raised. Nothing is sent until armed.

    The calling thread only asks the safety layer and writes to the chair, so that no slow planner, terminal or page can
    hold up a stop. Should this thread hang, the chair drops its last command after 200 ms.
    A real chair takes gaze from live cameras only, unless `bench_test` says that nobody rides.
    """
    if not base.simulated:
        check_fit_for_a_real_chair(pipeline.steering.model)
    if pipeline.steering.by_gaze and client is None:
        raise GazeError("steering by gaze needs a client of the gaze service")
    samples = gaze_samples(client, not (base.simulated or bench_test), convert) if client else None
    sent: Velocity | None = None
    sent_s, due_s = -math.inf, now_s()

    def plan() -> None:
        nonlocal due_s
        pipeline.plan()
        due_s = max(due_s + STEP_S, now_s())
        threads.ended.wait(min(due_s - now_s(), STEP_S))

    with SensorThreads(pipeline, base, laser, samples) as threads:
        try:
            threads.repeat(plan, StopReason.PLANNER)
            while not (threads.ended.wait(TICK_S) or pipeline.arrived or quit()):
                decision = pipeline.command()
                if decision.stop is StopReason.CLOCK:
                    raise GazeError("this machine's clock stepped back, so no deadline can be trusted; start again")
                if (pipeline.armed or sent) and (decision.velocity != sent or now_s() - sent_s >= RESEND_S):
                    sent, sent_s = decision.velocity, now_s()
                    base.send(sent)
        finally:
            pipeline.disarm()
            if sent:
                with suppress(GazeError):  # the line is down, and the chair stops of itself
                    base.send(STILL)


@contextmanager
def shared_control_trial(
    planner: Planner, start: Pose | PoseSource, rider: str, policy_file: Path, say: Callable[[str], object] = print
) -> Iterator[SharedController]:
    """The controller for one drive of a real chair. The rider's policy is resumed, and saved however the drive ends."""
    policy = Policy.new(planner, rider, simulated=False)
    policy.resume(policy_file)
    policy.save(policy_file)  # if it cannot be written, better to know before the drive
    controller = SharedController(planner, policy, start, np.random.default_rng())
    try:
        yield controller
    finally:
        controller.finish(TrialResult.GOAL if controller.arrived else TrialResult.UNFINISHED)
        policy.save(policy_file)
        say(f"{policy_file}: {policy.trials} trials, {'' if policy.converged else 'not yet '}converged")


class RideSampler:
    """Turns the sensors' readings into the steps of a ride."""

    def __init__(self, chair: Chair) -> None:
        self._supervisor, self._features = SafetySupervisor(chair, None), IntentionFeatures(chair)
        self._samples = deque[EyeHeadSample](maxlen=MAX_QUEUED_SAMPLES)

    def on_gaze(self, sample: EyeHeadSample) -> None:
        self._samples.append(sample)

    def on_scan(self, scan: LaserScan | None) -> None:
        self._supervisor.on_scan(scan)

    def on_wheels(self, wheels: WheelState) -> None:
        self._supervisor.on_wheels(wheels)

    def fail(self, stop: StopReason) -> None:
        pass

    def step(self, time_s: float) -> RideStep | None:
        """The ride's step at this time, or None while the gaze, the scan or the joystick is missing."""
        while self._samples:
            self._features.update(self._samples.popleft())
        wheels, obstacles = self._supervisor.wheels, self._supervisor.obstacles
        if not (wheels and obstacles and time_s - min(wheels.time_s, obstacles.time_s) < FRESH_S):
            return None
        row = self._features.row(wheels.odometry.local(obstacles.points_m), time_s)
        return None if row is None else RideStep(time_s, row, wheels.stick)


def collect(chair: Chair, base: MobileBase, laser: LaserScanner, client: GazeClient) -> Generator[RideStep | None]:
    """Records a ride with the chair's own joystick, and sends nothing to the motors. None is a step that lacks data."""
    sampler, due_s = RideSampler(chair), now_s()
    with SensorThreads(sampler, base, laser, gaze_samples(client, live_only=not base.simulated)) as threads:
        while not threads.ended.wait(due_s - now_s()):
            yield sampler.step(now_s())
            due_s = max(due_s + STEP_S, now_s() + STEP_S / 2)
