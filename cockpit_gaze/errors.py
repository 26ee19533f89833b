"""The one exception that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class GazeError(Exception):
    """Something that the user can put right. The message is one line: the thing, the cause, the remedy."""


@contextmanager
def reported_as(opening: object, *kinds: type[Exception]) -> Iterator[None]:
    """An error of one of these kinds becomes a `GazeError`, in which its own words follow `opening`."""
    try:
        yield
    except kinds as error:
        raise GazeError(f"{opening}: {getattr(error, 'strerror', None) or error}") from error
