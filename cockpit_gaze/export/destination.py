"""Where an export goes: private files, which appear together when all are whole."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cockpit_gaze.files import replacing
from cockpit_gaze.outputs import Kind, check_outputs
from cockpit_gaze.recorder import RecordedLog


@contextmanager
def writing(recorded: RecordedLog, outputs: Mapping[Path, Kind], overwrite: bool) -> Iterator[list[Path]]:
    """A scratch file for each output."""
    check_outputs(outputs.items(), recorded.paths(), overwrite)
    with ExitStack() as stack:
        # The first output is entered last, so that it is the one that a full disk's message names.
        yield [stack.enter_context(replacing(path, private=True)) for path in reversed(list(outputs))][::-1]
