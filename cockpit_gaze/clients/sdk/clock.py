"""How the server's clock stands to this machine's."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

now_ns = time.perf_counter_ns


class Probe(NamedTuple):
    sent_ns: int
    server_ns: int
    received_ns: int

    @property
    def round_trip_ns(self) -> int:
        return self.received_ns - self.sent_ns

    @property
    def offset_ns(self) -> int:
        return self.server_ns - (self.sent_ns + self.received_ns) // 2


@dataclass(frozen=True)
class ClockOffset:
    offset_ns: int
    """The server's clock less `now_ns`, from the quickest probe. It is wrong by at most half of `round_trip_ns`."""
    spread_ns: int
    """The standard deviation of all the probes' offsets."""
    round_trip_ns: int
    measured_ns: int
    run_id: str

    @classmethod
    def of(cls, probes: Sequence[Probe], run_id: str) -> Self:
        best = min(probes, key=lambda probe: probe.round_trip_ns)
        spread_ns = round(statistics.pstdev(probe.offset_ns - best.offset_ns for probe in probes))
        return cls(best.offset_ns, spread_ns, best.round_trip_ns, best.received_ns, run_id)

    def drift_ppm(self, earlier: "ClockOffset") -> float:
        """How much faster the server's clock runs. Measure minutes apart, or the round trips' noise swamps it."""
        return 1e6 * (self.offset_ns - earlier.offset_ns) / (self.measured_ns - earlier.measured_ns)
