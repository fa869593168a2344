"""Prints the GraphQL points that an idle `pick --all-releases` costs, as the stand-in charges them.

python benchmarks/points.py
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

from backport.demo.project import Project
from backport.demo.server import StandIn

sys.path.append(str(Path(__file__).parent.parent / "tests"))  # which has GitHub's formula
from standin.limits import weigh

RELEASES = 20
PULLS_PER_RELEASE = (0, 1, 10)
IDENTITY = {"GIT_COMMITTER_NAME": "Bench", "GIT_COMMITTER_EMAIL": "bench@example.com"}


def build(path: Path, pulls_per_release: int) -> Project:
    """A project in which each release has labelled PRs of its own."""
    project = Project(path)
    project.commit("main", "Start", {"README": "A sample\n"})
    for minor in range(RELEASES):
        project.branch(f"rel-1.{minor}")
        project.labels.append(f"release:1.{minor}")
    for number in range(RELEASES * pulls_per_release):
        label = f"release:1.{number % RELEASES}"
        project.land(f"Fix fault {number}", {f"fix-{number}": f"{number}\n"}, labels=[label])
    return project


def measure(root: Path, pulls_per_release: int) -> tuple[int, int]:
    """The requests and points of the run that follows the one which opened the backport PRs."""
    project = build(root / "origin.git", pulls_per_release)
    clone = project.clone(root / "clone")
    server = StandIn(project)
    command = [sys.executable, "-m", "backport", "pick", "--all-releases"]
    env = {**os.environ, **IDENTITY, **server.environment(project.slug)}
    try:
        subprocess.run(command, cwd=clone, env=env, stdout=subprocess.DEVNULL, check=True)
        server.log.clear()
        subprocess.run(command, cwd=clone, env=env, stdout=subprocess.DEVNULL, check=True)
    finally:
        server.stop()
        project.close_files()
    if any(exchange.writes for exchange in server.log):
        sys.exit("the run with nothing to do wrote")
    queries = [exchange.data["query"] for exchange in server.log if exchange.is_graphql]
    return len(server.log), sum(weigh(query).points for query in queries)


def show_points() -> None:
    rows = []
    for count in PULLS_PER_RELEASE:
        with tempfile.TemporaryDirectory(prefix="backport-points-") as folder:
            rows.append([f"{RELEASES * count} labelled PRs", *measure(Path(folder), count)])
    headers = [f"Idle pick --all-releases, {RELEASES} releases", "Requests", "Points"]
    print(tabulate(rows, headers, tablefmt="github"), end="\n\n", flush=True)


if __name__ == "__main__":
    show_points()
