"""`cockpit-gaze experiment`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.api import DEFAULT_ADDRESS
from cockpit_gaze.cli.options import (
    AddressOption,
    CredentialsOption,
    ModelOption,
    NoProfileOption,
    OverwriteOption,
    ProfileOption,
)
from cockpit_gaze.cli.terminal import counted
from cockpit_gaze.errors import GazeError
from cockpit_gaze.outputs import Kind, check_outputs

app = typer.Typer(help="Run the target-capture experiment, and report on it.", no_args_is_help=True)


@app.command()
def run(
    participant: Annotated[str, typer.Option(metavar="NAME", help="With the seed, it decides the targets.")],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="The recording to write, or to resume.")],
    protocol: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: the paper's.")] = None,
    seed: Annotated[int | None, typer.Option(help="In place of the protocol's.")] = None,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="One of the service's. Default: the participant's.")
    ] = None,
    no_profile: Annotated[bool, typer.Option("--no-profile", help="Run uncalibrated.")] = False,
    address: AddressOption = DEFAULT_ADDRESS,
    credentials: CredentialsOption = None,
) -> None:
    """Show a participant targets on a running service's pages. After an interruption, the same command goes on."""
    import asyncio

    from cockpit_gaze.clients import AsyncGazeClient
    from cockpit_gaze.clients.experiment.launch import run_experiment
    from cockpit_gaze.clients.experiment.protocol import ExperimentProtocol

    if profile and no_profile:
        raise GazeError("give either --profile NAME or --no-profile")
    chosen = ExperimentProtocol.load(protocol) if protocol else ExperimentProtocol()
    chosen = chosen if seed is None else chosen.model_copy(update={"seed": seed})

    async def main() -> None:
        async with AsyncGazeClient(address, credentials=credentials, reconnect_s=0) as client:
            await run_experiment(client, chosen, participant, out, "" if no_profile else profile, typer.echo)

    asyncio.run(main())


@app.command()
def exclude(
    folder: Annotated[Path, typer.Argument(help="From `experiment run`, which may still be running.")],
    trials: Annotated[list[int], typer.Argument(help="Their numbers, from 0, as the runner and the report give them.")],
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="For the report.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take them back in.")] = False,
) -> None:
    """Leave trials out of the report, calibration and training. Nothing is deleted."""
    from cockpit_gaze.api.scene import describe_point
    from cockpit_gaze.clients.experiment import storage

    if undo == (reason is not None):
        raise GazeError("give either --reason TEXT or --undo")
    for number, trial in storage.exclude(folder, trials, reason).items():
        told = f"trial {number} (block {trial.block}, {describe_point(trial.target)}, {trial.utc})"
        typer.echo(f"{told} {'counts again' if undo else 'is excluded'}")


@app.command()
def report(
    recording: Annotated[Path, typer.Argument(help="From `experiment run`, or any recording with a targets.csv.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write. Two CSV files go beside it.")],
    profile: ProfileOption = None,
    no_profile: NoProfileOption = False,
    model: ModelOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Report accuracy, capture rates and maps. With --profile or --model, an experiment's frames are tracked again."""
    from cockpit_gaze.capture import Recording
    from cockpit_gaze.capture.recording import read_targets
    from cockpit_gaze.clients.experiment import dataset
    from cockpit_gaze.clients.experiment.report import report_files, write_report
    from cockpit_gaze.clients.experiment.storage import read_metadata, read_trials
    from cockpit_gaze.library.recordings import tracked
    from cockpit_gaze.library.tracker import load_pipeline
    from cockpit_gaze.recorder import ReplayTracker
    from cockpit_gaze.rig import Rig
    from cockpit_gaze.tracking.table import message_of

    if out.suffix.lower() not in (".html", ".htm"):
        raise GazeError(f"{out}: must end in .html")
    metadata, outputs = (
        read_metadata(recording),
        zip(report_files(out), (Kind.REPORT, Kind.FIGURES, Kind.TRIALS), strict=True),
    )
    # An experiment in which every trial timed out has no pictures, and so is no recording.
    opened = Recording(recording) if not metadata or any(trial.moment for trial in read_trials(recording)) else None
    check_outputs(outputs, [*(opened.paths if opened else ()), profile, model], overwrite)
    rig, targets = (opened.rig, read_targets(opened)) if opened else (Rig.load(recording / "rig.toml"), {})

    def tracking(opened: Recording) -> dataset.TrackedFrames:
        load = partial(load_pipeline, rig, model=model)
        tracker = load(profile) if profile or no_profile else ReplayTracker(recording, load)
        name = profile.stem if profile else None
        if isinstance(tracker, ReplayTracker):
            name = ", ".join(sorted({each for frame in targets if (each := tracker.in_use(frame)[1])}))
        samples = map(message_of, tracked(opened, tracker, sorted(targets), counted))
        return dataset.TrackedFrames(samples, name, model.stem if model else None)

    if metadata:
        data = dataset.of_experiment(
            recording, metadata, targets, tracking(opened) if opened and (profile or no_profile or model) else None
        )
    elif opened and targets:
        data = dataset.of_recording(recording, opened.frames, targets, tracking(opened))
    else:
        raise GazeError(f"{recording / 'targets.csv'}: has no targets")
    typer.echo(f"{out}: {write_report(out, rig, data)}")
