"""Runs git, once or as a long-lived process."""

import contextlib
import functools
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from backport.errors import GitError, UsageError

OLDEST = (2, 38)
Env = Mapping[str, str]


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


class Done(NamedTuple):
    code: int
    out: bytes
    err: str


@functools.cache
def _gitpython() -> Any:
    try:
        from git import Git  # runs git, and raises when there is none
    except ImportError:
        raise GitError("Git was not found on PATH.", "Install git 2.38 or newer.") from None
    return Git


@functools.cache
def git_version() -> tuple[int, int]:
    shown = _gitpython()().version()
    found = re.search(r"(\d+)\.(\d+)", shown)
    version = (int(found[1]), int(found[2])) if found else (0, 0)
    if version < OLDEST:
        raise UsageError(
            f"This is {shown}, which cannot merge without a checkout.", "Install git 2.38 or newer."
        )
    return version


def failure(args: Sequence[str], stderr: str) -> GitError:
    hint = "Fix the cause that git names, then run the command again."
    if re.search(r"unable to read|missing \w+ object|lazy fetch|promisor|bad object", stderr):
        hint = "This clone lacks objects. Run without --offline, or `git fetch --refetch --no-filter`."
    return GitError(f"git {args[0]} failed: {stderr.strip()[-2000:] or 'no message'}", hint)


class Runner:
    """Git in one directory, with one environment."""

    def __init__(self, directory: Path, env: Env | None = None) -> None:
        self.directory, self.env = directory, dict(env or {})
        self._git = _gitpython()(directory)

    def configure(self, key: str, value: str) -> None:
        """Set config for our git processes alone. It shows in no argument list and no file."""
        count = int(self.env.get("GIT_CONFIG_COUNT") or os.environ.get("GIT_CONFIG_COUNT") or 0)
        self.env[f"GIT_CONFIG_KEY_{count}"], self.env[f"GIT_CONFIG_VALUE_{count}"] = key, value
        self.env["GIT_CONFIG_COUNT"] = str(count + 1)

    def spawn(self, args: Sequence[str], env: Env | None = None, prefix: Sequence[str] = ()) -> Any:
        """GitPython's handle on a running git. Dropping it ends the process."""
        command = [*prefix, self._git.GIT_PYTHON_GIT_EXECUTABLE, *args]
        return self._git.execute(
            command, as_process=True, istream=subprocess.PIPE, env={**self.env, **(env or {})}
        )

    def attempt(self, *args: str, stdin: bytes = b"", env: Env | None = None) -> Done:
        handle = self.spawn(args, env)
        out, err = handle.proc.communicate(stdin)
        return Done(handle.proc.returncode, out, decode(err))

    def run(self, *args: str, stdin: bytes = b"", env: Env | None = None) -> bytes:
        done = self.attempt(*args, stdin=stdin, env=env)
        if done.code:
            raise failure(args, done.err)
        return done.out

    def text(self, *args: str, stdin: str = "", env: Env | None = None) -> str:
        """The output, less its final line end."""
        return decode(self.run(*args, stdin=encode(stdin), env=env)).removesuffix("\n")


class Pipe:
    """A git process that answers one line at a time. It starts on first use, and again after a failure."""

    def __init__(
        self, runner: Runner, args: Sequence[str], env: Env | None = None, prefix: Sequence[str] = ()
    ) -> None:
        self._start = functools.partial(runner.spawn, args, env, prefix)
        self._args = args
        self._handle: Any = None
        self._errors = b""

    def ask(self, line: str) -> IO[bytes]:
        if self._handle is None:
            self._handle, self._errors = self._start(), b""
            with contextlib.suppress(OSError, AttributeError):  # not for Windows pipes before Python 3.12
                os.set_blocking(self._handle.proc.stderr.fileno(), False)
        process = self._handle.proc
        self._drain()
        try:
            process.stdin.write(encode(line) + b"\n")
            process.stdin.flush()
        except OSError:
            raise self.died() from None
        answer: IO[bytes] = process.stdout
        return answer

    def _drain(self) -> None:
        """Warnings that nobody reads would fill the pipe and block git."""
        with contextlib.suppress(OSError, AttributeError):
            descriptor = self._handle.proc.stderr.fileno()
            if not os.get_blocking(descriptor):
                self._errors = os.read(descriptor, 1 << 16)

    def died(self) -> GitError:
        return failure(self._args, self.close())

    def close(self) -> str:
        """End the process, and return what it last wrote to stderr."""
        handle, self._handle = self._handle, None
        if handle is None:
            return ""
        with contextlib.suppress(OSError, AttributeError):
            os.set_blocking(handle.proc.stderr.fileno(), True)
        return decode(self._errors + handle.proc.communicate()[1])
