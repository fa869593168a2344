"""Judges the CI of a commit on a branch, where no pull request exists to trigger anything on."""

import os
from typing import NamedTuple

from backport.ci.bot_comments import BotComments
from backport.ci.bots import all_bots
from backport.ci.collect_checks import Requirements, collect_checks
from backport.config.ci import CiConfig
from backport.github.checks import BranchRequirements, Snapshot
from backport.github.client import GitHubClient
from backport.github.snapshot import read_checks, read_commit_snapshot
from backport.model import CommitId


class CommitChecks(NamedTuple):
    """The names of a commit's checks that must pass, by state. Skipped ones are in none of the lists."""

    passed: list[str]
    failed: list[str]
    running: list[str]
    missing: list[str]  # pipelines that the config names
    has_hidden: bool  # GitHub does not show every check to this token


def read_commit_checks(github: GitHubClient, config: CiConfig, sha: CommitId) -> CommitChecks:
    """What GitHub requires of a pull request does not count here, since much of that runs only on those."""
    snapshot = read_checks(github, lambda reader: read_commit_snapshot(reader, sha))
    _leave_out_own_workflow(snapshot)
    comments = {name: BotComments(bot, snapshot) for name, bot in all_bots(config).items()}
    requirements = Requirements(
        providers=config.providers,
        pipelines=config.pipelines_for([]),
        only_named=bool(config.pipelines),
        github=BranchRequirements(),
    )
    names: dict[str, list[str]] = {"passed": [], "failed": [], "running": [], "missing": []}
    for check in collect_checks(snapshot, comments, requirements, config):
        if check.counts and not check.skipped:
            names[check.state].append(check.name)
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
    snapshot.workflows = [*others, own._replace(state="passed")]  # its other jobs speak for themselves
