"""Times commands, each from the same state."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

# A small parent, because a child's peak memory starts from its parent's.
_LAUNCHER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
for command in json.load(sys.stdin):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode not in json.loads(sys.argv[1]):
        sys.exit(f"{command[:4]}: {(done.stdout + done.stderr).decode()[-2000:]}")
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def git(where: Path, *args: str, stdin: str = "") -> str:
    return subprocess.run(
        ["git", "-C", where, *args], input=stdin, text=True, capture_output=True, check=True
    ).stdout.strip()


class Snapshot:
    """A repository's refs and objects. Those that one run leaves would save the next some work."""

    def __init__(self, path: Path) -> None:
        self.path, self.objects = path, Path(git(path, "rev-parse", "--absolute-git-dir"), "objects")
        self.files, self.refs = set(self.objects.rglob("*")), self._refs()
        self.bare = git(path, "rev-parse", "--is-bare-repository") == "true"

    def _refs(self) -> set[str]:
        return set(git(self.path, "for-each-ref", "--format=%(refname)").split())

    def restore(self) -> None:
        if not self.bare:
            git(self.path, "checkout", "-qf", "main")
            git(self.path, "status", "--porcelain")  # settles the index, as in a clone that is in use
            self.objects.parent.joinpath("FETCH_HEAD").unlink(missing_ok=True)
            git(self.path, "reflog", "expire", "--expire=now", "--all")
        git(
            self.path,
            "update-ref",
            "--stdin",
            stdin="".join(f"delete {ref}\n" for ref in self._refs() - self.refs),
        )
        for file in set(self.objects.rglob("*")) - self.files:
            if file.is_file():
                file.unlink()


@dataclass
class Tool:
    """`before` sets the state up, and `after` checks the result. Neither is timed."""

    name: str
    commands: Sequence[Sequence[object]]
    cwd: Path
    env: dict[str, str] = field(default_factory=dict)
    before: Callable[[], None] = lambda: None
    after: Callable[[], None] = lambda: None
    codes: Sequence[int] = (0,)
    most_runs: int = 100
    requests: list[object] = field(default_factory=list)  # the server's log
    times: list[float] = field(default_factory=list)
    megabytes: float = 0
    processes: int = 0
    asked: int = 0

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)

    def run(self, trace: Path | None = None) -> None:
        """A traced run counts git processes, warms the caches and records the answers. It is not timed."""
        self.before()
        self.requests.clear()
        env = {**os.environ, **self.env, **({"GIT_TRACE2": str(trace)} if trace else {})}
        launcher = [sys.executable, "-S", "-c", _LAUNCHER, json.dumps(list(self.codes))]
        commands = json.dumps([list(map(str, command)) for command in self.commands])
        done = subprocess.run(
            launcher, input=commands, cwd=self.cwd, env=env, text=True, stdout=subprocess.PIPE, check=True
        )
        seconds, kilobytes = map(float, done.stdout.split())
        self.asked = len(self.requests)
        if trace:
            self.processes = trace.read_bytes().count(b" version ") if trace.exists() else 0
            trace.unlink(missing_ok=True)
        else:
            self.times.append(seconds)
            self.megabytes = max(self.megabytes, kilobytes / 1024)
        self.after()


def alternate(tools: Sequence[Tool], runs: int, scratch: Path) -> None:
    for tool in tools:
        print(f"preparing: {tool.name}", file=sys.stderr)
        tool.run(scratch / "trace")
    for number in range(runs):
        for tool in (tool for tool in tools if number < tool.most_runs):
            tool.run()
