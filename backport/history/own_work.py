"""Which commits of a release a newer branch has no use for. `forward` brings it all the others.

backport        it carries changes of the newer branch
release-only    a person said so
back-out        it takes an earlier change out, which the newer branch is to keep
"""

from collections.abc import Callable, Iterable

from backport.history.messages.reverts import is_revert
from backport.history.presence import Presence
from backport.kinds import is_release_only
from backport.model import CommitId


class OwnWork:
    """`presence` is that of the release, with the newer branch as its source.

    `is_dismissed` tells the commits that a label or the config marks as release-only.
    """

    def __init__(self, release: str, presence: Presence, is_dismissed: Callable[[CommitId], bool]) -> None:
        self.release = release
        self.presence = presence
        self.commits = presence.own
        self._is_dismissed = is_dismissed

    def originals(self, sha: CommitId) -> list[CommitId]:
        """The commits of the newer branch that a commit is the backport of."""
        presence = self.presence
        merge = self.commits.landing(sha)
        if presence.is_backport(sha):
            carried = presence.contents(sha)
        else:
            carried = presence.contents(merge) if self.commits.parts(merge) == [sha] else {}
        return [] if presence.source.lacking(carried) else list(carried)  # else it is from another release

    def names_original(self, sha: CommitId) -> bool:
        """False for a backport that only shares lines with its originals."""
        kinds = {match.evidence.kind for match in self.presence.contents(sha).values()}
        return kinds != {"content"}

    def is_backport(self, sha: CommitId) -> bool:
        return bool(self.originals(sha)) or self.presence.finishes_draft(sha)

    def is_release_only(self, sha: CommitId) -> bool:
        messages = [self.commits.repo.commit(each).message for each in (sha, self.commits.landing(sha))]
        return is_release_only(self.commits.whole(sha).title, "\n".join(messages)) or self._is_dismissed(sha)

    def is_back_out(self, sha: CommitId) -> bool:
        return self._says_it_reverts(sha) or bool(self.presence.taken_out_by(sha))

    def backs_out_backport(self, sha: CommitId) -> bool:
        if not self._says_it_reverts(sha):
            return False
        return any(map(self.originals, self._own(self.presence.taken_out_by(sha))))

    def _says_it_reverts(self, sha: CommitId) -> bool:
        return is_revert(self.commits.repo.commit(sha), self.presence.project)

    def _own(self, shas: Iterable[CommitId]) -> list[CommitId]:
        return [sha for sha in shas if sha in self.commits.commits]
