"""Builds the CI poller from a workspace, and turns on auto-merge for the pull requests that `pick` opened."""

import time
from collections.abc import Sequence

from backport.ci.contents import PullContents
from backport.ci.poller import CiPoller
from backport.ci.report import PullReport
from backport.ci.request import CiRequest
from backport.commands.workspace.load import Workspace
from backport.errors import HubError
from backport.github.snapshot import POLL_PAUSE
from backport.model import Pull
from backport.picking.publish.publication import PublishOutcome
from backport.recorder import WriteRecorder

_MAX_PAUSES = 4  # for the first check to start, before which auto-merge stays off. `ci` does the rest.


def load_poller(workspace: Workspace, request: CiRequest, recorder: WriteRecorder) -> CiPoller:
    connection = workspace.require_connection()
    config = workspace.config
    contents = PullContents(
        workspace.repo,
        workspace.remote,
        config.pull_request,
        workspace.naming,
        workspace.source_name,
        connection.fork,
        opens_drafts=config.conflicts.open_draft,
    )
    return CiPoller(connection.github, config.ci, request, recorder, contents)


def enable_auto_merge(poller: CiPoller, opened: Sequence[Pull], outcome: PublishOutcome) -> None:
    """Turn it on for new PRs, as the config asks. Whatever keeps it off becomes a notice."""
    pauses = 0
    for pull in opened:
        try:
            report = poller.read(pull.number)
            while _awaits_first_check(report) and pauses < _MAX_PAUSES:
                pauses += 1
                time.sleep(POLL_PAUSE)
                report = poller.read(pull.number)
            report.notes.clear()
            poller.auto_merge.update(report)
            outcome.notices += [f"#{pull.number}: {note}" for note in report.notes]
        except HubError as error:
            if not error.final:
                raise
            outcome.notices.append(f"#{pull.number}: Auto-merge stays off. {error.message} {error.hint}")


def disable_unsafe_auto_merge(poller: CiPoller, pull: Pull, outcome: PublishOutcome) -> None:
    """Turn off the auto-merge that we turned on, now that the PR has failed `--verify`."""
    report = poller.read(pull.number)
    report.notes.clear()
    poller.auto_merge.disable_if_unsafe(report)
    outcome.notices += [f"#{pull.number}: {note}" for note in report.notes]


def _awaits_first_check(report: PullReport) -> bool:
    required = [check for check in report.checks if check.required]
    return bool(required) and not report.pull.draft and not any(check.runs for check in required)
