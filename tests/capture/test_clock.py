import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from cockpit_gaze.capture.clock import KEPT_READINGS, ClockMap, ClockReading

STEP_NS = 500_000_000
origins_ns, drifts, seeds = st.integers(0, 2**62), st.floats(-150e-6, 150e-6), st.integers(0, 2**32)


def reading(host_ns, camera_ns, random):
    """Up to 0.3 ms each way, and one answer in five is held up by as much as 30 ms."""
    held_ns = random.integers(30_000_000) if random.random() < 0.2 else 0
    return ClockReading(
        camera_ns, host_ns - int(random.integers(300_000)), host_ns + int(random.integers(300_000) + held_ns)
    )


def followed(clock, camera_ns, steps, random):
    for step in steps:
        latest = reading(step * STEP_NS, camera_ns(step * STEP_NS), random)
        clock = clock.updated(latest) if clock else ClockMap.fitted(latest)
    return clock


@settings(max_examples=25)
@given(origins_ns, drifts, seeds)
def test_offset_and_drift_are_found_through_uneven_delays(origin_ns, drift, seed):
    def camera_ns(host_ns):
        return origin_ns + round(host_ns * (1 + drift))

    clock = followed(None, camera_ns, range(100), np.random.default_rng(seed))
    host_ns = 100 * STEP_NS
    assert abs(clock.host_ns(camera_ns(host_ns)) - host_ns) < 150_000
    assert abs(clock.drift + drift) < 10e-6
    assert abs(clock.host_ns(clock.camera_ns(host_ns)) - host_ns) <= 1
    assert len(clock.readings) == KEPT_READINGS


@settings(max_examples=25)
@given(origins_ns, st.integers(50_000_000, 2**61), st.sampled_from([-1, 1]), seeds)
def test_a_jump_starts_the_map_afresh(origin_ns, jump_ns, sign, seed):
    random, after_ns = np.random.default_rng(seed), origin_ns + sign * jump_ns
    clock = followed(None, lambda host_ns: origin_ns + host_ns, range(20), random)
    clock = followed(clock, lambda host_ns: after_ns + host_ns, range(20, 26), random)
    assert len(clock.readings) == 6
    assert abs(clock.host_ns(after_ns + 26 * STEP_NS) - 26 * STEP_NS) < 500_000
