"""Hokuyo's SCIP 2.0 protocol. It does no I/O."""

from dataclasses import dataclass

import numpy as np

from cockpit_gaze.rig import Array

MAX_REPLY_BYTES = 16_000
SCANNING = b"99"


@dataclass(frozen=True)
class Reply:
    echo: bytes
    status: bytes
    lines: tuple[bytes, ...]
    """Without their checksums."""
    intact: bool

    @property
    def parameters(self) -> dict[str, str]:
        """Of `PP`, `VV` and `II`."""
        pairs = (line.decode("ascii", "replace").removesuffix(";").partition(":") for line in self.lines)
        return {name: value for name, _, value in pairs}

    def scan(self, steps: int) -> tuple[int, Array] | None:
        """The scanner's clock in milliseconds, and each step's millimetres or error code. None unless all is well."""
        if not (self.intact and self.status == SCANNING and self.lines and len(self.lines[0]) == 4):
            return None
        digits = np.frombuffer(b"".join(self.lines), np.uint8).astype(int) - 0x30
        if len(digits) != 4 + 3 * steps or not ((digits >= 0) & (digits < 64)).all():
            return None
        return int(digits[:4] @ (64 ** np.arange(4))[::-1]), digits[4:].reshape(-1, 3) @ [64**2, 64, 1]


class Parser:
    def __init__(self) -> None:
        self._unread = b""

    def feed(self, data: bytes) -> list[Reply]:
        """The replies that are now whole."""
        *blocks, unread = (self._unread + data).split(b"\n\n")
        self._unread = unread[-MAX_REPLY_BYTES:]
        return [_reply(block.lstrip(b"\n")) for block in blocks]


def _reply(block: bytes) -> Reply:
    echo, *lines = block.split(b"\n")
    worded = echo[:2] in (b"PP", b"VV", b"II")  # their checksums leave out the semicolon
    sums = (sum(line[:-1].removesuffix(b";" * worded)) for line in lines)
    intact = bool(lines) and all(line[-1] == total % 64 + 0x30 for line, total in zip(lines, sums, strict=True))
    return Reply(echo, lines[0][:2] if lines else b"", tuple(line[:-1] for line in lines[1:]), intact)
