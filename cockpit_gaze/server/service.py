"""The methods of `GazeService`."""

from collections.abc import Iterator

import grpc

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api import gaze_pb2_grpc
from cockpit_gaze.server.broadcast import Broadcast, Inbox, OverloadError
from cockpit_gaze.server.messages import angles_message, gaze_message
from cockpit_gaze.server.statistics import Statistics
from cockpit_gaze.tracking import Sample


class GazeService(gaze_pb2_grpc.GazeServiceServicer):
    def __init__(self, broadcast: Broadcast, statistics: Statistics) -> None:
        self._broadcast, self._statistics = broadcast, statistics
        self.failure: str | None = None  # why the samples ended, unless they ended well

    def StreamGaze(self, request: object, context: grpc.ServicerContext) -> Iterator[pb.StreamGazeResponse]:
        return map(gaze_message, self._samples(context))

    def StreamAngles(self, request: object, context: grpc.ServicerContext) -> Iterator[pb.StreamAnglesResponse]:
        return map(angles_message, self._samples(context))

    def GetStatus(self, request: object, context: grpc.ServicerContext) -> pb.GetStatusResponse:
        return self._statistics.message(clients=len(self._broadcast))

    def _samples(self, context: grpc.ServicerContext) -> Iterator[Sample]:
        inbox = Inbox()
        context.add_callback(lambda: inbox.put(None))
        try:
            with self._broadcast.subscription(inbox) as samples:
                yield from samples
        except OverloadError as error:
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, str(error))
        if self.failure:
            context.abort(grpc.StatusCode.UNAVAILABLE, self.failure)
