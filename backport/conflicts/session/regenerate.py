"""Runs the project's commands that rebuild generated files."""

import subprocess
import sys
from pathlib import Path

from backport.errors import NeedsPerson
from backport.user_command import environment_without_secrets


def run_generator(command: str, directory: Path) -> None:
    """Run a command from the config in a shell, with no token and no input. Raises if it fails."""
    result = subprocess.run(
        command,
        shell=True,
        cwd=directory,
        env=environment_without_secrets(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if result.returncode:
        output = result.stdout.decode(sys.getfilesystemencoding(), "replace").strip()[-2000:]
        raise NeedsPerson(f"`{command}` failed: {output}", "Resolve the other files first, then try again.")
