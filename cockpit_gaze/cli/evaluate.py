"""`cockpit-gaze evaluate`"""

import typer

from cockpit_gaze.cli.options import ModelOption, PeopleArgument
from cockpit_gaze.cli.terminal import busy


def evaluate(people: PeopleArgument, model: ModelOption = None) -> None:
    """Score a network on recordings with targets, without lamps or profiles."""
    from cockpit_gaze.calibration.people import looks_in, recordings_by_person
    from cockpit_gaze.calibration.samples import ValidationScores
    from cockpit_gaze.cli.loading import gazenet_for
    from cockpit_gaze.gazenet.lab_model import LabModel

    unseen = []
    for own in recordings_by_person(people).values():
        for mark, recording in own.items():
            gazenet = gazenet_for(recording.rig, model)
            with busy(f"Tracking {recording.folder}"):
                tried = [look for _, look in looks_in(recording, gazenet)]
            looks = list(filter(None, tried))
            scores = ValidationScores.of(looks) if looks else "0 frames"
            line = f"{recording.folder}: {scores}; {tried.count(None)} without a gaze"
            if isinstance(gazenet, LabModel) and mark in gazenet.settings.trained_on:
                line += "; the model was trained on it"
            else:
                unseen += looks
            typer.echo(line)
    if unseen:
        typer.echo(f"All that it was not trained on: {ValidationScores.of(unseen)}")
