"""Runs openbook from a checkout, with nothing but Python installed.

python3 run.py ask "QUESTION" PATH     any openbook command
python3 run.py test [PYTEST OPTIONS]   the tests
python3 run.py lint                    ruff, mypy and the import linter

The first run makes a virtual environment in .venv, and installs the project there.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
LINTERS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])


def install(extras: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = ENVIRONMENT / f"installed{extras}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing openbook{extras} into {ENVIRONMENT}", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True)
    command = [PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}{extras}"]
    if subprocess.call(command, stdout=sys.stderr):
        sys.exit("The installation failed; pip's own message is above.")
    stamp.write_text(wanted)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("openbook needs Python 3.11 or newer.")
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
