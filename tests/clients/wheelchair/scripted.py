"""A gaze service that says what a test tells it to."""

import math
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.gaze_pb2_grpc import GazeServiceServicer, add_GazeServiceServicer_to_server
from cockpit_gaze.clients import Status, now_ns
from cockpit_gaze.clients.wheelchair.chair import Chair
from cockpit_gaze.clients.wheelchair.safety.gaze import StopLine
from cockpit_gaze.clients.wheelchair.state import EyeHeadSample
from cockpit_gaze.rig import Angles
from cockpit_gaze.server.service import rig_message

# The `wheelchair` command, without the waits before setting off, which other tests hold in scripted time.
BRISK = (
    "from cockpit_gaze.clients.wheelchair.intention import features; features.HALF_LIFE_S = 0.05;"
    "from cockpit_gaze.clients.wheelchair.safety import gaze, supervisor; gaze.SHOW_S = 0.3;"
    "supervisor.RESUME_S = 0.05; from cockpit_gaze.cli import main; main()"
)
COMMAND = sys.executable, "-c", BRISK, "wheelchair"


def shown_line():
    """At -20°, of a rider who has shown their looks, and who counts as present at whatever time a test starts."""
    line = StopLine(Chair())
    for tick, pitch_deg in enumerate([-5] * 12 + [-35] * 12):
        line.update(EyeHeadSample(tick / 10, Status.OK, Angles(0, pitch_deg), Angles(0, -5)))
    line._face_s = math.inf
    return line


class Gaze(GazeServiceServicer):
    """Streams at 30 Hz whatever it is set to; a status of None is silence."""

    def __init__(self, rig=None):
        self.status, self.yaw_deg, self.pitch_deg, self.valid_s, self.down_s = "OK", 0.0, 0.0, None, None
        self.service_status, self.rig, self.eyes_mm = pb.GetStatusResponse(), rig, (0, 0, 0)
        self.server = grpc.server(ThreadPoolExecutor(4))
        add_GazeServiceServicer_to_server(self, self.server)
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"

    def __enter__(self):
        self.server.start()
        return self

    def __exit__(self, *_):
        self.server.stop(None).wait()

    def GetClock(self, request, context):  # noqa: N802
        return pb.GetClockResponse(time_ns=now_ns(), run_id="scripted")

    def GetStatus(self, request, context):  # noqa: N802
        return self.service_status

    def GetRig(self, request, context):  # noqa: N802
        return rig_message(self.rig)

    def StreamGaze(self, request, context):  # noqa: N802
        while context.is_active():
            time.sleep(1 / 30)
            position = dict(zip(("x_mm", "y_mm", "z_mm"), self.eyes_mm, strict=True))
            yield pb.StreamGazeResponse(time_ns=now_ns(), status="SAMPLE_STATUS_OK", eye_position=position)

    def StreamAngles(self, request, context):  # noqa: N802
        while context.is_active():
            time.sleep(1 / 30)
            time_ns, status, gaze = now_ns(), self.status, {"yaw_deg": self.yaw_deg, "pitch_deg": self.pitch_deg}
            if status == "OK":
                self.valid_s = time_ns / 1e9
                self.down_s = self.down_s or (self.valid_s if gaze["pitch_deg"] < -20 else None)
            if status:
                seen = {"gaze": gaze} if status == "OK" else {}
                yield pb.StreamAnglesResponse(time_ns=time_ns, status=f"SAMPLE_STATUS_{status}", head={}, **seen)
