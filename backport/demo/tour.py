"""Runs the real commands on the sample repository, as a release manager would."""

import contextlib
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from backport.demo import sample
from backport.demo.bots import Azure
from backport.demo.project import Project, Request
from backport.demo.server import StandIn
from backport.errors import BackportError
from backport.model import Json
from backport.views.text.terminal import style

_OWN_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_COMMITTER_NAME": "Release Manager",
    "GIT_COMMITTER_EMAIL": "release-manager@example.com",
}


@dataclass
class Tour:
    project: Project
    clone: Path
    env: dict[str, str]
    say: Callable[[str], None]
    steps: list[Json] = field(default_factory=list)

    def tell(self, text: str) -> None:
        self.say("\n" + style(f"# {text}", "cyan"))

    def run(self, line: str, expected: int = 0) -> None:
        self.say(style(f"$ backport {line}", "bold"))
        command = [sys.executable, "-P", "-m", "backport", *shlex.split(line)]
        done = subprocess.run(
            command,
            cwd=self.clone,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        self.say(done.stdout + done.stderr)
        self.steps.append(
            {"command": f"backport {line}", "exit_code": done.returncode, "output": done.stdout}
        )
        if done.returncode != expected:
            message = f"`backport {line}` gave exit code {done.returncode}, not {expected}. {done.stderr}"
            raise BackportError(message, "Please report this, with the output above.")


@contextlib.contextmanager
def sealed() -> Iterator[None]:
    """The sample must not depend on the user's git config, hooks or signing key."""
    before = dict(os.environ)
    for name in before:
        if name.startswith(("GIT_", "GITHUB_", "GH_")) and name not in (
            "GIT_EXEC_PATH",
            "GIT_PYTHON_GIT_EXECUTABLE",
        ):
            del os.environ[name]
    os.environ.update(_OWN_GIT)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def give(folder: Path, say: Callable[[str], None]) -> tuple[list[Json], Request]:
    """The commands that ran, and the pull request that they opened."""
    with sealed(), contextlib.ExitStack() as cleanup:
        project = sample.build(folder / "github.git")
        cleanup.callback(project.close_files)
        cleanup.callback((server := StandIn(project)).stop)
        env = {**os.environ, **server.environment(project.slug), "PYTHONIOENCODING": "utf-8"}
        tour = Tour(project, project.clone(folder / "widget"), env, say)
        pull = _pick(tour)
        _ci(tour, pull)
        _release(tour, pull)
        return tour.steps, pull


def _pick(tour: Tour) -> Request:
    tour.tell("Four PRs are labelled release:1.24. One of them conflicts, and the plan says what it needs.")
    tour.run("plan --release 1.24", expected=1)
    tour.tell("Take them, with that prerequisite.")
    tour.run("pick --release 1.24 --with-prerequisites")
    pull = tour.project.pulls[max(tour.project.pulls)]
    tour.tell(f"This is the pull request that it opened, #{pull.number}.")
    tour.say(f"{style(pull.title, 'bold')}\n\n{pull.body}")
    return pull


def _ci(tour: Tour, pull: Request) -> None:
    azure = Azure(tour.project, {"Linux CI": ["SUCCESS"], "GPU CI": ["FAILURE", "SUCCESS"]})
    azure.start(pull, "Linux CI", "GPU CI")
    azure.finish()
    tour.tell("Its GPU pipeline fails. Only that one is asked for again.")
    tour.run("ci --release 1.24", expected=4)
    azure.finish()
    tour.tell("It passes on the same commit, so it was flaky.")
    tour.run("ci --release 1.24")


def _release(tour: Tour, pull: Request) -> None:
    tour.project.merge(pull)
    sample.land_late_fix(tour.project)
    tour.tell(
        "The PR is squash-merged. Meanwhile main gained a fix for one of its picks, which nobody labelled."
    )
    tour.run("audit --release 1.24", expected=1)
    tour.run("where 4")
    tour.run("status")
    tour.tell("The release notes name the original changes, not the squash commit.")
    tour.run("notes --release 1.24")
