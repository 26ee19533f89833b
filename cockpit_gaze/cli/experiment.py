"""`cockpit-gaze experiment`"""

from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.api import DEFAULT_ADDRESS
from cockpit_gaze.cli.options import AddressOption, CredentialsOption, ModelOption, ProfileOption
from cockpit_gaze.errors import GazeError

app = typer.Typer(help="Run the target-capture experiment, and report on it.", no_args_is_help=True)


@app.command()
def run(
    participant: Annotated[str, typer.Option(metavar="NAME", help="With the seed, it decides the targets.")],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="The recording to write, or to resume.")],
    protocol: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: the paper's.")] = None,
    seed: Annotated[int | None, typer.Option(help="In place of the protocol's.")] = None,
    profile: Annotated[str | None, typer.Option(metavar="NAME", help="One of the service's profiles.")] = None,
    address: AddressOption = DEFAULT_ADDRESS,
    credentials: CredentialsOption = None,
) -> None:
    """Show a participant targets on a running service's pages. After an interruption, the same command goes on."""
    import asyncio

    from cockpit_gaze.clients import AsyncGazeClient
    from cockpit_gaze.clients.experiment.protocol import Protocol
    from cockpit_gaze.clients.experiment.session import run_experiment

    chosen = Protocol.load(protocol) if protocol else Protocol()
    chosen = chosen if seed is None else chosen.model_copy(update={"seed": seed})

    async def main() -> None:
        async with AsyncGazeClient(address, credentials=credentials, reconnect_s=0) as client:
            await run_experiment(client, chosen, participant, out, profile, typer.echo)

    asyncio.run(main())


@app.command()
def report(
    recording: Annotated[Path, typer.Argument(help="From `experiment run`, or any recording with a targets.csv.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write. Two CSV files go beside it.")],
    profile: ProfileOption = None,
    model: ModelOption = None,
) -> None:
    """Report accuracy, capture rates and maps. With --profile or --model, an experiment's frames are tracked again."""
    from cockpit_gaze.capture import Recording
    from cockpit_gaze.capture.targets import read_targets
    from cockpit_gaze.cli.loading import tracker_for
    from cockpit_gaze.cli.offline import refuse_to_overwrite, tracked
    from cockpit_gaze.clients.experiment import gathering
    from cockpit_gaze.clients.experiment.journal import heading_in
    from cockpit_gaze.clients.experiment.report import report_files, write_report
    from cockpit_gaze.tracking.table import message_of

    if out.suffix.lower() not in (".html", ".htm"):
        raise GazeError(f"{out}: must end in .html")
    opened, heading = Recording(recording), heading_in(recording)
    for path in report_files(out):
        refuse_to_overwrite(path, opened, profile, model)
    if not (targets := read_targets(opened)):
        raise GazeError(f"{recording / 'targets.csv'}: has no targets")
    again = bool(profile or model or not heading)
    samples = map(
        message_of, tracked(opened, tracker_for(opened.rig, profile, model), sorted(targets)) if again else ()
    )
    origin = f"Frames tracked with {f'the profile {profile.stem}' if profile else 'no profile'}"
    origin += f" and the model {model.stem}." if model else "."
    if heading:
        trials, name = gathering.stored(recording, targets, samples), heading.participant
        used = ", ".join(sorted({trial.profile or "none" for trial in trials.values()}))
        live = f"as measured during the experiment (profile: {used})."
        origin = f"{origin} Dwells, times, precision, data loss and heat maps are {live}" if again else f"Gaze {live}"
        if missing := heading.protocol.trials - len(trials):
            origin += f" {missing} of the protocol's {heading.protocol.trials} trials were not run, or are left out."
    else:
        trials, name = gathering.of_frames(opened.frames, targets, samples), recording.resolve().name
    typer.echo(f"{out}: {len(trials)} trials; {write_report(out, opened.rig, trials, name, origin)}")
