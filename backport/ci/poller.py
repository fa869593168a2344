"""Polls pull requests: reads their checks, decides what to start, and starts it."""

from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus

from backport.ci.decide import decide
from backport.ci.report import PullReport, Trigger, leave_to_person
from backport.ci.request import ANY_METHOD, CiRequest, Situation
from backport.config.ci import CiConfig
from backport.config.root import PullRequestConfig
from backport.errors import BackportError, HubError, NeedsPerson
from backport.git import Repository
from backport.git.refs import RefStore
from backport.github import pulls, rules
from backport.github.checks import BranchRequirements, RequiredCheck, Snapshot
from backport.github.client import GitHubClient
from backport.github.snapshot import read_pull_checks
from backport.github.writer import GitHubWriter
from backport.history.presence import read_picks
from backport.history.releases.draft_markers import all_paths, find_our_markers, unresolved_paths
from backport.history.releases.naming import Naming
from backport.history.releases.work_branch_names import WorkBranchNames
from backport.model import CommitId, Pull
from backport.recorder import WriteRecorder
from backport.text import marks
from backport.text.terminal import short_list

# Words with which GitHub refuses the token, and not the one workflow run.
_TOKEN_REFUSALS = ("not accessible by", "admin rights", "permission", "saml")


@dataclass(frozen=True)
class PullContents:
    """Reads open pull requests in the clone. It fetches one only when its answer depends on the commits."""

    repo: Repository
    remote: RefStore
    config: PullRequestConfig
    naming: Naming
    fork: str
    opens_drafts: bool

    def is_ours(self, pull: Pull) -> bool:
        return self._names(pull).is_ours(pull)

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

    def why_review_first(self, pull: Pull) -> str | None:
        """Why the config must not turn on auto-merge for one of our PRs, if that is so."""
        if self._names(pull).is_conflict_draft(pull):
            return "it is the draft of a conflict"
        if any(values[-1] != "passed" for values in marks.read(pull.body, "verified") if values):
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


