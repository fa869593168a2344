"""Runs git locally, once or as a long-lived process.

Not through GitPython, whose import alone would be a tenth of an offline run.
"""

import contextlib
import functools
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from backport.errors import GitError, UsageError

OLDEST = (2, 38)
Env = Mapping[str, str]
Process = subprocess.Popen[bytes]


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


class Done(NamedTuple):
    code: int
    out: bytes
    err: str


@functools.cache
def _executable() -> str:
    if os.name == "nt":  # else a git.exe in the checkout would win
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    if not (found := shutil.which(os.environ.get("GIT_PYTHON_GIT_EXECUTABLE") or "git")):
        raise GitError("Git was not found on PATH.", "Install git 2.38 or newer.")
    return os.path.abspath(found)


@functools.cache
def git_version() -> tuple[int, int]:
    shown = Runner(Path(_executable()).parent).text("version")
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

    def configure(self, key: str, value: str) -> None:
        """Set config for our git processes alone. It shows in no argument list and no file."""
        count = int(self.env.get("GIT_CONFIG_COUNT") or os.environ.get("GIT_CONFIG_COUNT") or 0)
        self.env[f"GIT_CONFIG_KEY_{count}"], self.env[f"GIT_CONFIG_VALUE_{count}"] = key, value
        self.env["GIT_CONFIG_COUNT"] = str(count + 1)

    def spawn(self, args: Sequence[str], env: Env | None = None, prefix: Sequence[str] = ()) -> Process:
        whole = {**os.environ, "LANGUAGE": "C", "LC_ALL": "C", **self.env, **(env or {})}
        pipe = subprocess.PIPE
        return subprocess.Popen(
            [*prefix, _executable(), *args],
            cwd=self.directory,
            env=whole,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        )

    def attempt(self, *args: str, stdin: bytes = b"", env: Env | None = None) -> Done:
        with self.spawn(args, env) as process:
            out, err = process.communicate(stdin)
        return Done(process.returncode, out, decode(err))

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
        self._process: Any = None
        self._errors = b""

    def ask(self, line: str) -> IO[bytes]:
        if self._process is None:
            self._process, self._errors = self._start(), b""
            with contextlib.suppress(OSError, AttributeError):  # not for Windows pipes before Python 3.12
                os.set_blocking(self._process.stderr.fileno(), False)
        process = self._process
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
            descriptor = self._process.stderr.fileno()
            if not os.get_blocking(descriptor):
                self._errors = os.read(descriptor, 1 << 16)

    def died(self) -> GitError:
        return failure(self._args, self.close())

    def close(self) -> str:
        """End the process, and return what it last wrote to stderr."""
        process, self._process = self._process, None
        if process is None:
            return ""
        with contextlib.suppress(OSError, AttributeError):
            os.set_blocking(process.stderr.fileno(), True)
        return decode(self._errors + process.communicate()[1])
