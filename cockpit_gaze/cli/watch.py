"""`cockpit-gaze watch`"""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from cockpit_gaze.api import DEFAULT_ADDRESS
from cockpit_gaze.cli.options import AddressOption, CredentialsOption

if TYPE_CHECKING:
    from cockpit_gaze.clients import GazeSample


def watch(
    address: AddressOption = DEFAULT_ADDRESS,
    credentials: CredentialsOption = None,
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="Default: every sample.")] = None,
) -> None:
    """Print a running service's samples, one to a line."""
    from cockpit_gaze.clients import GazeClient

    with suppress(KeyboardInterrupt), GazeClient(address, credentials=credentials) as client:
        for sample in client.gaze(rate):
            if sample.gap:
                typer.echo(f"gap of {sample.gap.duration_s:.2f} s" + ", reconnected" * sample.gap.reconnected)
            typer.echo(describe(sample) + f"  stale by {sample.age_s:.1f} s" * sample.stale)


def describe(sample: "GazeSample") -> str:
    from cockpit_gaze.api.scene import describe_point

    line = f"frame {sample.frame:5}  {sample.status:11}"
    if sample.gaze is None:
        return line.rstrip()
    angles = f"yaw {sample.gaze.yaw_deg:+5.1f}°  pitch {sample.gaze.pitch_deg:+5.1f}°  ±{sample.uncertainty_deg:.1f}°"
    line = f"{line}  {describe_point(sample.point):23}  {angles}  {sample.method} {sample.camera}"
    return f"{line}  in {', '.join(sample.areas)}" if sample.areas else line
