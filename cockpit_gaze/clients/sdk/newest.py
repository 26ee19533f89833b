"""The newest sample, for a loop that runs at its own pace."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Generic

from cockpit_gaze.clients.sdk.clock import now_ns
from cockpit_gaze.clients.sdk.following import MAX_AGE_S, Kind


class Newest(Generic[Kind]):
    """Reads a `GazeClient`'s stream on a thread of its own, until the stream ends or the client is closed."""

    def __init__(self, samples: Iterator[Kind]) -> None:
        self._sample: Kind | None = None
        self._failure: Exception | None = None
        threading.Thread(target=self._read, args=(samples,), name="newest", daemon=True).start()

    def get(self, max_age_s: float = MAX_AGE_S) -> Kind | None:
        """Never waits. None if there is no sample that young, as while the service is away or hangs."""
        if self._failure:
            raise self._failure
        if (sample := self._sample) and (age_s := (now_ns() - sample.local_time_ns) / 1e9) <= max_age_s:
            return replace(sample, age_s=age_s, stale=False)
        return None

    def _read(self, samples: Iterator[Kind]) -> None:
        try:
            for sample in samples:
                self._sample = sample
        except Exception as error:
            self._failure = error
