"""Simulated gaze with known events."""

from dataclasses import dataclass

import numpy as np

from cockpit_gaze.events.detector import EventDetector
from cockpit_gaze.events.gaze_filter import GazeFilter


def directions_of(angles_deg):
    yaw, pitch = np.radians(angles_deg).T
    return np.stack([np.sin(yaw) * np.cos(pitch), np.sin(pitch), -np.cos(yaw) * np.cos(pitch)], axis=-1)


def errors_deg(a, b):
    return np.degrees(np.linalg.norm(a - b, axis=-1))


@dataclass
class Signal:
    times_ns: np.ndarray
    truth: np.ndarray
    measured: np.ndarray
    labels: np.ndarray

    def samples(self):
        for time_ns, direction, label in zip(self.times_ns.tolist(), self.measured, self.labels, strict=True):
            yield time_ns, None if label in ("closed", "lost") else direction, label == "closed"

    def events(self):
        detector = EventDetector()
        return [event for sample in self.samples() for event in detector.step(*sample)] + list(detector.finish())

    def filtered(self):
        step = GazeFilter().step
        steadied = (step(time_ns, direction) for time_ns, direction, _ in self.samples())
        return np.array([np.full(3, np.nan) if direction is None else direction for direction in steadied])


class Script:
    """What the eyes do, millisecond by millisecond."""

    def __init__(self, yaw_deg=0.0, pitch_deg=0.0):
        self.path_deg, self.labels = [np.array([yaw_deg, pitch_deg])], ["fixation"]

    def move(self, label, progress, yaw_deg=0.0, pitch_deg=0.0):
        self.path_deg.extend(self.path_deg[-1] + np.outer(progress, [yaw_deg, pitch_deg]))
        self.labels += [label] * len(progress)
        return self

    def hold(self, ms, label="fixation"):
        return self.move(label, np.zeros(ms))

    def pursue(self, ms, yaw_deg_s, pitch_deg_s=0.0, label="pursuit"):
        return self.move(label, np.arange(1, ms + 1) / 1000, yaw_deg_s, pitch_deg_s)

    def saccade(self, yaw_deg, pitch_deg=0.0, slowness=1.0):
        ms = round(slowness * (21 + 2.2 * np.hypot(yaw_deg, pitch_deg)))
        return self.move("saccade", (1 - np.cos(np.pi * np.arange(1, ms + 1) / ms)) / 2, yaw_deg, pitch_deg)

    def sampled(self, rate_hz=60, noise_deg=0.1, seed=0, unevenness=0.0):
        """`noise_deg` is a number, or a function of the time in milliseconds."""
        random = np.random.default_rng(seed)
        times_ms = np.arange(0, len(self.labels) - 1, 1000 / rate_hz)
        times_ms += random.uniform(0, unevenness * 1000 / rate_hz, len(times_ms))
        path_deg = np.stack([np.interp(times_ms, range(len(self.labels)), a) for a in np.array(self.path_deg).T], -1)
        sd_deg = noise_deg(times_ms)[:, None] if callable(noise_deg) else noise_deg
        return Signal(
            (times_ms * 1e6).round().astype(np.int64),
            directions_of(path_deg),
            directions_of(path_deg + sd_deg * random.normal(size=path_deg.shape)),
            np.array(self.labels).take(times_ms.round().astype(int), mode="clip"),
        )
