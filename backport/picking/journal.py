"""Every write passes through here, so that `--dry-run` shows exactly what a real run does."""

from collections.abc import Callable
from typing import TypeVar

from backport.errors import HubError
from backport.github import writes
from backport.github.client import GitHubClient
from backport.model import Comment
from backport.picking.report import ReleaseReport

T = TypeVar("T")


class Journal:
    def __init__(self, report: ReleaseReport, *, dry_run: bool) -> None:
        self.report, self.dry_run = report, dry_run

    def do(self, what: str, write: Callable[[], T]) -> T | None:
        result = None if self.dry_run else write()
        self.report.writes.append(what)
        return result

    def attempt(self, what: str, write: Callable[[], object]) -> bool:
        """A write that the backport can do without: a refusal is a warning. A passing fault still fails."""
        try:
            self.do(what, write)
        except HubError as error:
            if not error.final:
                raise
            self.report.notices.append(error.message)
            return False
        return True

    def comment(
        self, github: GitHubClient, number: int, text: str, existing: Comment | None, why: str
    ) -> None:
        """Post a comment, or bring the one that we posted before up to date."""
        if not existing:
            self.attempt(
                f"comment on {pull_name(number)} to {why}", lambda: writes.post_comment(github, number, text)
            )
        elif existing.body.replace("\r\n", "\n").strip() != text.strip():
            self.attempt(
                f"edit the comment on #{number} to {why}",
                lambda: writes.edit_comment(github, existing.id, text),
            )


def pull_name(number: int) -> str:
    return f"#{number}" if number else "the new pull request"
