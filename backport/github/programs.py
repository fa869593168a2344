"""Asks the `gh` and `ssh` programs about the user's settings. Private to this package."""

import subprocess
from collections.abc import Mapping

_TIMEOUT = 20  # seconds


def output_of(*command: str, env: Mapping[str, str] | None = None) -> str:
    """What a program prints. Empty if it is missing or fails."""
    try:
        return subprocess.run(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT,
            check=True,
        ).stdout
    except (OSError, ValueError, subprocess.SubprocessError):
        return ""
