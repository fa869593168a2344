"""Every write goes through here, so that `--dry-run` can skip it."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# How often to try a write that a person, another run or a timeout got in the way of. A run must end.
MAX_ATTEMPTS = 3


class WriteRecorder:
    """Makes each write and lists it. In a dry run it only lists it.

    `GitWriter` and `GitHubWriter` send every write through here. So does code that writes a user's files.
    """

    def __init__(self, *, dry_run: bool) -> None:
        self.dry_run = dry_run
        self.writes: list[str] = []

    def write(self, description: str, action: Callable[[], T]) -> T | None:
        """Run `action` and return its result, or None in a dry run. A write that fails is not listed."""
        result = self.write_unlisted(action)
        self.writes.append(description)
        return result

    def write_unlisted(self, action: Callable[[], T]) -> T | None:
        """Like `write`, for bookkeeping that is a part of another write and not worth a line of its own."""
        if self.dry_run:
            return None
        return action()
