"""Long work: telling how far it has come, and running coroutines side by side."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, TypeVar

Result = TypeVar("Result")
Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Passes on items, of which it is told the title and the number, and may show how far they have come."""


def unshown(items: Iterable[Any], title: str, count: int) -> Iterable[Any]:
    return items


async def first_of(*work: Coroutine[Any, Any, Result]) -> Result:
    """The result or error of whichever ends first. The others have been cancelled and have ended by then."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task in done).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
