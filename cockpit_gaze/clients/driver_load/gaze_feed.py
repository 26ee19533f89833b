"""Gaze from the gaze service."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

from cockpit_gaze.clients import AngleSample, GazeClient, ServiceError
from cockpit_gaze.clients.driver_load.drive import Eyes, Series, target_name
from cockpit_gaze.clients.driver_load.feeds import Feed, clock_s, series_of

log = logging.getLogger(__name__)


class GazeFeed(Feed):
    def __init__(self, client: GazeClient) -> None:
        self._client, areas = client, client.rig().areas
        self._codes = {
            name: code for code, name in enumerate(dict.fromkeys(["", *(target_name(a.name) for a in areas)]))
        }
        self._has_areas, self.targets = bool(areas), tuple(self._codes)
        super().__init__()

    def __exit__(self, *_: object) -> None:
        self._client.close()
        super().__exit__()

    def _receive(self) -> Iterator[AngleSample]:
        while not self._closing.is_set():
            cause = f"{self._client.address}: the gaze has ended"
            try:
                yield from self._client.angles()
            except ServiceError as error:
                cause = str(error)
            if not self._closing.wait(1):
                log.warning("%s; waiting for more", cause)
                while not (self._closing.wait(1) or self._serving()):
                    pass

    def _serving(self) -> bool:
        try:
            return self._client.status().state in ("waiting", "running")
        except (ServiceError, ValueError):  # the second is gRPC's word for a channel that was just closed
            return False

    def _signals(self, items: list[AngleSample]) -> list[Mapping[str, Series]]:
        found = series_of((clock_s(sample.local_time_ns), self._values(sample)) for sample in items)
        self.targets = tuple(self._codes)
        return [found]

    def _values(self, sample: AngleSample) -> dict[str, float | None]:
        gaze = sample.gaze
        values: dict[str, Any] = {
            "eyes": Eyes.of(sample.status),
            "gaze_yaw_deg": gaze and gaze.yaw_deg,
            "gaze_pitch_deg": gaze and gaze.pitch_deg,
            "head_yaw_deg": sample.head and sample.head.yaw_deg,
            "pupil_diameter_mm": gaze and sample.pupil_diameter_mm,
        }
        if self._has_areas:
            values["target"] = gaze and self._codes.setdefault(target_name("|".join(sample.areas)), len(self._codes))
        return values
