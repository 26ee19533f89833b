"""Runs a command in this process, which is quicker than starting one, and lets it fail."""

from subprocess import CompletedProcess

from typer.testing import CliRunner

from cockpit_gaze.cli import app
from cockpit_gaze.errors import GazeError


def run(*arguments, typed=""):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=typed)
    if not isinstance(result.exception, GazeError | SystemExit | None):
        raise result.exception
    return CompletedProcess(arguments, result.exit_code, result.stdout, result.stderr + str(result.exception or ""))
