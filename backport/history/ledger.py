"""Which source changes does a branch hold, and how do we know?"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from backport import marks
from backport.history.source import Source
from backport.model import Evidence


@dataclass(frozen=True)
class Holding:
    evidence: Evidence
    reverted_by: str | None = None  # the branch's commit that took it out again


class Ledger:
    """The commits of `tip` that `since` lacks; by default, all that the branch made since it was cut.

    `slug` is the repository's `owner/name`, and `upstream` that of the repository whose PRs a fork picks.
    `bodies` has the descriptions of the PRs that were merged into the branch, by merge commit.
    """

    def __init__(
        self,
        source: Source,
        tip: str,
        *,
        since: str | None = None,
        slug: str | None = None,
        upstream: str | None = None,
        bodies: Mapping[str, str] | None = None,
    ) -> None:
        self.source, self.tip, self.since = source, tip, since
        self.slug, self.upstream, self.bodies = slug, upstream, bodies or {}

    def find(self, shas: Iterable[str], numbers: Mapping[str, int] | None = None) -> dict[str, Holding]:
        """Those of these source commits that the branch holds, or held and reverted.

        `numbers` gives the PR of commits whose subjects may not tell.
        """
        repo = self.source.repo
        commits = repo.log(self.tip, f"^{self.since or self.source.tip}")
        picked = {marks.picked_from(commit.message): commit.sha for commit in commits}
        found = {}
        for sha in shas:
            if sha in picked:
                found[sha] = Holding(Evidence("trailer", picked[sha]))
            elif not self.since and sha not in self.source.commits and repo.is_ancestor(sha, self.tip):
                found[sha] = Holding(Evidence("ancestry", sha))
        return found
