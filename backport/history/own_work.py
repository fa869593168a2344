"""What a newer branch has no use for, of a release's commits. `forward` brings it all the rest.

backport        the hunks that make a change of the newer branch. A backport may have others of its own
release-only    a person said so
back-out        it takes an earlier change out, which the newer branch is to keep
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from posixpath import basename
from typing import NamedTuple

from backport.git import Repository
from backport.git.diffs import FilePatch, Hunk
from backport.history.lines import NEARLY_ALL
from backport.history.messages.reverts import is_revert
from backport.history.presence import Presence
from backport.history.undoing import undone_share
from backport.kinds import is_product, is_release_only
from backport.model import CommitId
from backport.text import marks

ChangedLine = tuple[bytes, bool]  # without the space around it, and whether it is added


class BackportedFile(NamedTuple):
    """What a backport does to one file, and the hunks of that which its originals do not explain."""

    patch: FilePatch
    own: list[Hunk]


class OwnWork:
    """`presence` is that of the release, with the newer branch as its source.

    `is_dismissed` tells the commits that a label or the config marks as release-only, and `is_release_commit`
    those that only set the version or write its notes. `sets_version` says the same of a part of a commit.
    If the newer branch is a release too, `decided` gives a commit's originals on the development branch that
    the newer one has taken or declined.
    """

    def __init__(
        self,
        presence: Presence,
        is_dismissed: Callable[[CommitId], bool] = lambda sha: False,
        is_release_commit: Callable[[CommitId], bool] = lambda sha: False,
        sets_version: Callable[[CommitId, FilePatch], bool] = lambda sha, patch: False,
        decided: Callable[[CommitId], Sequence[CommitId]] = lambda sha: (),
    ) -> None:
        self.presence = presence
        self.commits = presence.own
        self.is_release_commit = is_release_commit
        self._repo = presence.source.repo
        self._is_dismissed = is_dismissed
        self._sets_version = sets_version
        self._decided = decided

    def read_ahead(self, shas: Sequence[CommitId]) -> None:
        """Ask git at once for the diffs of these commits, and of their originals."""
        self._repo.patches([*shas, *(each for sha in shas for each in self.originals(sha))])

    def originals(self, sha: CommitId) -> list[CommitId]:
        """The commits that a commit carries, and that the newer branch has or does not want."""
        return list(dict.fromkeys([*self._on_newer_branch(sha), *self._decided(sha)]))

    def _on_newer_branch(self, sha: CommitId) -> list[CommitId]:
        presence = self.presence
        carried = presence.carried_by(sha)
        merge = self.commits.landing(sha)
        if not carried and self.commits.parts(merge) == [sha]:
            carried = presence.carried_by(merge)
        return [] if presence.source.lacking(carried) else list(carried)  # else it is from another release

    def is_backport(self, sha: CommitId) -> bool:
        """False for other work that happens to include a change of the newer branch."""
        if not self.originals(sha):
            return self.presence.finishes_draft(sha)
        return bool(self._decided(sha)) or not self.presence.carried_by(sha) or self.presence.is_backport(sha)

    def backported_files(self, sha: CommitId) -> list[BackportedFile]:
        """A hunk is a backport's if its originals have its lines, or if it rewords lines that it lacks."""
        originals = self._repo.patches(self.originals(sha))
        wanted = _lines(hunk for each in originals.values() for patch in each for hunk in patch.hunks)
        patches = self._repo.patches([sha])[sha]
        is_named = set(self.presence.carried_by(sha).values()) != {"content"}
        lacking = wanted - _lines(hunk for patch in patches for hunk in patch.hunks) if is_named else set()
        reworded = _words(lacking)

        def is_own(hunk: Hunk) -> bool:
            words = _words(_lines([hunk]) - wanted)
            return 2 * len(words & reworded) < len(words)

        # A binary file has no hunks to compare, so only its name shows that it was backported.
        names = {basename(patch.change.path) for each in originals.values() for patch in each}
        patches = [patch for patch in patches if patch.hunks or basename(patch.change.path) in names]
        return [BackportedFile(patch, list(filter(is_own, patch.hunks))) for patch in patches]

    def paths_with_own_code(self, backport: CommitId) -> list[str]:
        files = self.backported_files(backport) if self.originals(backport) else []
        code = [file.patch for file in files if file.own and is_product(file.patch.change.path)]
        return [patch.change.path for patch in code if not self._sets_version(backport, patch)]

    def is_release_only(self, sha: CommitId) -> bool:
        messages = [self._repo.commit(each).message for each in (sha, self.commits.landing(sha))]
        return is_release_only(self.commits.whole(sha).title, "\n".join(messages)) or self._is_dismissed(sha)

    def is_back_out(self, sha: CommitId) -> bool:
        return self._says_it_reverts(sha) or bool(self.presence.taken_out_by(sha))

    def backs_out_backport(self, sha: CommitId) -> bool:
        """Whether a commit takes out an earlier backport, whatever its message says."""
        diffs = self.presence.diffs
        files = diffs.main_files(sha)
        undone = {(line, not is_added) for line, is_added in diffs.texts(files)}
        index = diffs.index_of(self.commits)
        for other in {each for file in files for each in index.get(file.path, ())}:
            is_earlier = self.commits.position(other) < self.commits.position(sha)
            if is_earlier and undone_share(diffs, diffs.main_files(other), files) and self.originals(other):
                changes = [diffs.texts(diffs.main_files(each)) for each in (other, *self.originals(other))]
                if any(lines and len(lines & undone) >= NEARLY_ALL * len(lines) for lines in changes):
                    return True
        return False

    def reverts_shared_change(self, sha: CommitId, unmerged: Collection[CommitId]) -> bool:
        """Whether a commit calls itself a revert, and takes out any other than the `unmerged` commits."""
        taken_out = self.presence.taken_out_by(sha) if self._says_it_reverts(sha) else []
        return any(each not in unmerged for each in taken_out)

    def _says_it_reverts(self, sha: CommitId) -> bool:
        return is_revert(self._repo.commit(sha), self.presence.project)


def marked_merges(repo: Repository, target: CommitId, release: CommitId) -> list[CommitId]:
    """The release commits that the trailers of forward merges name. A squash keeps only these."""
    commits = repo.log(target, exclude=[release], containing=[f"{marks.FORWARD_TRAILER}: "])
    return [sha for commit in commits for sha in marks.forwarded(commit.message)]


def _lines(hunks: Iterable[Hunk]) -> set[ChangedLine]:
    lines = set()
    for hunk in hunks:
        lines |= {(line.strip(), False) for line in hunk.removed}
        lines |= {(line.strip(), True) for line in hunk.added}
    return lines


def _words(lines: Iterable[ChangedLine]) -> set[bytes]:
    return {word for line, _ in lines for word in re.findall(rb"[^\W_]+", line)}
