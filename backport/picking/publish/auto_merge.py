"""Turns on auto-merge for the pull requests that a run has opened, as `auto_merge` in the config asks."""

import time
from collections.abc import Sequence

from backport.ci.poller import CiPoller
from backport.ci.report import PullReport
from backport.model import Pull
from backport.picking.publish.outcome import PublishOutcome

# Auto-merge stays off until a check has started, which takes GitHub some seconds.
_PAUSE = 5  # seconds
_MAX_PAUSES = 4


def enable_auto_merge(poller: CiPoller, opened: Sequence[Pull], outcome: PublishOutcome) -> None:
    """Whatever keeps it off becomes a notice. `backport ci` tries again later."""
    pauses = 0
    for pull in opened:
        with outcome.optional():
            report = poller.read(pull.number)
            while _awaits_first_check(report) and pauses < _MAX_PAUSES:
                pauses += 1
                time.sleep(_PAUSE)
                report = poller.read(pull.number)
            report.notes.clear()
            poller.enable_configured_auto_merge(report)
            outcome.notices += [f"#{pull.number}: {note}" for note in report.notes]


def _awaits_first_check(report: PullReport) -> bool:
    required = [check for check in report.checks if check.required]
    return bool(required) and not report.pull.draft and not any(check.runs for check in required)
