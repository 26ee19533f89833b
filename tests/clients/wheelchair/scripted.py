"""A gaze service that says what a test tells it to."""

import time
from concurrent.futures import ThreadPoolExecutor

import grpc

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.gaze_pb2_grpc import GazeServiceServicer, add_GazeServiceServicer_to_server
from cockpit_gaze.clients import now_ns


class Gaze(GazeServiceServicer):
    """Streams at 30 Hz whatever it is set to; a status of None is silence."""

    def __init__(self):
        self.status, self.yaw_deg, self.pitch_deg, self.valid_s, self.down_s = "OK", 0.0, 0.0, None, None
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
        return pb.GetStatusResponse()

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
