"""Sets up `.venv` beside this file, and runs the tests or a `cockpit-gaze` command in it.

python run.py demo     or any other command, with its arguments
python run.py test     further arguments go to pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extra: str) -> None:
    """Does nothing if this extra was installed from the present pyproject.toml."""
    project, stamp = (ROOT / "pyproject.toml").read_bytes(), ENVIRONMENT / f"installed-{extra or 'base'}"
    if stamp.exists() and stamp.read_bytes() == project:
        return
    print("Installing into .venv ...", flush=True)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    requirement = f".[{extra}]" if extra else "."
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", requirement], cwd=ROOT):
        sys.exit("error: pip could not install cockpit-gaze; its message is above")
    stamp.write_bytes(project)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("error: cockpit-gaze needs Python 3.11 or later")
    if arguments[:1] == ["test"]:
        install("test")
        command = subprocess.Popen([PYTHON, "-m", "pytest", "-n2", "--dist=loadfile", *arguments[1:]], cwd=ROOT)
    else:
        install("")
        command = subprocess.Popen([PYTHON, "-m", "cockpit_gaze", *arguments])
    try:
        return command.wait()
    except KeyboardInterrupt:  # the command had the Ctrl-C too, and is tidying up
        return command.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
