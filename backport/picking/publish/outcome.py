"""What publishing has achieved so far. The caller keeps it, so that a failure does not lose it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from backport.errors import HubError
from backport.model import Pull
from backport.picking.plan.decision import Candidate, Decision
from backport.text.document import NoRoom


@dataclass
class PublishOutcome:
    """The PRs that were opened, and the notices. The `WriteRecorder` lists the writes themselves."""

    opened: list[Pull] = field(default_factory=list)
    backport_prs: dict[Candidate, int] = field(default_factory=dict)  # the PR that now has each change
    drafts: dict[Candidate, int] = field(default_factory=dict)  # the new draft of each conflict
    notices: list[str] = field(default_factory=list)

    def backport_pr(self, decision: Decision) -> int | None:
        """The open backport PR that has a change, now or from before this run."""
        candidate = decision.candidate
        return decision.backport_pr or self.backport_prs.get(candidate) or self.drafts.get(candidate)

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
