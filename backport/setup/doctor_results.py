"""The results of `doctor`'s checks, as they come in."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from backport.errors import BackportError


@dataclass
class Check:
    """The result of one check, and how to fix it if it did not pass."""

    name: str
    state: Literal["passed", "warning", "failed"]
    message: str
    fix: str | None = None


@dataclass
class CheckList:
    """Collects results."""

    checks: list[Check] = field(default_factory=list)

    def passed(self, name: str, message: str) -> None:
        self.checks.append(Check(name, "passed", message))

    @contextlib.contextmanager
    def checking(self, name: str) -> Iterator[None]:
        """An error inside the block is this check's failure, and skips the rest of the block."""
        try:
            yield
        except BackportError as error:
            self.checks.append(Check(name, "failed", error.message, error.hint))
