"""What commands show while they work. Progress goes to standard error, and only to a terminal."""

import logging
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from typing import TypeVar

import typer

Item = TypeVar("Item")


def counted(items: Iterable[Item], text: str, count: int | None = None) -> Iterable[Item]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    console = Console(stderr=True)
    return track(items, escape(text), count, console=console, transient=True, disable=not console.is_terminal)


def busy(text: str) -> AbstractContextManager[object]:
    from rich.console import Console
    from rich.markup import escape

    return Console(stderr=True).status(escape(text))


def busy_for_each(items: Iterator[Item], text: str) -> Iterator[Item]:
    """The spinner runs only while an item is made, so the caller may print between them."""
    while True:
        with busy(text):
            try:
                item = next(items)
            except StopIteration:
                return
        yield item


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        logging.getLogger(__name__).warning("%s", note)


def show_page(title: str, url: str, browser: bool) -> None:
    typer.echo(f"The {title} is at {url}")
    if browser:
        open_page(url)


def open_page(url: str, wait: bool = False) -> None:
    """Some browsers return only when they are closed, so `wait` is for a command that is about to end."""
    import webbrowser

    if sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:  # not in lynx
        (opening := threading.Thread(target=webbrowser.open, args=(url,), daemon=True)).start()
        if wait:
            opening.join()
