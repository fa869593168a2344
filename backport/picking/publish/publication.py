"""A plan on its way to GitHub: the means to write it, and what has been achieved so far."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import NamedTuple

from backport.errors import HubError
from backport.git.writer import GitWriter
from backport.github import pulls
from backport.github.client import GitHubClient
from backport.github.writer import GitHubWriter
from backport.history.releases.naming import Naming
from backport.history.releases.release import Release
from backport.model import Comment, Pull
from backport.options import Options
from backport.picking.plan.decision import Candidate, Decision, ReleasePlan
from backport.picking.plan.job import PickJob
from backport.picking.publish.commits import Committer
from backport.recorder import MAX_ATTEMPTS
from backport.text.document import NoRoom

_REPLACED = "An earlier comment replaces this one."


@dataclass
class PublishOutcome:
    """The PRs that were opened, and the notices. The caller keeps it, so that a failure does not lose it."""

    opened: list[Pull] = field(default_factory=list)
    backport_prs: dict[Candidate, int] = field(default_factory=dict)  # the PR that now has each change
    drafts: dict[Candidate, int] = field(default_factory=dict)  # the new draft of each conflict
    notices: list[str] = field(default_factory=list)

    def applied_to(self, decision: Decision) -> Decision:
        """The decision, with the open backport PR that has its change now."""
        if draft := self.drafts.get(decision.candidate):
            return decision.in_draft(draft)
        return replace(
            decision, backport_pr=decision.backport_pr or self.backport_prs.get(decision.candidate)
        )

    @contextmanager
    def optional(self) -> Iterator[None]:
        """For writes that the backport can do without: a refusal ends the block, and becomes a notice.

        A transient error still fails the run.
        """
        try:
            yield
        except NoRoom as error:
            self.notices.append(error.message)
        except HubError as error:
            if not error.final:
                raise
            self.notices.append(error.message)


class WantedComment(NamedTuple):
    """What a comment should say. `existing` is None if it has yet to be posted."""

    existing: Comment | None
    compose: Callable[[], str]
    duplicates: Sequence[Comment] = ()  # they have only our text, and can go once it is written


@dataclass(frozen=True)
class Publication:
    """One attempt to publish one plan."""

    job: PickJob
    plan: ReleasePlan
    options: Options
    naming: Naming
    committer: Committer
    git: GitWriter
    github: GitHubWriter
    reader: GitHubClient
    viewer: str  # the token's account
    given_labels: Collection[str]  # those of --label and for forward-ports, which `naming` does not know
    first_triggers: Callable[[Collection[str]], list[str]]  # the comments that start CI for these paths
    outcome: PublishOutcome

    @property
    def release(self) -> Release:
        return self.plan.release

    def read_again(self, pull: Pull) -> Pull:
        fresh = pulls.read_backport_pull(self.reader, pull.number) or pull
        return replace(fresh, trusted=pull.trusted)

    def keep_comments(
        self,
        numbers: Sequence[int],
        find: Callable[[int, list[Comment]], Iterable[WantedComment]],
        purpose: str,
    ) -> None:
        """Write what `find` wants, given a PR's number and comments. A refusal becomes a notice.

        Two runs at the same time may both post a comment. Each reads the comments again after writing, so the
        later one sees both. The oldest comment stays, which every run agrees on.
        """
        for attempt in range(MAX_ATTEMPTS):
            existing = pulls.comments_of(self.reader, list(filter(None, numbers)))  # a dry run's PR is 0
            written = []
            for number in numbers:
                for wanted in find(number, existing.get(number, [])):
                    with self.outcome.optional():
                        if (wanted.existing or attempt == 0) and self._write_comment(number, wanted, purpose):
                            written.append(number)
            numbers = list(dict.fromkeys(written))
            if not numbers or self.github.dry_run:
                return

    def _write_comment(self, number: int, wanted: WantedComment, purpose: str) -> bool:
        """Returns whether the comment changed."""
        text = wanted.compose()
        if not wanted.existing:
            self.github.post_comment(number, text, purpose=purpose)
            return True
        differs = wanted.existing.body.replace("\r\n", "\n").strip() != text.replace("\r\n", "\n").strip()
        if differs:
            self.github.edit_comment(number, wanted.existing.id, text, purpose=purpose)
        for duplicate in wanted.duplicates:
            self._remove(number, duplicate)
        return differs

    def _remove(self, number: int, duplicate: Comment) -> None:
        """If another account posted it, or it cannot be deleted, its text is replaced."""
        if duplicate.mine:
            try:
                self.github.delete_duplicate_comment(number, duplicate.id)
                return
            except HubError as error:
                if not error.final:
                    raise
        try:
            self.github.edit_comment(number, duplicate.id, _REPLACED, purpose="mark it as a duplicate")
        except HubError as error:
            if error.status != HTTPStatus.NOT_FOUND:  # otherwise the other run has deleted it
                raise
