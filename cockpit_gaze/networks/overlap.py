"""Runs two networks at once, on two cores. OpenCV and ONNX Runtime let go of the GIL while they work."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

second_core = ThreadPoolExecutor(1, "networks")


def overlapped(read: Callable[[Item], Result], items: Sequence[Item], expect_two: bool) -> Iterator[Result]:
    """`map`, but if a second result is expected to be wanted, it is worked out beside the first."""
    second = second_core.submit(read, items[1]) if expect_two and len(items) > 1 else None
    for number, item in enumerate(items):
        yield second.result() if second and number == 1 else read(item)
