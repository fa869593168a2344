"""Runs the real commands on the sample repository, as a release manager would."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from backport.demo import sample
from backport.demo.project import Project, Request
from backport.demo.sample import Azure
from backport.demo.server import StandIn
from backport.errors import BackportError
from backport.model import Json
from backport.text.layout import wrapped
from backport.text.terminal import style

_KEPT_VARIABLES = ("GIT_EXEC_PATH", "GIT_PYTHON_GIT_EXECUTABLE")  # needed to find git
_DEMO_GIT_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_COMMITTER_NAME": "Release Manager",
    "GIT_COMMITTER_EMAIL": "release-manager@example.com",
}


@dataclass
class Tour:
    """Runs commands in a clone of the sample project. `say` gets all text to show."""

    project: Project
    clone: Path
    env: dict[str, str]
    say: Callable[[str], None]
    steps: list[Json] = field(default_factory=list)

    def tell(self, text: str) -> None:
        """Explain the next step."""
        self.say("\n" + style(wrapped(f"# {text}", "# "), "cyan"))

    def run(self, line: str, expected: int = 0) -> None:
        """Run and show a `backport` command. Raises unless its exit code is `expected`."""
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
        step = {"command": f"backport {line}", "exit_code": done.returncode, "output": done.stdout}
        self.steps.append(step)
        if done.returncode != expected:
            message = f"`backport {line}` gave exit code {done.returncode}, not {expected}. {done.stderr}"
            raise BackportError(message, "Please report this, with the output above.")


@contextlib.contextmanager
def sealed() -> Iterator[None]:
    """Hide the user's tokens and git config, so that no hook or signing key affects the sample."""
    before = dict(os.environ)
    for name in before:
        if name.startswith(("GIT_", "GITHUB_", "GH_")) and name not in _KEPT_VARIABLES:
            del os.environ[name]
    os.environ.update(_DEMO_GIT_ENV)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def give(folder: Path, say: Callable[[str], None], *, everything: bool) -> tuple[list[Json], Request]:
    """Run the tour in a folder. Returns its steps, and the pull request that they opened."""
    with sealed(), contextlib.ExitStack() as cleanup:
        project = Project(folder / "github.git")
        sample.fill(project)
        cleanup.callback(project.close_files)
        server = StandIn(project)
        cleanup.callback(server.stop)
        env = {**os.environ, **server.environment(project.slug), "PYTHONIOENCODING": "utf-8"}
        env["COLUMNS"] = str(shutil.get_terminal_size((0, 0)).columns)  # the commands print to a pipe
        env["XDG_CACHE_HOME"] = str(folder / "cache")
        env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
        tour = Tour(project, project.clone(folder / "widget"), env, say)
        pull = _pick(tour)
        _ci(tour, pull)
        if everything:
            _release(tour, pull)
            _choose(tour)
            _verify(tour)
            _ship(tour)
        return tour.steps, pull


def _pick(tour: Tour) -> Request:
    tour.tell("Four PRs have the label release:1.24. One conflicts, and the plan says why.")
    tour.run("plan --release 1.24", expected=1)
    tour.tell("Take them, with that prerequisite.")
    tour.run("pick --release 1.24 --prerequisites-for 4")
    return tour.project.pulls[max(tour.project.pulls)]


def _ci(tour: Tour, pull: Request) -> None:
    azure = Azure(tour.project, {"Linux CI": ["SUCCESS"], "GPU CI": ["FAILURE", "SUCCESS"]})
    azure.start(pull, "Linux CI", "GPU CI")
    azure.finish()
    tour.tell("Its GPU pipeline fails. Only that one is started again.")
    tour.run("ci --release 1.24", expected=4)
    azure.finish()
    tour.tell("It passes on the same commit, so it was flaky.")
    tour.run("ci --release 1.24")


def _release(tour: Tour, pull: Request) -> None:
    tour.tell(f"This is the pull request, #{pull.number}.")
    tour.say(f"{style(pull.title, 'bold')}\n\n{pull.body}")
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


def _choose(tour: Tour) -> None:
    fix = max(tour.project.pulls)
    tour.tell("What else should go in? That fix comes first, with the reasons.")
    tour.run("suggest --release 1.24")
    tour.tell("Accepting it labels its PR, so the next `pick` takes it.")
    tour.run(f"suggest --release 1.24 --accept {fix}")
    tour.tell("One issue shows the whole release. A maintainer can tick suggestions there.")
    tour.run("dashboard --release 1.24")
    [issue] = tour.project.issues.values()
    tour.say(re.sub(r" ?<!--.*?-->", "", issue.body).strip())


def _verify(tour: Tour) -> None:
    sample.land_broken_fix(tour.project)
    tour.tell("Two more PRs are labelled. Both apply, but one breaks the build, so it is left out.")
    build = f'{Path(sys.executable).name} -c "import cache, net"'
    tour.run(f"pick --release 1.24 --verify-command '{build}'", expected=1)


def _ship(tour: Tour) -> None:
    project = tour.project
    round_2 = project.pulls[max(project.pulls)]
    tour.tell("Can it be tagged? Not yet, and each failure has its fix.")
    tour.run("ready --release 1.24", expected=1)
    unfinished = [pull for pull in project.pulls.values() if pull.draft or pull.title == sample.BROKEN_FIX]
    rejections = " ".join(f"--reject {pull.number}" for pull in unfinished)
    tour.tell("The draft and the broken fix stay out.")
    tour.run(f"suggest --release 1.24 {rejections}")
    tour.tell("The version and the changelog go into the open PR.")
    tour.run("prepare --release 1.24")
    project.merge(round_2)
    checks = project.checks
    checks.end(
        checks.start(checks.suite(project.at("rel-1.24").sha, "azure-pipelines"), "Linux CI"), "SUCCESS"
    )
    tour.tell("It is merged, and CI passes on the release branch.")
    tour.run("ship --release 1.24 --carry-changelog")
    sample.land_hotfix(project)
    tour.tell("A fix was made on the release branch only. It goes forward, without the backports.")
    tour.run("forward --release 1.24")
    tour.tell("The next line starts from main, and is named like the last one.")
    tour.run("cut 1.25")
