"""Carries the results of builds from a job that runs the repository's code to one that may push.

Planning is deterministic. So the second job asks for the same builds in the same order, and runs none.
"""

import json
from pathlib import Path

from backport.errors import BackportError, Exit, UsageError
from backport.model import TreeId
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
        try:
            if is_replayed:
                for command, tree, (passed, output, not_found) in json.loads(path.read_bytes()):
                    result = CommandResult(passed is True, str(output), not_found is True)
                    self._results.append((command, tree, result))
            else:
                self._save()
        except (OSError, ValueError, TypeError) as error:
            hint = "Give `pick --use-builds` the file that `plan --save-builds` wrote."
            raise UsageError(f"Cannot use {path} as a record of builds: {error}.", hint) from None

    def add(self, command: str, tree: TreeId, result: CommandResult) -> None:
        output = "" if result.passed else result.output[-_KEPT_OUTPUT:]
        self._results.append((command, tree, result._replace(output=output)))
        self._save()

    def take(self, command: str, tree: TreeId) -> CommandResult:
        """The next result for a tree."""
        for index, (its_command, its_tree, result) in enumerate(self._results):
            if (its_command, its_tree) == (command, tree):
                del self._results[index]
                return result
        raise NotBuilt("The plan has changed since it was built.", "The next run builds and picks it.")

    def _save(self) -> None:
        self._path.write_text(json.dumps(self._results), "utf-8")
