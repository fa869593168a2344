"""Keeps auto-merge on only while GitHub could not merge a pull request that is not green.

GitHub waits only for what it requires. So auto-merge goes on when every other check has passed, and off when
one no longer has. A mark in the description holds the time of our last switch. Any other switch is a
person's, even with the same account, and is left alone.
"""

from dataclasses import dataclass

from backport.ci.report import PullReport
from backport.ci.request import ANY_METHOD, CiRequest
from backport.config.root import Config
from backport.errors import NeedsPerson
from backport.git import Repository
from backport.git.refs import RefStore
from backport.github import rules
from backport.github.checks import Snapshot
from backport.github.client import GitHubClient
from backport.github.snapshot import read_merge_switch
from backport.github.writer import GitHubWriter
from backport.history.presence import read_picks
from backport.history.releases.draft_markers import all_paths, find_our_markers, unresolved_paths
from backport.history.releases.naming import Naming
from backport.history.releases.work_branch_names import WorkBranchNames
from backport.model import CommitId, Pull
from backport.text import marks

_MARK = "auto-merge"


def _failed_verification(pull: Pull) -> bool:
    """Whether the description records that the last `--verify` did not pass."""
    return any(values[-1] != "passed" for values in marks.read(pull.body, "verified") if values)


@dataclass(frozen=True)
class PullContents:
    """What a PR's commits and description mean for a merge. It is fetched only if that is needed."""

    repo: Repository
    remote: RefStore
    config: Config
    naming: Naming
    source: str | None  # the name of the source branch
    fork: str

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
        if not self.config.conflicts.open_draft:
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
        if _failed_verification(pull):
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
        return WorkBranchNames(self.config.pull_request, pull.base, line, self.fork)


def note_last_switch(report: PullReport, snapshot: Snapshot) -> None:
    """Put in a report who last turned auto-merge on or off."""
    time = snapshot.merge_switched_at
    report.merge_is_ours = time in marks.first_values(snapshot.pull.body, _MARK)
    report.merge_was_stopped = bool(time) and not report.merge_is_ours and not snapshot.pull.merging


class AutoMerge:
    """Switches auto-merge during one command."""

    def __init__(
        self, github: GitHubClient, writer: GitHubWriter, request: CiRequest, contents: PullContents
    ) -> None:
        self._github = github
        self._writer = writer
        self._request = request
        self._contents = contents
        self._seen_on: set[int] = set()

    def update(self, report: PullReport) -> None:
        """Switch it as the checks, the request and the config demand. What keeps it off becomes a note."""
        pull = report.pull
        if pull.state != "OPEN":
            return
        if pull.merging:
            self.disable_if_unsafe(report)
        elif self._request.auto_merge:
            self._enable(report, self._request.auto_merge)
        else:
            self._enable_as_configured(report)
        if pull.merging:
            self._seen_on.add(pull.number)

    def disable_if_unsafe(self, report: PullReport) -> None:
        """Turn off an auto-merge of ours, if GitHub could merge past something that has not passed."""
        pull = report.pull
        reason = _unfit_content(report) or _unguarded_check(report)
        if not reason or not pull.merging or not report.merge_is_ours:
            return
        self._writer.disable_auto_merge(pull)
        if self._writer.dry_run:
            report.notes.append(f"Would turn off auto-merge {reason}.")
            return
        pull.merging = False
        self._seen_on.discard(pull.number)
        report.notes.append(f"Auto-merge was turned off {reason}.")
        self._mark_switch(pull)

    def _enable_as_configured(self, report: PullReport) -> None:
        contents = self._contents
        method = contents.config.pull_request.auto_merge
        if not method or not contents.is_ours(report.pull) or report.unresolved:
            return
        reason = "it was turned off" if report.merge_was_stopped else contents.why_review_first(report.pull)
        if reason:
            report.notes.append(f"Auto-merge stays off, because {reason}. `ci --auto-merge` turns it on.")
            return
        try:
            self._enable(report, method)
        except NeedsPerson as refusal:
            report.notes.append(f"{refusal.message} {refusal.hint}")

    def _enable(self, report: PullReport, method: str) -> None:
        pull = report.pull
        if pull.number in self._seen_on:
            report.notes.append("Auto-merge stays off, because it was turned off during this watch.")
            return
        self._check_is_possible(report)
        obstacle = _obstacle(report, is_probe=self._request.probe is not None)
        if obstacle:
            report.notes.append(f"Auto-merge stays off {obstacle}.")
            return
        if self._contents.is_forward_merge(pull):  # any other method would not record the release as merged
            method = "merge"
        elif method == ANY_METHOD:
            method = rules.preferred_merge_method(self._github)
        if self._writer.enable_auto_merge(pull, method):
            pull.merging = True
            self._mark_switch(pull)
        else:
            report.notes.append(f"Would turn on auto-merge ({method}).")

    def _check_is_possible(self, report: PullReport) -> None:
        """Raise if waiting would not help."""
        pull = report.pull
        if report.unresolved:
            hint = "Resolve them on its branch."
            raise NeedsPerson(f"#{pull.number} has conflict markers, so auto-merge stays off.", hint)
        if pull.draft:
            hint = "Review it, and mark it ready."
            raise NeedsPerson(f"#{pull.number} is a draft, so auto-merge stays off.", hint)
        if self._github.viewer == "github-actions" and rules.has_merge_queue(self._github, pull.base):
            raise NeedsPerson(
                "The workflow's own token starts no CI in a merge queue, so auto-merge stays off.",
                "Use a personal access token or a GitHub App's token, as the secret BACKPORT_TOKEN.",
            )

    def _mark_switch(self, pull: Pull) -> None:
        time, body = read_merge_switch(self._github, pull.number)
        if time:
            self._writer.set_body(pull.number, marks.with_mark(body, _MARK, time), listed=False)


def _obstacle(report: PullReport, *, is_probe: bool) -> str:
    """The end of the sentence "Auto-merge stays off ...". Empty if it may be turned on."""
    if report.error:
        return "because a request was refused or could not be sent"
    if is_probe:
        return "with --probe, because a partial run never counts"
    if any(check.stuck for check in report.checks):
        return "while a check needs a person"
    if not any(check.counts and check.has_run for check in report.checks):
        return "while no check has run"
    if report.incomplete:
        return "while the checks are incomplete"
    return _unfit_content(report) or _unguarded_check(report)


def _unfit_content(report: PullReport) -> str:
    """The same, for a fault that we know of and GitHub does not."""
    if report.unresolved:
        return "while it has conflict markers"
    return "until `pick --verify` has passed" if _failed_verification(report.pull) else ""


def _unguarded_check(report: PullReport) -> str:
    """The same, for a check that must pass and that GitHub would merge past."""
    for check in report.checks:
        if check.counts and check.state != "passed" and not check.required:
            return f"until {check.name} has passed, because GitHub would not wait for it"
    return ""
