"""The terminal of whoever attends a drive. It has threads of its own, so that it can hold up no stop."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from cockpit_gaze.clients.wheelchair.chain import Chain

STDIN, STDOUT = 0, 1  # Python's own streams have locks, which a thread that is still reading would hold at exit


@contextmanager
def attended(chain: Chain) -> Iterator[threading.Event]:
    """Gives an event that is set when the terminal's input ends."""
    ended = threading.Event()

    def listen() -> None:
        with suppress(OSError):
            while typed := os.read(STDIN, 4096):
                if (word := typed.strip().lower()) == b"again":
                    chain.forget_stop_line()
                elif word != b"go":  # no toggle: a second press in a panic must not arm again
                    chain.disarm()
                elif stop := chain.arm():
                    _say(f"cannot arm: {stop.explained}")
        ended.set()

    def tell() -> None:
        told, line, was_missing = "", chain.stop_line, True
        _say("Type go and Enter to arm. Enter alone disarms. Ctrl-C ends, and hands the joystick back.")
        while not ended.wait(0.1):
            missing = line is None or line.missing is not None
            if line and was_missing and not missing:
                _say(f"A look at or below {line.gaze_deg:.0f}° now stops the chair. Type again to show the looks anew.")
            was_missing = missing
            state = f"stopped: {stop.explained}" if (stop := chain.stop) else "free to drive"
            if (state := state + " (armed)" * chain.armed) != told:
                _say(told := state)
        _say("Ending. Let go of the joystick, which is about to be handed back.")

    for target in (listen, tell):
        threading.Thread(target=target, daemon=True).start()
    try:
        yield ended
    finally:
        ended.set()


def _say(line: str) -> None:
    with suppress(OSError):
        os.write(STDOUT, f"{line}\n".encode())
