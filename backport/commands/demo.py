"""`backport demo`."""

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
    steps: list[Json]
    pull_request: Json
    directory: Path | None
    exit_code: Exit = Exit.DONE

    def to_json(self) -> Json:
        return {
            "steps": self.steps,
            "pull_request": self.pull_request,
            "directory": self.directory and str(self.directory),
        }


def demo(directory: Path | None = None, say: Callable[[str], None] = lambda _: None) -> DemoReport:
    """The whole flow on a sample, which stays only if `directory` is given. `say` gets the story."""
    git_version()
    if directory and directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise UsageError(f"{directory} is not an empty directory.", "Name a new one, or none.")
    place = (
        contextlib.nullcontext(str(directory))
        if directory
        else tempfile.TemporaryDirectory(prefix="backport-demo-")
    )
    with place as folder:
        steps, pull = tour.give(Path(folder).absolute(), say)
    return DemoReport(steps, {"number": pull.number, "title": pull.title, "body": pull.body}, directory)
