"""Polls pull requests: reads their checks, decides what to start, and starts it.

A poll costs one GraphQL request for up to 100 checks, and one more if the head has commit statuses. The rules
and the recent pull requests of a base branch are read once, and the changed files once for each head.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from http import HTTPStatus

from backport.ci.auto_merge import AutoMerge, note_last_switch
from backport.ci.contents import PullContents
from backport.ci.decide import decide
from backport.ci.report import Check, PullReport, Trigger, leave_to_person
from backport.ci.request import CiRequest, Situation
from backport.ci.usual_tests import missing_usual_tests, workflow_starts
from backport.config.ci import CiConfig
from backport.errors import BackportError, HubError
from backport.github import pulls, rules
from backport.github.checks import BranchRequirements, RequiredCheck, Snapshot, Workflow
from backport.github.client import GitHubClient
from backport.github.snapshot import read_checks, read_merged_snapshots, read_pull_checks, read_workflow_file
from backport.github.writer import GitHubWriter
from backport.model import CommitId
from backport.recorder import WriteRecorder
from backport.text.terminal import short_list

# Words with which GitHub refuses the token, and not the one workflow run.
_TOKEN_REFUSALS = ("not accessible by", "admin rights", "permission", "saml")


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
        self.auto_merge = AutoMerge(github, self._writer, request, contents)
        self._rulesets_of = cache(partial(rules.read_requirements, github))
        self._required_apps_of = cache(partial(rules.read_required_apps, github))
        self._merged_into = cache(self._read_merged_snapshots)
        self._workflow_file = cache(partial(read_workflow_file, github))
        self._files_by_head: dict[CommitId, list[str]] = {}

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

    def _decide(self, snapshot: Snapshot) -> PullReport:
        """The verdict on the checks. While a PR has conflict markers, it is red and nothing is started."""
        needs_paths = self._config.rules and not self._request.pipelines
        paths = self._changed_paths(snapshot) if needs_paths else []
        required = self._read_branch_requirements(snapshot)
        situation = Situation(snapshot, self._config, self._request, paths, required, self._github.is_app)
        report = decide(replace(situation, missing_usual=self._missing_usual_tests(situation)))
        note_last_switch(report, snapshot)
        report.unresolved = self._contents.paths_with_markers(snapshot.pull)
        if report.unresolved:
            report.state = "red"
            report.triggered = []
            report.notes = [f"Conflict markers remain in {short_list(report.unresolved)}."]
        return report

    def _read_branch_requirements(self, snapshot: Snapshot) -> BranchRequirements:
        """What the rulesets and the classic protection of the PR's base branch require."""
        rulesets = self._rulesets_of(snapshot.pull.base)
        apps = self._required_apps_of(snapshot.pull.base) if snapshot.required else {}
        protected = [RequiredCheck(name, apps.get(name)) for name in snapshot.required]
        return rulesets._replace(checks=[*protected, *rulesets.checks])

    def _missing_usual_tests(self, situation: Situation) -> list[Check]:
        snapshot = situation.snapshot
        if situation.only_named or snapshot.head_lags:
            return []
        branches = dict.fromkeys(filter(None, [snapshot.pull.base, self._contents.source]))
        merged = map(self._merged_into, branches)  # a new release branch has no merged PRs yet
        return missing_usual_tests(situation, merged, partial(self._workflow_starts, snapshot))

    def _read_merged_snapshots(self, branch: str) -> list[Snapshot]:
        return read_checks(self._github, lambda reader: read_merged_snapshots(reader, branch))

    def _workflow_starts(
        self, snapshot: Snapshot, workflow: Workflow, tested: CommitId | None
    ) -> bool | None:
        """Whether a workflow starts for a PR. None if that is not known. `tested` is a commit that had it."""
        pull = snapshot.pull
        paths = self._changed_paths(snapshot)
        # Except for a push, GitHub takes the file from the merge of the PR into its base.
        is_from_head = workflow.event == "push" or f".github/workflows/{workflow.file_name}" in paths
        commit = pull.head_sha if is_from_head else snapshot.base_tip or pull.head_sha
        text = self._workflow_file(commit, workflow.file_name)
        if text is not None:
            return workflow_starts(text, workflow.event, pull, paths)
        if tested and self._workflow_file(tested, workflow.file_name) is not None:
            return False  # it was deleted or renamed, or only the source branch has it
        return None  # it comes from another branch or repository

    def _changed_paths(self, snapshot: Snapshot) -> list[str]:
        pull = snapshot.pull
        if snapshot.head_lags:  # then GitHub lists the old head's files
            return []
        if pull.head_sha not in self._files_by_head:
            paths = pulls.changed_files(self._github, pull.number)
            if len(paths) >= pulls.MAX_LISTED_FILES:
                paths += self._contents.changed_paths(pull)
            self._files_by_head[pull.head_sha] = paths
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
            self.auto_merge.update(report)
        except BackportError as error:
            report.error = report.error or error

    def _send(self, trigger: Trigger, snapshot: Snapshot) -> None:
        if trigger.workflow:
            self._writer.rerun_failed_jobs(trigger.workflow)
        else:
            newest_comment = max((comment.id for comment in snapshot.comments), default=0)
            self._writer.post_comment(snapshot.pull.number, trigger.text, after=newest_comment)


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
