"""An ordinary ioHub experiment: it calibrates, shows a dot at the gaze for some seconds, and reads its data file back.

Only DEVICE and its `service` settings are particular to cockpit-gaze. docs/psychopy.md has the commands.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import tables
from psychopy import core, visual
from psychopy.hardware.eyetracker import EyetrackerCalibration
from psychopy.iohub import launchHubServer
from psychopy.iohub.constants import EventConstants

DEVICE = "eyetracker.cockpit_gaze.EyeTracker"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--address", default="127.0.0.1:50051")
parser.add_argument("--seconds", type=float, default=8)
parser.add_argument("--calibrate", action="store_true", help="needs a person before live cameras")
parser.add_argument("--out", type=Path, default=Path("gaze.hdf5"), help="ioHub's data file")
options = parser.parse_args()

window = visual.Window(fullscr=True, units="height", monitor="testMonitor", checkTiming=False)
config = {DEVICE: {"name": "tracker", "service": {"address": options.address}}}
stem = str(options.out.resolve().with_suffix(""))
hub = launchHubServer(window=window, experiment_code="example", datastore_name=stem, **config)
if not hasattr(tracker := hub.getDevice("tracker"), "isConnected"):
    hub.quit()
    raise SystemExit("The eye tracker did not start. The cause is above.")

if options.calibrate:
    calibration = EyetrackerCalibration(window, tracker, visual.TargetStim(window, radius=0.02, innerRadius=0.004))
    calibration.run()
    print("calibration:", calibration.last)

dot, events, clock = visual.Circle(window, radius=0.015, fillColor="yellow"), Counter(), core.Clock()
tracker.setRecordingState(True)
tracker.sendMessage("trial starts")
while clock.getTime() < options.seconds:
    if position := tracker.getLastGazePosition():
        dot.pos = position
        dot.draw()
    window.flip()
    events.update(EventConstants.getName(event.type) for event in tracker.getEvents())
    core.wait(0.01, hogCPUperiod=0)
tracker.sendMessage("trial ends")
tracker.setRecordingState(False)
window.close()
hub.quit()
print("received:", dict(events))

with tables.open_file(f"{stem}.hdf5") as file:
    stored = file.root.data_collection.events
    samples, fixations = stored.eyetracker.MonocularEyeSampleEvent.read(), stored.eyetracker.FixationEndEvent.read()
    messages = [text.decode() for text in stored.experiment.MessageEvent.col("text")]
print(f"stored: {len(samples)} samples, {np.sum(samples['status'] != 0)} of them without gaze; messages {messages}")
for each in fixations:
    print(f"fixation of {each['duration']:.2f} s at ({each['average_gaze_x']:.3f}, {each['average_gaze_y']:.3f})")
