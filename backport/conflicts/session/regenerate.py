"""Runs the project's commands that rebuild generated files."""

import os
import subprocess
import sys
from pathlib import Path

from backport.errors import NeedsPerson

_TOKEN_VARIABLES = ("GITHUB_TOKEN", "GH_TOKEN")


def run_generator(command: str, directory: Path) -> None:
    """Run a command from the config in a shell, with no token and no input. Raises if it fails."""
    result = subprocess.run(
        command,
        shell=True,
        cwd=directory,
        env={name: value for name, value in os.environ.items() if name not in _TOKEN_VARIABLES},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if result.returncode:
        output = result.stdout.decode(sys.getfilesystemencoding(), "replace").strip()[-2000:]
        raise NeedsPerson(f"`{command}` failed: {output}", "Resolve the other files first, then try again.")
