"""What the commits and the description of a pull request mean for its CI and its auto-merge."""

from dataclasses import dataclass

from backport.config.root import PullRequestConfig
from backport.git import Repository
from backport.git.refs import RefStore
from backport.history.presence import read_picks
from backport.history.releases.draft_markers import all_paths, find_our_markers, unresolved_paths
from backport.history.releases.naming import Naming
from backport.history.releases.work_branch_names import WorkBranchNames
from backport.model import CommitId, Pull
from backport.text import marks


def failed_verification(pull: Pull) -> bool:
    """Whether the description records that the last `--verify` did not pass."""
    return any(values[-1] != "passed" for values in marks.read(pull.body, "verified") if values)


@dataclass(frozen=True)
class PullContents:
    """Reads open pull requests in the clone. It fetches one only when its answer depends on the commits."""

    repo: Repository
    remote: RefStore
    config: PullRequestConfig
    naming: Naming
    source: str | None  # the name of the source branch
    fork: str
    opens_drafts: bool

    def is_ours(self, pull: Pull) -> bool:
        return self._names(pull).is_ours(pull) or self.is_forward_merge(pull)

    def is_forward_merge(self, pull: Pull) -> bool:
        return self._names(pull).is_our_merge(pull)

    def paths_with_markers(self, pull: Pull) -> list[str]:
        """The unresolved files of a conflict draft, or of a PR that has taken a draft's commits."""
        if pull.state != "OPEN":
            return []
        if self._names(pull).is_conflict_draft(pull):
            return unresolved_paths(self.repo, self._fetch(pull), pull.head_sha)
        if not self.opens_drafts:
            return []
        marked = find_our_markers(self.repo, self._fetch(pull), pull.head_sha)
        return all_paths(marked)

    def changed_paths(self, pull: Pull) -> list[str]:
        start = self.repo.merge_base(self._fetch(pull), pull.head_sha) or self.repo.empty_tree
        return [change.path for change in self.repo.changes_between(start, pull.head_sha)]

    def why_review_first(self, pull: Pull) -> str | None:
        """Why the config must not turn on auto-merge for one of our PRs, if that is so."""
        if self._names(pull).is_conflict_draft(pull):
            return "it is the draft of a conflict"
        if failed_verification(pull):
            return "the verify command failed"
        if marks.read(pull.body, "hold"):
            return "`pick` found that one of its changes needs a person"
        if self._has_proposal(pull):
            return "a proposal resolved a conflict"
        return None

    def _has_proposal(self, pull: Pull) -> bool:
        """Whether a pick was resolved by a proposal that was accepted with a flag or by the config."""
        commits = self.repo.log(pull.head_sha, exclude=[self._fetch(pull)], oldest_first=True)
        picks = [pick for pick in read_picks(commits) if not pick.reverted_by]
        return any(any(map(marks.is_by_proposal, pick.resolutions)) for pick in picks)

    def _fetch(self, pull: Pull) -> CommitId:
        """Fetch a pull request and its base branch. Returns the tip of that branch."""
        self.remote.fetch([pull.base], commits=[pull.head_sha])
        return self.remote.find_branch(pull.base, "The base branch").tip

    def _names(self, pull: Pull) -> WorkBranchNames:
        line = self.naming.of_branch(pull.base) or pull.base
        return WorkBranchNames(self.config, pull.base, line, self.fork)
