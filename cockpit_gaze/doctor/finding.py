"""One result of a check."""

from dataclasses import dataclass
from typing import Literal

Topic = Literal["cameras", "bandwidth", "sync", "exposure", "models", "speed"]


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "problem"]
    topic: Topic
    text: str
    remedy: str = ""

    def __str__(self) -> str:
        line = f"{self.level:8}{self.topic:10}{self.text}"
        return f"{line}\n{'remedy:':>17} {self.remedy}" if self.remedy else line
