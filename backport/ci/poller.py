"""Polls pull requests: reads their checks, decides what to start, and starts it.

A poll costs one GraphQL request for up to 100 checks, and one more if the head has commit statuses. The rules
and the recent pull requests of a base branch are read once, and the changed files once for each head.
"""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from http import HTTPStatus
from typing import NamedTuple

from backport.ci.auto_merge import AutoMerge, PullContents, note_last_switch
from backport.ci.collect_checks import collect_checks
from backport.ci.decide import decide
from backport.ci.report import Check, PullReport, Trigger, leave_to_person
from backport.ci.request import CiRequest, Situation
from backport.ci.testing import missing_usual_tests, shows_testing, workflow_starts
from backport.config.ci import CiConfig
from backport.errors import BackportError, HubError
from backport.github import pulls, rules
from backport.github.checks import BranchRequirements, RequiredCheck, Snapshot, Workflow
from backport.github.client import GitHubClient
from backport.github.snapshot import (
    POLL_PAUSE,
    read_checks,
    read_commit_snapshot,
    read_merged_snapshots,
    read_pull_checks,
    read_workflow_file,
)
from backport.github.writer import GitHubWriter
from backport.model import CommitId, Pull
from backport.recorder import WriteRecorder
from backport.text.terminal import short_list

# Words with which GitHub refuses the token, and not the one workflow run.
_TOKEN_REFUSALS = ("not accessible by", "admin rights", "permission", "saml")
_MAX_PAUSES = 4  # for the first check to start, before which auto-merge stays off. `ci` does the rest.


class CiPoller:
    """Runs the polls of one `backport ci`. Between polls it keeps only what does not change."""

    def __init__(
        self, github: GitHubClient, request: CiRequest, recorder: WriteRecorder, contents: PullContents
    ) -> None:
        self._contents = contents
        self._github = github
        self._config = contents.config.ci
        self._request = request
        self._writer = GitHubWriter(github, recorder)
        self._auto_merge = AutoMerge(github, self._writer, request, contents)
        self._rulesets_of = cache(partial(rules.read_requirements, github))
        self._required_apps_of = cache(partial(rules.read_required_apps, github))
        self._merged_into = cache(self._read_merged_snapshots)
        self._workflow_file = cache(partial(read_workflow_file, github))
        self._files_by_head: dict[CommitId, list[str]] = {}

    def poll(self, numbers: Sequence[int]) -> list[PullReport]:
        """Poll pull requests. All are read before the first write, so a wrong number changes nothing."""
        snapshots = [read_pull_checks(self._github, number) for number in numbers]
        reports = [self._decide(snapshot) for snapshot in snapshots]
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

    def enable_auto_merge(self, opened: Sequence[Pull]) -> Iterator[str]:
        """Turn it on for new PRs, as the config asks. Yields a notice for whatever keeps it off."""
        pauses = 0
        for pull in opened:
            try:
                report = self.read(pull.number)
                while _awaits_first_check(report) and pauses < _MAX_PAUSES:
                    pauses += 1
                    time.sleep(POLL_PAUSE)
                    report = self.read(pull.number)
                report.notes.clear()
                self._auto_merge.update(report)
                yield from (f"#{pull.number}: {note}" for note in report.notes)
            except HubError as error:
                if not error.final:
                    raise
                yield f"#{pull.number}: Auto-merge stays off. {error.message} {error.hint}"

    def disable_unsafe_auto_merge(self, pull: Pull) -> list[str]:
        """Turn off our auto-merge, now that the PR has failed `--verify`. Returns notices."""
        report = self.read(pull.number)
        report.notes.clear()
        self._auto_merge.disable_if_unsafe(report)
        return [f"#{pull.number}: {note}" for note in report.notes]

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
            self._auto_merge.update(report)
        except BackportError as error:
            report.error = report.error or error

    def _send(self, trigger: Trigger, snapshot: Snapshot) -> None:
        if trigger.workflow:
            self._writer.rerun_failed_jobs(trigger.workflow)
        else:
            newest_comment = max((comment.id for comment in snapshot.comments), default=0)
            self._writer.post_comment(snapshot.pull.number, trigger.text, after=newest_comment)


def _awaits_first_check(report: PullReport) -> bool:
    required = [check for check in report.checks if check.required]
    return bool(required) and not report.pull.draft and not any(check.runs for check in required)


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


# The checks of a commit, for `ready`


class CommitChecks(NamedTuple):
    """The names of a commit's checks that must pass, by state. Skipped ones are in none of the lists."""

    passed: list[str]
    failed: list[str]
    running: list[str]
    missing: list[str]  # pipelines that the config names, or "a test" if none of the checks is one
    has_hidden: bool  # GitHub does not show every check to this token


def read_commit_checks(github: GitHubClient, config: CiConfig, sha: CommitId) -> CommitChecks:
    """What GitHub requires of a pull request does not count here, since much of that runs only on those."""
    snapshot = read_checks(github, lambda reader: read_commit_snapshot(reader, sha))
    _leave_out_own_workflow(snapshot)
    snapshot.base_runs = snapshot.runs  # this is the release branch
    situation = Situation(snapshot, config)
    counted = [check for check in collect_checks(situation) if check.counts and not check.skipped]
    names: dict[str, list[str]] = {"passed": [], "failed": [], "running": [], "missing": []}
    for check in counted:
        names[check.state].append(check.name)
    if names["passed"] and not names["missing"] and not shows_testing(counted, situation):
        names["missing"].append("a test")
    return CommitChecks(**names, has_hidden=bool(snapshot.hidden_checks))


def _leave_out_own_workflow(snapshot: Snapshot) -> None:
    """In a workflow, our own job is running on this very commit, and its earlier runs may have said no."""
    run_id = os.environ.get("GITHUB_RUN_ID")
    own = next((workflow for workflow in snapshot.workflows if str(workflow.id) == run_id), None)
    if not own:
        return
    job = os.environ.get("GITHUB_JOB")
    earlier = {
        each.id for each in snapshot.workflows if (each.definition, each.event) == (own.definition, own.event)
    }
    earlier.remove(own.id)
    in_own_run = [run for run in snapshot.runs if run.workflow == own.id]
    running = [run for run in in_own_run if run.state == "running"]
    ours = [run for run in running if run.name == job] or running[:1]  # a job may have a display name
    snapshot.runs = [run for run in snapshot.runs if run.workflow not in earlier and run not in ours]
    others = [
        workflow for workflow in snapshot.workflows if workflow.id not in earlier and workflow is not own
    ]
    has_failure = any(run.state == "failed" for run in {run.name: run for run in in_own_run}.values())
    snapshot.workflows = [*others, own._replace(state="failed" if has_failure else "passed")]
