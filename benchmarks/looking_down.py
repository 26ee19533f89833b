"""The uncalibrated pitch of simulated people who look further and further below a webcam, in visible light.

python benchmarks/looking_down.py PEOPLE
"""

import sys
from pathlib import Path

import numpy as np

from cockpit_gaze.capture import FrameSet
from cockpit_gaze.rig import Angles, Rig
from cockpit_gaze.simulator.heads import Heads
from cockpit_gaze.simulator.posing import PilotPose
from cockpit_gaze.simulator.recorder import PEOPLE_STREAM
from cockpit_gaze.simulator.sensor import Sensor
from cockpit_gaze.simulator.studio import Studio
from cockpit_gaze.tracking import TrackingPipeline

FIRST_PILOT = 2000
BELOW_DEG = (0, 10, 20, 30, 35, 40, 45)


def main(people: int) -> None:
    rig, heads = Rig.load(Path(__file__).parents[1] / "examples/laptop.toml"), Heads()
    lens_deg, read_deg = Angles.of_direction(rig.cameras[0].view.position_mm).pitch_deg, []
    tracker = TrackingPipeline(rig)
    for person in range(FIRST_PILOT, FIRST_PILOT + people):
        rng = np.random.default_rng([person, PEOPLE_STREAM])
        studio = Studio(rig, heads, rng, False, Sensor(blur_px=0.6, noise=2))
        for below_deg in BELOW_DEG:  # the head stays level, so that only the eyes tell
            pose = PilotPose(np.zeros(3), Angles(0, lens_deg), 600 * Angles(0, lens_deg - below_deg).direction())
            gaze = tracker.track(FrameSet(0, None, studio.film(pose, rng)[1], still=True)).gaze
            read_deg.append(lens_deg - Angles.of_direction(gaze.direction).pitch_deg if gaze else np.nan)
    for below_deg, each in zip(BELOW_DEG, np.reshape(read_deg, (people, -1)).T, strict=True):
        print(f"{below_deg}° below the lens: read as {np.nanmean(each):.1f}°, {np.isfinite(each).mean():.0%} valid")


if __name__ == "__main__":
    main(int(sys.argv[1]))
