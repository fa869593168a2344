"""`backport demo`: the whole flow on a sample repository, with no token and no network."""

import contextlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from backport.demo import tour
from backport.errors import Exit, UsageError
from backport.git import git_version
from backport.model import Json


@dataclass
class DemoReport:
    """The commands that were run with their output, and the pull request that they opened."""

    steps: list[Json]
    pull_request: Json
    directory: Path | None
    exit_code: Exit = Exit.DONE
    is_complete: bool = True

    def to_json(self) -> Json:
        return {
            "steps": self.steps,
            "pull_request": self.pull_request,
            "directory": self.directory and str(self.directory),
        }


def demo(
    directory: Path | None = None, say: Callable[[str], None] = lambda _: None, *, everything: bool = True
) -> DemoReport:
    """Run the demo. The sample stays only if `directory` is given. `say` gets the text as it goes.

    Without `everything`, it ends when the first pull request is green.
    """
    git_version()  # fails early if git is missing or too old
    if directory and directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise UsageError(f"{directory} is not an empty directory.", "Name a new one, or none.")
    with contextlib.ExitStack() as cleanup:
        folder = directory or cleanup.enter_context(tempfile.TemporaryDirectory(prefix="backport-demo-"))
        steps, pull = tour.give(Path(folder).absolute(), say, everything=everything)
    pull_request = {"number": pull.number, "title": pull.title, "body": pull.body}
    return DemoReport(steps, pull_request, directory, is_complete=everything)
