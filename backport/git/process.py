"""Runs git. Private to this package.

A plan makes hundreds of plumbing calls and streams bytes through them, so those use `subprocess`, once or as
a long-lived process. Commands that reach a remote or a working tree go through GitPython.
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

from backport.errors import GitError, UsageError, excerpt
from backport.git import isolation

Env = Mapping[str, str]

BUFFERED: Env = {"GIT_FLUSH": "0"}  # for long output, which git would otherwise flush line by line
FATAL = 128  # the lowest exit code with which git says that it cannot go on
_OLDEST_VERSION = (2, 38)
_INSTALL_HINT = "Install git 2.38 or newer."
_MISSING_OBJECT = re.compile(r"unable to read|missing \w+ object|lazy fetch|promisor|bad object")


def decode(data: bytes) -> str:
    """Git's bytes as text. `encode` gives the same bytes back, even if they were not UTF-8."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


class Result(NamedTuple):
    """The exit code and output of a git command."""

    code: int
    out: bytes
    err: str


@functools.cache
def _executable() -> str:
    if os.name == "nt":  # otherwise a git.exe in the checkout would be found first
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    path = shutil.which(os.environ.get("GIT_PYTHON_GIT_EXECUTABLE") or "git")
    if not path:
        raise GitError("Git was not found on PATH.", _INSTALL_HINT)
    return os.path.abspath(path)


@functools.cache
def git_version() -> tuple[int, int]:
    """Git's major and minor version. Raises if git is missing or too old."""
    output = Runner(Path(_executable()).parent).text("version")
    match = re.search(r"(\d+)\.(\d+)", output)
    version = (int(match[1]), int(match[2])) if match else (0, 0)
    if version < _OLDEST_VERSION:
        raise UsageError(f"This is {output}, which cannot merge without a checkout.", _INSTALL_HINT)
    return version


def failure(command: str, stderr: str) -> GitError:
    """The error for a git command that failed."""
    hint = "Fix the cause that git names, then run the command again."
    if _MISSING_OBJECT.search(stderr):
        hint = "This clone lacks objects. Run without --offline, or `git fetch --refetch --no-filter`."
    return GitError(f"git {command} failed: {excerpt(stderr)}", hint)


def add_config(env: dict[str, str], key: str, value: str) -> None:
    """Set git config through the environment, so that it appears in no argument list and no file."""
    count = int(env.get("GIT_CONFIG_COUNT") or os.environ.get("GIT_CONFIG_COUNT") or 0)
    env[f"GIT_CONFIG_KEY_{count}"] = key
    env[f"GIT_CONFIG_VALUE_{count}"] = value
    env["GIT_CONFIG_COUNT"] = str(count + 1)


def trust_checkout(directory: Path) -> None:
    """Let this process use the checkout around `directory`, whoever owns it."""
    top = next((each for each in (directory, *directory.parents) if (each / ".git").exists()), directory)
    variables: dict[str, str] = {}
    add_config(variables, "safe.directory", top.as_posix())
    os.environ.update(variables)


class Runner:
    """Runs git in one directory. `env` is added to the environment, and is read anew for each command."""

    def __init__(self, directory: Path, env: Env | None = None) -> None:
        self.directory = directory
        self.env = {} if env is None else env

    def spawn(
        self, args: Sequence[str], env: Env | None = None, prefix: Sequence[str] = ()
    ) -> subprocess.Popen[bytes]:
        """Start git. `prefix` is a program to run it under."""
        isolated = isolation.inherited_variables() | isolation.overrides(isolation.PLUMBING_SETTINGS)
        return subprocess.Popen(
            [*prefix, _executable(), *args],
            cwd=self.directory,
            env={**isolated, **self.env, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def attempt(self, *args: str, stdin: bytes = b"", env: Env | None = None) -> Result:
        """Run git, and leave its exit code to the caller."""
        with self.spawn(args, env) as process:
            out, err = process.communicate(stdin)
        return Result(process.returncode, out, decode(err))

    def run(self, *args: str, stdin: bytes = b"", env: Env | None = None) -> bytes:
        """Run git, and return its output. Raises if it fails."""
        result = self.attempt(*args, stdin=stdin, env=env)
        if result.code:
            raise failure(args[0], result.err)
        return result.out

    def text(self, *args: str, stdin: str = "", env: Env | None = None) -> str:
        """Like `run`, but as text without its final line end."""
        return decode(self.run(*args, stdin=encode(stdin), env=env)).removesuffix("\n")


class Pipe:
    """A git process that answers one line at a time. It starts on first use, and again after a failure."""

    def __init__(self, runner: Runner, args: Sequence[str], prefix: Sequence[str] = ()) -> None:
        self._runner = runner
        self._args = args
        self._prefix = prefix
        self._process: Any = None
        self._errors = b""

    def ask(self, line: str) -> IO[bytes]:
        """Send a line, and return the stream from which to read the answer."""
        if self._process is None:
            self._start()
        self._drain_stderr()
        try:
            self._process.stdin.write(encode(line) + b"\n")
            self._process.stdin.flush()
        except OSError:
            raise self.died() from None
        answer: IO[bytes] = self._process.stdout
        return answer

    def next_answer(self) -> IO[bytes]:
        """The stream from which to read one more answer, after several lines were sent at once."""
        self._drain_stderr()
        answer: IO[bytes] = self._process.stdout
        return answer

    def died(self) -> GitError:
        """Close a process that stopped answering, and return the error to raise."""
        return failure(self._args[0], self.close())

    def close(self) -> str:
        """End the process, and return what it last wrote to stderr."""
        process = self._process
        if process is None:
            return ""
        self._process = None
        _set_blocking(process.stderr, True)
        _, errors = process.communicate()
        return decode(self._errors + errors)

    def _start(self) -> None:
        self._process = self._runner.spawn(self._args, prefix=self._prefix)
        self._errors = b""
        _set_blocking(self._process.stderr, False)

    def _drain_stderr(self) -> None:
        """Read git's warnings, which would otherwise fill the pipe and block it."""
        with contextlib.suppress(OSError, AttributeError):
            descriptor = self._process.stderr.fileno()
            if not os.get_blocking(descriptor):
                self._errors = os.read(descriptor, 1 << 16)


def _set_blocking(stream: IO[bytes], blocking: bool) -> None:
    with contextlib.suppress(OSError, AttributeError):  # Windows pipes support it only from Python 3.12
        os.set_blocking(stream.fileno(), blocking)


class Porcelain:
    """GitPython's commands in one directory. `settings` override the user's config."""

    def __init__(
        self, directory: Path, env: Env, settings: isolation.Settings = isolation.REMOTE_SETTINGS
    ) -> None:
        from git import Git  # slow to import, and an offline pick never needs it

        self._git = Git(directory)
        self._git.update_environment(**{**isolation.overrides(settings), **env})

    def attempt(
        self, command: str, *args: object, config: str | None = None, **options: object
    ) -> tuple[int, str, str]:
        """Run git, and return its exit code, stdout and stderr. `config` is a value for `git -c`."""
        method = getattr(self._git(c=config), command)
        code, output, errors = method(*args, **options, with_extended_output=True, with_exceptions=False)
        return code, output, errors

    def run(self, command: str, *args: object, **options: Any) -> str:
        """Run git, and return its output. Raises if it fails."""
        code, output, errors = self.attempt(command, *args, **options)
        if code:
            raise failure(command, errors)
        return output
