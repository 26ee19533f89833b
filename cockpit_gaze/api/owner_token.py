"""The token that pictures of the face need where a service has no credentials.

Each run makes a new one. It keeps it in a file that only its owner can read, where the owner's clients find it.
"""

import hmac
import logging
import os
import platform
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cockpit_gaze.api.access import checked_host
from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import make_private_folder, write_private

VARIABLE = "COCKPIT_GAZE_TOKEN"
NEEDED = (
    "the cameras' pictures need the owner's token; run this under the account that runs `serve`, or set"
    f" {VARIABLE} to the token in the console's address"
)

log = logging.getLogger(__name__)


def new_token() -> str:
    return secrets.token_urlsafe(32)


def authorizes(authorization: str, token: str) -> bool:
    return hmac.compare_digest(authorization.encode(errors="replace"), f"Bearer {token}".encode())


@contextmanager
def shared_with_owner(token: str, address: str) -> Iterator[None]:
    """A service account may have no home folder, and still serves."""
    path = None
    try:
        make_private_folder((path := _token_file(address)).parent, exist_ok=True)
        path.unlink(missing_ok=True)  # a killed server leaves its own behind
        write_private(path, token.encode())
    except (OSError, RuntimeError) as error:
        log.info("clients that store pictures will need %s: %s", VARIABLE, error, extra={"event": "token_not_stored"})
    try:
        yield
    finally:
        if path:
            with suppress(OSError):
                path.unlink()


def owner_token(address: str) -> str | None:
    """Of the service at this loopback address, if this account runs it or was given its token."""
    with suppress(GazeError, OSError, RuntimeError):
        path = _token_file(address)
        return os.environ.get(VARIABLE, "").strip() or path.read_text()
    return None


def _token_file(address: str) -> Path:
    """Named for the machine too, since a lab's machines may share their home folders."""
    host, _, port = address.rpartition(":")
    name = f"{platform.node()} {checked_host(host, protected=False)} {port}".replace(":", "-")
    return Path.home() / ".cache" / "cockpit-gaze" / "tokens" / name