class CiPoller:
    """Runs the polls of one `backport ci`. Between polls it keeps only what does not change."""

    def __init__(
        self,
        github: GitHubClient,
        config: CiConfig,
        request: CiRequest,
        recorder: WriteRecorder,
        contents: PullContents,
    ) -> None:
        self._contents = contents
        self._github = github
        self._config = config
        self._request = request
        self._writer = GitHubWriter(github, recorder)
        self._rulesets_by_branch: dict[str, BranchRequirements] = {}
        self._files_by_head: dict[CommitId, list[str]] = {}
        self._seen_merging: set[int] = set()

    def poll(self, numbers: Sequence[int]) -> list[PullReport]:
        """Poll pull requests. All are read before the first write, so a wrong number changes nothing."""
        snapshots = []
        reports = []
        for number in numbers:
            snapshot = read_pull_checks(self._github, number)
            snapshots.append(snapshot)
            reports.append(self._decide(snapshot))
        for snapshot, report in zip(snapshots, reports, strict=True):
            self._carry_out(snapshot, report)
        return reports

    def poll_again(self, previous: PullReport) -> PullReport:
        """Poll one pull request again. The new report also lists the earlier triggers."""
        try:
            [report] = self.poll([previous.pull.number])
        except BackportError as error:
            previous.error = error
            return previous
        report.triggered = previous.triggered + report.triggered
        return report

    def read(self, number: int) -> PullReport:
        """The report of one pull request. Nothing is started."""
        return self._decide(read_pull_checks(self._github, number))

    def enable_configured_auto_merge(self, report: PullReport) -> None:
        """Turn on auto-merge for one of our PRs, if the config asks. What prevents it becomes a note."""
        contents = self._contents
        pull = report.pull
        if not contents.config.auto_merge or not contents.is_ours(pull):
            return
        if pull.merging or pull.state != "OPEN" or report.unresolved:
            return
        reason = "it was turned off" if report.merge_was_stopped else contents.why_review_first(pull)
        if reason:
            report.notes.append(f"Auto-merge stays off, because {reason}. `ci --auto-merge` turns it on.")
            return
        try:
            self._enable_auto_merge(report, contents.config.auto_merge)
        except NeedsPerson as refusal:
            report.notes.append(f"{refusal.message} {refusal.hint}")

    def _decide(self, snapshot: Snapshot) -> PullReport:
        """The verdict on the checks. While a PR has conflict markers, it is red and nothing is started."""
        paths = self._read_changed_paths(snapshot)
        required = self._read_branch_requirements(snapshot)
        report = decide(
            Situation(snapshot, self._config, self._request, paths, required, self._github.is_app)
        )
        report.merge_was_stopped = snapshot.merge_was_stopped
        report.unresolved = self._contents.paths_with_markers(snapshot.pull)
        if report.unresolved:
            report.state = "red"
            report.triggered = []
            report.notes = [f"Conflict markers remain in {short_list(report.unresolved)}."]
        return report

    def _read_branch_requirements(self, snapshot: Snapshot) -> BranchRequirements:
        """What the rulesets and the classic protection of the PR's base branch require."""
        branch = snapshot.pull.base
        if branch not in self._rulesets_by_branch:
            self._rulesets_by_branch[branch] = rules.read_requirements(self._github, branch)
        rulesets = self._rulesets_by_branch[branch]
        protected = [RequiredCheck(name) for name in snapshot.required]
        return rulesets._replace(checks=[*protected, *rulesets.checks])

    def _read_changed_paths(self, snapshot: Snapshot) -> list[str]:
        """The PR's files. They are read only if path rules need them."""
        if not self._config.rules or self._request.pipelines:
            return []
        if snapshot.head_lags:  # then GitHub lists the old head's files
            return []
        pull = snapshot.pull
        if pull.head_sha not in self._files_by_head:
            self._files_by_head[pull.head_sha] = pulls.changed_files(self._github, pull.number)
        return self._files_by_head[pull.head_sha]

    def _carry_out(self, snapshot: Snapshot, report: PullReport) -> None:
        """Send the report's triggers, each on its own. The report then lists only those that were sent."""
        planned = report.triggered
        report.triggered = []
        for trigger in planned:
            try:
                self._send(trigger, snapshot)
            except HubError as error:
                _record_failure(report, trigger, error)
                if error.status == HTTPStatus.TOO_MANY_REQUESTS:  # GitHub wants no more requests
                    break
            else:
                report.triggered.append(trigger)
        try:
            if self._request.auto_merge:
                self._enable_auto_merge(report, self._request.auto_merge)
            else:
                self.enable_configured_auto_merge(report)
        except BackportError as error:
            report.error = report.error or error
        if report.pull.merging:
            self._seen_merging.add(report.pull.number)

    def _send(self, trigger: Trigger, snapshot: Snapshot) -> None:
        if trigger.workflow:
            self._writer.rerun_failed_jobs(trigger.workflow)
        else:
            newest_comment = max((comment.id for comment in snapshot.comments), default=0)
            self._writer.post_comment(snapshot.pull.number, trigger.text, after=newest_comment)

    def _enable_auto_merge(self, report: PullReport, method: str) -> None:
        """Turn on auto-merge, unless GitHub could then merge a PR that is not green."""
        pull = report.pull
        if pull.merging or pull.state != "OPEN":
            return
        if pull.number in self._seen_merging:
            report.notes.append("Auto-merge stays off, because it was turned off during this watch.")
            return
        if report.unresolved:
            hint = "Resolve them on its branch."
            raise NeedsPerson(f"#{pull.number} has conflict markers, so auto-merge stays off.", hint)
        if pull.draft:
            hint = "Review it, and mark it ready."
            raise NeedsPerson(f"#{pull.number} is a draft, so auto-merge stays off.", hint)
        obstacle = _auto_merge_obstacle(report, is_probe=self._request.probe is not None)
        if obstacle:
            report.notes.append(f"Auto-merge stays off {obstacle}.")
            return
        if method == ANY_METHOD:
            method = rules.preferred_merge_method(self._github)
        if self._writer.enable_auto_merge(pull, method):
            pull.merging = True
        else:
            report.notes.append(f"Would turn on auto-merge ({method}).")


def _record_failure(report: PullReport, trigger: Trigger, error: HubError) -> None:
    """Report a trigger that was not sent. A run that nobody can rerun is a failed check, not our error."""
    blames_token = any(words in error.message.lower() for words in _TOKEN_REFUSALS)
    if trigger.workflow and error.final and not blames_token:
        jobs = [check for check in report.checks if check.workflow == trigger.workflow]
        leave_to_person([job for job in jobs if job.state != "passed"], "GitHub cannot rerun it")
        report.notes.append(f"{error.message.rstrip('.')}. Push a new commit to start a new run.")
        report.state = "red"
    elif report.error:
        report.notes.append(error.message)
    else:
        report.error = error


def _auto_merge_obstacle(report: PullReport, *, is_probe: bool) -> str:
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
    for check in report.checks:
        if check.counts and check.state != "passed" and not check.required:
            return f"until {check.name} has passed, because GitHub would not wait for it"
    return ""
