"""Carries the results of builds from a job that runs the repository's code to one that may push.

Planning is deterministic. So the second job asks for the same builds in the same order, and runs none.
If it asks for another, the record says whether the first job failed, or only saw an older plan.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from backport.errors import BackportError, Exit, UsageError
from backport.model import TreeId
from backport.options import Options
from backport.picking.request import Request
from backport.user_command import CommandResult

_KEPT_OUTPUT = 1000  # characters of each failure, since a workflow passes all in one variable of 128 KiB


class NotBuilt(BackportError):
    """The plan needs a build that the record lacks. That is no failure: the next run makes it."""

    code = Exit.PENDING


class BuildRecord:
    """A file of results. With `is_replayed` it is read, and otherwise it is started anew."""

    def __init__(self, path: Path, *, is_replayed: bool) -> None:
        self.is_replayed = is_replayed
        self._path = path
        self._results: list[tuple[str, TreeId, CommandResult]] = []
        self._errors: dict[str, str] = {}  # by release
        self._is_finished = False
        try:
            if is_replayed:
                self._load()
            else:
                self._save()
        except (OSError, ValueError, TypeError, LookupError) as error:
            hint = "Give `pick --use-builds` the file that `plan --save-builds` wrote."
            raise UsageError(f"Cannot use {path} as a record of builds: {error}.", hint) from None

    def add(self, command: str, tree: TreeId, result: CommandResult) -> None:
        output = "" if result.passed else result.output[-_KEPT_OUTPUT:]
        self._results.append((command, tree, result._replace(output=output)))
        self._save()

    def add_error(self, release: str, error: BackportError) -> None:
        self._errors[release] = f"{error.message[:_KEPT_OUTPUT]} {error.hint}"
        self._save()

    def finish(self) -> None:
        """Record that the run has been through all its releases."""
        self._is_finished = True
        self._save()

    def take(self, release: str, command: str, tree: TreeId) -> CommandResult:
        """The next result for a tree."""
        for index, (its_command, its_tree, result) in enumerate(self._results):
            if (its_command, its_tree) == (command, tree):
                del self._results[index]
                return result
        if release in self._errors or not self._is_finished:
            why = self._errors.get(release, "It ended early.")
            raise BackportError(f"The job that builds has failed: {why}", "See its log, and fix the cause.")
        raise NotBuilt("The plan has changed since it was built.", "Run the job that builds again.")

    def _load(self) -> None:
        content = json.loads(self._path.read_bytes())
        if not content:  # what a workflow passes if the first job gave no output
            return
        for command, tree, (passed, output, not_found) in content["builds"]:
            result = CommandResult(passed is True, str(output), not_found is True)
            self._results.append((command, tree, result))
        self._errors = dict(content["errors"])
        self._is_finished = content["finished"] is True

    def _save(self) -> None:
        content = {"builds": self._results, "errors": self._errors, "finished": self._is_finished}
        self._path.write_text(json.dumps(content), "utf-8")


@contextmanager
def open_build_record(options: Options, request: Request) -> Iterator[BuildRecord | None]:
    """The record that a request saves or uses, if any. One record serves all its releases."""
    path = request.use_builds or request.save_builds
    record = BuildRecord(options.find(path), is_replayed=bool(request.use_builds)) if path else None
    yield record
    if record and not record.is_replayed:
        record.finish()
