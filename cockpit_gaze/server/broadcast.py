"""Hands each sample to every subscriber, without ever waiting for one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue

from cockpit_gaze.tracking import Sample

MAX_SUBSCRIBERS = 64
MAX_BACKLOG = 600  # samples; ten seconds at 60 Hz

Inbox = SimpleQueue[Sample | None]  # None ends it


class OverloadError(Exception):
    """A subscriber is one too many, or too slow."""


class Broadcast:
    def __init__(self) -> None:
        self.subscribed = threading.Event()
        self._inboxes: set[Inbox] = set()
        self._lock = threading.Lock()
        self._closed = False

    def __len__(self) -> int:
        return len(self._inboxes)

    def publish(self, sample: Sample) -> None:
        with self._lock:
            for inbox in list(self._inboxes):
                if inbox.qsize() < MAX_BACKLOG:
                    inbox.put(sample)
                else:
                    self._inboxes.remove(inbox)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for inbox in self._inboxes:
                inbox.put(None)

    @contextmanager
    def subscription(self, inbox: Inbox) -> Iterator[Iterator[Sample]]:
        """Every sample from now on. Putting None into `inbox` ends them early."""
        with self._lock:
            if len(self._inboxes) >= MAX_SUBSCRIBERS:
                raise OverloadError(f"the server already has its limit of {MAX_SUBSCRIBERS} streams")
            self._inboxes.add(inbox)
            if self._closed:
                inbox.put(None)
        self.subscribed.set()
        try:
            yield self._samples(inbox)
        finally:
            with self._lock:
                self._inboxes.discard(inbox)

    def _samples(self, inbox: Inbox) -> Iterator[Sample]:
        while (sample := inbox.get()) is not None:
            if inbox not in self._inboxes:
                raise OverloadError(f"the client fell {MAX_BACKLOG} samples behind; read the stream as it comes")
            yield sample
