"""What one run of `plan` or `pick` is asked to do."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from backport.config.root import Mode
from backport.model import CommitId, Item


@dataclass(frozen=True, kw_only=True)
class Request:
    """The request of `plan` and `pick`. The first fields are the command-line options of those names."""

    refs: Sequence[str] = ()
    mode: Mode | None = None
    with_prerequisites: bool = False
    accept_proposals: Literal["high", "all"] | None = None
    diff: bool = False
    rebuild: bool = False
    strict: bool = False
    no_push: bool = False
    signoff: bool = False
    draft: bool = False
    verify: bool = False
    verify_command: str | None = None  # in place of the configured one; it implies `verify`
    prerequisites_for: Sequence[str] = ()  # REFs that get this remedy, whatever the others get
    proposal_for: Sequence[str] = ()
    resolver: bool = False
    resolver_command: str | None = None  # in place of the configured one; it implies `resolver`
    # Is given a release's name and its planned items, and returns the commits of those to leave out.
    choose: Callable[[str, list[Item]], Collection[str]] | None = None
    drops: Sequence[str] = ()  # REFs to take out, and keep out
    also_labels: bool = False  # consult the labels although there are REFs or drops
    resolution: Sequence[CommitId] = ()  # a person's commits for the first REF, to put on the work branch
    takes_nothing: bool = False  # look at no label, and keep the work branch's picks as they are

    @property
    def by_label(self) -> bool:
        """Whether the run looks at labels."""
        return self.also_labels or not (self.refs or self.drops or self.takes_nothing)
