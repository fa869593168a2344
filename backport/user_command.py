"""Runs a shell command that the user configured, such as a build or a resolver.

The command gets no token, no git credentials and no terminal. This prevents accidents. It is not a sandbox.
"""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import IO, NamedTuple

from backport.credentials import token_variables
from backport.errors import redact
from backport.text.terminal import SCREEN, WIDTH

_TAIL_BYTES = SCREEN * WIDTH
_DRAIN_SECONDS = 2  # for the last output. A daemon that the command started may hold the pipe for ever.
_NETRC_FILES = (".netrc", "_netrc")
_NOT_FOUND_CODES = (126, 127)
_RUN_VARIABLE = "BACKPORT_RUN"  # marks the processes of one run
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")

_GIT_ACCESS_VARIABLE = re.compile(r"GIT_CONFIG\w*|GIT_ASKPASS|GIT_SSH\w*|SSH_ASKPASS|SSH_AUTH_SOCK")
_WORKFLOW_VARIABLE = re.compile(
    r"""
      ACTIONS_\w*TOKEN\w* | INPUT_\w*TOKEN
    | GITHUB_(ENV|PATH|OUTPUT|STATE|STEP_SUMMARY)   # files that steer the workflow's later steps
    """,
    re.X,
)


class CommandResult(NamedTuple):
    """Whether a command succeeded, and the last lines that it printed."""

    passed: bool
    output: str
    not_found: bool = False  # the shell could not find or start a program


def run_command(command: str, directory: Path, *, timeout: float, stdin: bytes = b"") -> CommandResult:
    """Run a command for at most `timeout` seconds. Then it is killed, with the processes that it started."""
    with tempfile.TemporaryDirectory(prefix="backport-") as scratch:
        input_path = Path(scratch, "input")
        input_path.write_bytes(stdin)
        with input_path.open("rb") as input_file:
            process = subprocess.Popen(
                command,
                shell=True,
                cwd=directory,
                env={**_isolated_environment(Path(scratch)), _RUN_VARIABLE: scratch},
                stdin=input_file,
                stdout=subprocess.PIPE,
                bufsize=0,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        tail = bytearray()
        reader = threading.Thread(target=_keep_tail, args=(process.stdout, tail), daemon=True)
        reader.start()
        code = _wait(process, timeout, scratch)
        reader.join(_DRAIN_SECONDS)
    output = _last_lines(bytes(tail))
    if code is None:
        output += f"\nThe command was stopped at its time limit of {timeout:g} seconds."
    elif code and not output:
        output = f"The command printed nothing, and exited with code {code}."
    return CommandResult(code == 0, output.strip("\n"), not_found=code in _NOT_FOUND_CODES)


def environment_without_secrets() -> dict[str, str]:
    """This process's environment without the variables that hold a token, or that steer a workflow."""
    tokens = token_variables()
    variables = {}
    for name, value in os.environ.items():
        if name not in tokens and not _WORKFLOW_VARIABLE.fullmatch(name):
            variables[name] = value
        elif name.startswith("GIT_CONFIG_VALUE_"):  # git fails if one of these numbered values is missing
            variables[name] = ""
    return variables


def _isolated_environment(empty_directory: Path) -> dict[str, str]:
    """An environment in which git and `gh` find none of the user's credentials."""
    variables = {}
    for name, value in environment_without_secrets().items():
        if not _GIT_ACCESS_VARIABLE.fullmatch(name):
            variables[name] = value
    variables["GIT_CONFIG_GLOBAL"] = str(empty_directory / "gitconfig")
    variables["GIT_CONFIG_NOSYSTEM"] = "1"
    variables["GIT_TERMINAL_PROMPT"] = "0"
    variables["GIT_SSH_COMMAND"] = "ssh -F none -o BatchMode=yes -o PreferredAuthentications=none"
    variables["GH_CONFIG_DIR"] = str(empty_directory / "gh")
    variables["NETRC"] = os.devnull
    if any((Path.home() / name).exists() for name in _NETRC_FILES):  # curl, and so git, looks only in HOME
        variables["HOME"] = str(_home_without_netrc(empty_directory / "home"))
    return variables


def _home_without_netrc(directory: Path) -> Path:
    """A directory of links to all else in the user's home, where a build finds its tools and caches."""
    directory.mkdir()
    for entry in Path.home().iterdir():
        if entry.name not in _NETRC_FILES:
            with contextlib.suppress(OSError):  # Windows may not allow links
                (directory / entry.name).symlink_to(entry, entry.is_dir())
    return directory


def _wait(process: subprocess.Popen[bytes], timeout: float, run_id: str) -> int | None:
    """The exit code, or None at the time limit. Ctrl-C ends the command too."""
    try:
        return process.wait(timeout)
    except subprocess.TimeoutExpired:
        return None
    finally:
        if process.returncode is None:
            _kill_all(process.pid, run_id)
        if sys.platform != "win32":  # also those whose parent has ended
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _kill_all(pid: int, run_id: str) -> None:
    """Kill a process, its descendants, and those that have left its family but still have its mark."""
    import psutil  # slow to import, and few runs need it

    processes = []
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        processes += [parent, *parent.children(recursive=True)]
    for each in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if each.environ().get(_RUN_VARIABLE) == run_id:
                processes.append(each)
    for each in processes:
        with contextlib.suppress(psutil.Error):
            each.kill()


def _keep_tail(pipe: IO[bytes], tail: bytearray) -> None:
    """Read a pipe to its end, and keep only the last bytes, since a build may print without end."""
    with pipe:
        while chunk := pipe.read(_TAIL_BYTES):
            tail[:] = (tail + chunk)[-_TAIL_BYTES:]


def _last_lines(tail: bytes) -> str:
    text = _COLOUR.sub("", tail.decode(errors="replace"))
    return redact("\n".join(text.rstrip().splitlines()[-SCREEN:]))
