"""What became of a change on the source branch: was it reverted, and did it come back?"""

import re
from functools import cached_property

from backport.history.claims import title_key
from backport.history.commit_range import pull_number
from backport.history.ledger import Ledger

_AGAIN = re.compile(r'(?:re-?(?:apply|land|do|introduce|add)):? "?(.+?)"?$')


class Sequels:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._source = ledger, ledger.source

    def standing_revert(self, sha: str) -> str | None:
        """The source commit that reverted this one, unless the change has been made again since."""
        positions = self._source.positions
        for name in dict.fromkeys([sha, self._source.landing(sha)]):
            commit = self._source.repo.commit(name)
            for revert in self._ledger.source_reverts.naming(commit, pull_number(commit.subject)):
                later = positions[revert] > positions.get(sha, -1)
                if later and self.undoes(revert, sha) and not self.reapplied(sha, revert):
                    return revert
        return None

    def undoes(self, revert: str, sha: str) -> bool:
        """Whether the diff bears a revert out. Git wrote it, if it names the commit in full."""
        content = self._ledger.content
        if f"This reverts commit {sha}" in self._source.commits[revert].message:
            return content.related(sha, revert)
        return content.undoes(revert, sha)

    def reapplied(self, sha: str, revert: str) -> bool:
        if self.standing_revert(revert):
            return True
        positions = self._source.positions
        title = title_key(self._source.change(sha).title)
        namesakes = [*self._source.titles.get(title, ()), *self._relanded.get(title, ())]
        return any(
            positions[again] > positions[revert] and self._ledger.search.judge.bears_out(sha, again)
            for again in namesakes
        )

    @cached_property
    def _relanded(self) -> dict[str, list[str]]:
        """Commits titled like `Reland "Title"`, by that inner title."""
        found: dict[str, list[str]] = {}
        for title, shas in self._source.titles.items():
            if again := _AGAIN.match(title):
                found.setdefault(title_key(again[1]), []).extend(shas)
        return found
