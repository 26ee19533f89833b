"""`cockpit-gaze experiment`"""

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

app = typer.Typer(description="Run the target-capture experiment, and report on it.", no_args_is_help=True)


@app.command()
def run(
    participant: Annotated[
        str, typer.Option(metavar="NAME", description="The participant's name. With the seed, it decides the targets.")
    ],
    out: Annotated[Path, typer.Option(metavar="FOLDER", description="The recording to write, or to resume.")],
    protocol: Annotated[
        Path | None, typer.Option(metavar="FILE", description="The protocol file. Default: the paper's protocol.")
    ] = None,
    seed: Annotated[int | None, typer.Option(description="A random seed, in place of the protocol's.")] = None,
    profile: Annotated[
        str | None,
        typer.Option(metavar="NAME", description="The name of a profile on the service. Default: the participant's."),
    ] = None,
    no_profile: Annotated[bool, typer.Option("--no-profile", description="Run uncalibrated.")] = False,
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
    folder: Annotated[Path, typer.Argument(description="The folder of `experiment run`, which may still be running.")],
    trials: Annotated[
        list[int], typer.Argument(description="Their numbers, from 0, as the runner and the report give them.")
    ],
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", description="The reason, which the report shows.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", description="Include these trials again.")] = False,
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
    recording: Annotated[
        Path, typer.Argument(description="From `experiment run`, or any recording with a targets.csv.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", description="The page to write. Two CSV files go beside it.")],
    profile: ProfileOption = None,
    no_profile: NoProfileOption = False,
    model: ModelOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Report accuracy, capture rates and maps. With --profile or --model, an experiment's frames are tracked again."""
    from cockpit_gaze.library.experiments import report_experiment

    typer.echo(f"{out}: {report_experiment(recording, out, profile, no_profile, model, overwrite, counted)}")
