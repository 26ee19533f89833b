"""`cockpit-gaze load demo`"""

import secrets
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from cockpit_gaze.cli.load.monitor import print_changes
from cockpit_gaze.cli.options import BrowserOption
from cockpit_gaze.cli.terminal import busy, open_page
from cockpit_gaze.files import filling, make_private_folder

DRIVERS = 4


def demo(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="For its files. Default: a temporary one.")] = None,
    browser: BrowserOption = True,
) -> None:
    """Show all of it with no car: simulate drivers, train on three, and monitor and report on a fourth."""
    out = out or Path(tempfile.gettempdir(), f"load-demo-{secrets.token_hex(4)}")
    with filling(out):
        make_private_folder(out, exist_ok=True)
        unseen = _show(out)
    replay = f'cockpit-gaze load monitor --replay "{unseen}" --model "{out / "model.json"}"'
    typer.echo(f"\nWrote {out / 'report.html'}. To serve this drive to your own program:\n  {replay}")
    if browser:
        open_page((out / "report.html").resolve().as_uri(), wait=True)


def _show(out: Path) -> Path:
    """Returns the drive that the model has not seen."""
    from cockpit_gaze.cli.load.drives import assessor_for, examples_in
    from cockpit_gaze.cli.load.reporting import report_on
    from cockpit_gaze.clients.driver_load.attention import Limits
    from cockpit_gaze.clients.driver_load.drive_file import DriveFile
    from cockpit_gaze.clients.driver_load.learners import Recipe, fit
    from cockpit_gaze.clients.driver_load.validation import HEADER, Scores

    typer.echo("These drives are SIMULATED. They show how the commands work, and nothing about real people.")
    with busy("Simulating"):
        *taught, unseen = (_simulate(number, out / f"driver-{number}") for number in range(1, DRIVERS + 1))
    examples, tested = (examples_in(paths, 2)[0] for paths in (taught, [unseen]))
    with busy("Training"):
        model = fit(examples, Recipe(), simulated=True)
    model.save(out / "model.json")
    file = DriveFile.load(unseen)
    typer.echo(f"\nThe monitor on {unseen}, whom the model has not seen:")
    print_changes(assessor_for(file, model, Limits()).whole(file.read()))
    page = report_on({unseen.name: file}, out / "model.json", Limits(), out / "readings.csv")
    page.section(
        "The model on this driver", "It was taught on three other simulated drivers, so the task is an easy one."
    )
    scores = Scores.of(tested.cognition == 1, model.decide(tested.features, tested.inputs).probability >= 0.5)
    page.table([name.capitalize() for name in HEADER], [scores.cells()])
    page.write(out / "report.html")
    return unseen


def _simulate(number: int, folder: Path) -> Path:
    from cockpit_gaze.clients.driver_load.measures import baseline_of
    from cockpit_gaze.clients.driver_load.recording import DriveRecorder
    from cockpit_gaze.clients.driver_load.simulated import COGNITION, TASKS, SimulatedDriver

    files = {"baseline": "baseline.json", "cognition": "cognition.csv", "tasks": "tasks.csv"}
    with DriveRecorder(folder, driver=str(number), simulated=True, **files) as recorder:
        recorder.write(SimulatedDriver(number).drive())
    baseline_of(SimulatedDriver(number).drive(180, eventful=False)).save(folder / files["baseline"])
    for key, intervals in (("cognition", COGNITION), ("tasks", TASKS)):
        rows = "".join(f"{each.start_s},{each.end_s},{each.name}\n" for each in intervals)
        (folder / files[key]).write_text("start_s,end_s,name\n" + rows, encoding="utf-8")
    return folder
