"""The files of a credentials folder, which server and clients both read."""

import re
import ssl
from pathlib import Path

from cockpit_gaze.errors import GazeError
from cockpit_gaze.files import read_text

KEY, CERTIFICATE, TOKEN = "key.pem", "certificate.pem", "token"
# Clients trust this one certificate alone, so its name need not be the machine's, and any address works.
SERVER_NAME = "cockpit-gaze"
MAX_BYTES = 1_000_000


def read_certificate(folder: Path) -> bytes:
    text = read_text(folder / CERTIFICATE, MAX_BYTES)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, TypeError, ValueError) as error:
        raise GazeError(f"{folder / CERTIFICATE}: is not a PEM certificate; copy it again") from error
    return text.encode()


def read_authorization(folder: Path) -> str:
    """The value of the `authorization` header."""
    token = read_text(folder / TOKEN, MAX_BYTES).strip()
    if not re.fullmatch(r"[!-~]{32,512}", token):
        raise GazeError(f"{folder / TOKEN}: must hold 32 to 512 ASCII characters; `cockpit-gaze credentials` makes one")
    return f"Bearer {token}"
