"""Runs openbook from a checkout, with nothing but Python installed.

python3 run.py ask "QUESTION" PATH     any openbook command
python3 run.py test [PYTEST OPTIONS]   the tests
python3 run.py lint                    ruff, mypy and the import linter

The first run makes a virtual environment in .venv, and installs the project there. Any Python 3 can start this file: it
looks for the version that .python-version names.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VERSION = (ROOT / ".python-version").read_text().strip()
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
LINTERS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])


def output_of(*command: object) -> str:
    """Empty if it fails, as a version manager's stand-in for a missing Python does."""
    if not shutil.which(str(command[0])):
        return ""
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    return "" if done.returncode else done.stdout.strip()


def is_right(*python: object) -> bool:
    return output_of(*python, "-c", "import sys; print(*sys.version_info[:2], sep='.')") == VERSION


def find_python() -> list:
    for python in ([sys.executable], [f"python{VERSION}"], ["py", f"-{VERSION}"]):
        if is_right(*python):
            return python
    found = output_of("uv", "python", "find", "--system", VERSION)
    if not found:
        sys.exit(f"openbook needs Python {VERSION}: get it from python.org, or with `uv python install {VERSION}`.")
    return [found]


def install(extras: str) -> None:
    if not is_right(PROGRAMS / "python"):
        python = find_python()
        print(f"Making {ENVIRONMENT} with Python {VERSION}", file=sys.stderr)
        if subprocess.call([*python, "-m", "venv", "--clear", ENVIRONMENT], cwd=ROOT, stdout=sys.stderr):
            shutil.rmtree(ENVIRONMENT, ignore_errors=True)  # Or the next run would take it for a sound one.
            sys.exit("The environment could not be made; Python's own message is above.")
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = ENVIRONMENT / f"installed{extras}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing openbook{extras} into {ENVIRONMENT}", file=sys.stderr)
    command = [PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}{extras}"]
    if subprocess.call(command, stdout=sys.stderr):
        sys.exit("The installation failed; pip's own message is above.")
    stamp.write_text(wanted)


def main(arguments: list) -> int:
    task = arguments[0] if arguments else ""
    install("[dev]" if task in ("test", "lint") else "")
    if task == "test":
        return subprocess.call([PROGRAMS / "python", "-m", "pytest", *arguments[1:]], cwd=ROOT)
    if task == "lint":
        return max(subprocess.call([PROGRAMS / program, *options], cwd=ROOT) for program, *options in LINTERS)
    return subprocess.call([PROGRAMS / "openbook", *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
