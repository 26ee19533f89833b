"""Starts or resumes one participant's experiment."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.clients import AsyncGazeClient, Presentation, ServiceStatus
from cockpit_gaze.clients.experiment.protocol import ExperimentProtocol, check_buttons_apart, plan
from cockpit_gaze.clients.experiment.runner import ExperimentRunner
from cockpit_gaze.clients.experiment.storage import ExperimentMetadata, TrialStore
from cockpit_gaze.errors import GazeError

MAX_NAME = 200


async def run_experiment(
    client: AsyncGazeClient,
    protocol: ExperimentProtocol,
    participant: str,
    folder: Path,
    profile: str | None = None,
    say: Callable[[str], object] = print,
) -> None:
    """`profile` names one of the service's, and is empty for none. Without it, the participant's own is used."""
    participant = _listed(protocol, participant)
    rig, status = await client.rig(), await client.status()
    if status.activity:  # before anything is changed under whoever has them
        raise GazeError(f"the screens are in use ({status.activity}); wait for that, or cancel it")
    trials = plan(protocol, participant, rig)
    store = TrialStore(
        folder,
        ExperimentMetadata(participant=participant, protocol=protocol.model_copy(update={"participants": []})),
        rig,
    )
    if not store.done:  # an experiment that is under way can no longer change its protocol
        check_buttons_apart(trials)
    if store.done == len(trials):
        store.begin()
    else:
        if profile is None:
            profile = _own_profile(participant, store, status, await client.profiles())
        with client.present() as pages:
            await _check_pictures(pages)
            if profile is not None:
                await client.set_profile(profile)
            store.begin()
            say(f"{folder}: {store.done} of {len(trials)} trials are done; {_named((await client.status()).profile)}")
            try:
                await ExperimentRunner(client, pages, store, trials, say).run()
            except (GazeError, OSError) as error:
                raise GazeError(f"{error}; {store.done} trials are saved, and the same command goes on") from error
            except asyncio.CancelledError:
                say(f"{folder}: stopped; the same command goes on")
                raise
    say(f"{folder}: all {len(trials)} trials are done")


def _own_profile(participant: str, store: TrialStore, status: ServiceStatus, names: Sequence[str]) -> str | None:
    """The profile to switch to, or None if the one in use is right. One that may be someone else's is never kept."""
    if status.unaccepted_calibration:
        raise GazeError("the latest calibration is not accepted yet; accept it, or say which --profile to use")
    if store.last:
        if store.last.profile != status.profile:
            raise GazeError(
                f"{store.folder}: its last trial used {_named(store.last.profile)}, but the service has"
                f" {_named(status.profile)}; choose with --profile NAME or --no-profile"
            )
        return None
    if own := [name for name in names if name.casefold() == participant.casefold()]:
        return None if status.profile in own else own[0]
    if status.calibrated:
        raise GazeError(
            f"the service has {_named(status.profile) if status.profile else 'a profile'}, which may be someone else's;"
            f" calibrate and accept one as {participant!r}, or choose with --profile NAME or --no-profile"
        )
    return None


async def _check_pictures(pages: Presentation) -> None:
    """A token that is missing is told of now, and not at the participant's first answer."""
    await pages.show(pb.Scene())
    await pages.ask_for_capture((await pages.event()).time_ns)
    while not (await pages.event()).HasField("capture"):
        pass


def _listed(protocol: ExperimentProtocol, participant: str) -> str:
    """The name as the protocol spells it, so that a typing error makes no new participant."""
    name = participant.strip()
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise GazeError(f"the participant's name must be one line of 1 to {MAX_NAME} characters")
    spellings = [each for each in protocol.participants or [name] if each.strip().casefold() == name.casefold()]
    if not spellings:
        raise GazeError(f"{name!r} is not among the protocol's participants; add the name, or check its spelling")
    return spellings[0].strip()


def _named(profile: str | None) -> str:
    return f"the profile {profile!r}" if profile else "no profile"
