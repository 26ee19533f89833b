"""How the latest procedure ended, in the words that the console and the target pages share."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.quality import Quality
from cockpit_gaze.tracking import Profile

Result = pb.CalibrateResponse | pb.ValidateResponse | pb.CheckDriftResponse
GRADES = {pb.GRADE_GOOD: ("is good", "good"), pb.GRADE_FAIR: ("is fair", "warning"), pb.GRADE_FAILED: ("failed", "bad")}


@dataclass(frozen=True)
class Outcome:
    procedure: str
    person: str | None
    profile: Profile | None  # the one that was measured
    result: Result | None = None  # None if it failed or was cancelled
    failure: str | None = None
    pending: bool = False  # a calibration that is not yet accepted
    time: datetime = field(default_factory=datetime.now)

    def summary(self) -> dict[str, Any]:
        """`kind` is a class of the pages' theme."""
        (verdict, kind), result = self._verdict(), self.result
        nobody = (
            "No name given" if self.procedure == "Calibration" else "Unsaved profile" if self.profile else "No profile"
        )
        calibrated = isinstance(result, pb.CalibrateResponse)
        return {
            "verdict": ("Not yet accepted. " if self.pending else "Accepted. ") * calibrated + verdict,
            "kind": kind,
            "person": self.person,
            "byline": f"{self.person or nobody}, {self.time:%Y-%m-%d at %H:%M:%S}",
            "detail": str(Quality.of_message(result.validation.quality)) if result else self.failure,
            "pending": self.pending,
        }

    def marker(self) -> str:
        """For the recording."""
        verdict = ""
        if isinstance(self.result, pb.CheckDriftResponse):
            verdict = " passed" if self.result.passed else " failed"
        return f"{self.procedure}{verdict}: {self.summary()['detail']}"

    def _verdict(self) -> tuple[str, str]:
        if self.result is None:
            return (
                (f"{self.procedure} failed", "bad") if self.failure else (f"{self.procedure} was cancelled", "warning")
            )
        if isinstance(self.result, pb.CheckDriftResponse):
            word, kind = ("passed", "good") if self.result.passed else ("failed", "bad")
            return f"{self.procedure} {word}, at a limit of {self.result.limit_deg:.1f}°", kind
        (words, kind), shortfall = GRADES[self.result.validation.grade], self.result.validation.shortfall
        return f"{self.procedure} {words}" + f": {shortfall}" * bool(shortfall), kind
