"""Starts or resumes one participant's experiment."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from cockpit_gaze.clients import AsyncGazeClient
from cockpit_gaze.clients.experiment.journal import Heading, Journal
from cockpit_gaze.clients.experiment.plan import plan
from cockpit_gaze.clients.experiment.protocol import Protocol
from cockpit_gaze.clients.experiment.runner import Runner
from cockpit_gaze.errors import GazeError

MAX_NAME = 200


async def run_experiment(
    client: AsyncGazeClient,
    protocol: Protocol,
    participant: str,
    folder: Path,
    profile: str | None = None,
    say: Callable[[str], object] = print,
) -> None:
    """`profile` names one of the service's. Without it, the one in use stays."""
    participant = _listed(protocol, participant)
    rig, status = await client.rig(), await client.status()
    if status.activity:  # before anything is changed under whoever has them
        raise GazeError(f"the screens are in use ({status.activity}); wait for that, or cancel it")
    trials = plan(protocol, participant, rig)
    journal = Journal(
        folder, Heading(participant=participant, protocol=protocol.model_copy(update={"participants": []})), rig
    )
    if journal.done < len(trials):
        if profile is not None:
            await client.set_profile(profile)
        elif status.unaccepted_calibration:
            raise GazeError("the latest calibration is not accepted yet; accept it, or say which --profile to use")
        elif journal.last and journal.last.profile != status.profile:
            raise GazeError(
                f"{folder}: its last trial used {_named(journal.last.profile)}, but the service has"
                f" {_named(status.profile)}; say which with --profile"
            )
        say(f"{folder}: {journal.done} of {len(trials)} trials are done; {_named((await client.status()).profile)}")
        try:
            with client.present() as pages:
                await Runner(client, pages, journal, say).run(trials)
        except (GazeError, OSError) as error:
            raise GazeError(f"{error}; {journal.done} trials are saved, and the same command goes on") from error
        except asyncio.CancelledError:
            say(f"{folder}: stopped; the same command goes on")
            raise
    say(f"{folder}: all {len(trials)} trials are done")


def _listed(protocol: Protocol, participant: str) -> str:
    """As the protocol spells it, so that a slip in a name makes no new participant."""
    name = participant.strip()
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise GazeError(f"the participant's name must be one line of 1 to {MAX_NAME} characters")
    spellings = [each for each in protocol.participants or [name] if each.strip().casefold() == name.casefold()]
    if not spellings:
        raise GazeError(f"{name!r} is not among the protocol's participants; add the name, or check its spelling")
    return spellings[0].strip()


def _named(profile: str | None) -> str:
    return f"the profile {profile!r}" if profile else "no profile"
