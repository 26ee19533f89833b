"""Runs the chain in real time.

The calling thread does nothing but ask the safety layer and write to the chair, so that no slow planner, terminal or
page can hold up a stop. Should that thread itself hang, the chair drops its last command after 200 ms.
"""

import math
from collections.abc import Callable
from contextlib import suppress

from cockpit_gaze.clients import AngleSample, GazeClient
from cockpit_gaze.clients.wheelchair.chain import Chain
from cockpit_gaze.clients.wheelchair.feeds import Base, Feeds, Laser, looks_from
from cockpit_gaze.clients.wheelchair.intention.features import STEP_S
from cockpit_gaze.clients.wheelchair.intention.model import IntentionModel
from cockpit_gaze.clients.wheelchair.motion import STILL, Velocity
from cockpit_gaze.clients.wheelchair.safety.stops import Stop
from cockpit_gaze.clients.wheelchair.senses import Look, now_s
from cockpit_gaze.errors import GazeError

TICK_S, RESEND_S = 0.01, 0.045


def check_fit_for_a_real_chair(model: IntentionModel | None) -> None:
    if model and model.settings.simulated is not False:
        raise GazeError(
            f"{model.name}: learned from simulated riders, so it may drive only the simulator;"
            " leave it out to drive by dwell, or train one on real rides"
        )


def drive(
    chain: Chain,
    base: Base,
    laser: Laser,
    client: GazeClient | None,
    quit: Callable[[], bool],
    *,
    bench_test: bool = False,
    look_of: Callable[[AngleSample], Look] = Look.of,
) -> None:
    """Until the goal, `quit`, an interrupt or a lasting fault, which is raised. The chair is left alone until armed.

    A real chair takes gaze from live cameras only, unless `bench_test` says that nobody rides.
    """
    if not base.simulated:
        check_fit_for_a_real_chair(chain.steering.model)
    if chain.steering.by_gaze and client is None:
        raise GazeError("steering by gaze needs a client of the gaze service")
    looks = looks_from(client, not (base.simulated or bench_test), look_of) if client else None
    sent: Velocity | None = None
    sent_s, due_s = -math.inf, now_s()

    def plan() -> None:
        nonlocal due_s
        chain.plan()
        due_s = max(due_s + STEP_S, now_s())
        feeds.ended.wait(min(due_s - now_s(), STEP_S))

    with Feeds(chain, base, laser, looks) as feeds:
        try:
            feeds.repeat(plan, Stop.PLANNER)
            while not (feeds.ended.wait(TICK_S) or chain.arrived or quit()):
                verdict = chain.command()
                if verdict.stop is Stop.CLOCK:
                    raise GazeError("this machine's clock stepped back, so no deadline can be trusted; start again")
                if (chain.armed or sent) and (verdict.velocity != sent or now_s() - sent_s >= RESEND_S):
                    sent, sent_s = verdict.velocity, now_s()
                    base.send(sent)
        finally:
            chain.disarm()
            if sent:
                with suppress(GazeError):  # the line is down, and the chair stops of itself
                    base.send(STILL)
