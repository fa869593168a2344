"""`backport audit`: what a release still lacks, or should not have."""

import logging

from backport.audit.report import AuditReport, ReleaseAudit
from backport.commands.workspace.find_targets import find_targets, keeping_error
from backport.commands.workspace.findings import SourcePulls, add_findings
from backport.commands.workspace.load import Workspace, open_workspace
from backport.commands.workspace.load_release import find_selection_if_any, load_release, read_ahead
from backport.history.releases.branches import Target
from backport.history.releases.release import Release
from backport.options import Options

__all__ = ["AuditReport", "ReleaseAudit", "audit"]

log = logging.getLogger(__name__)


def audit(options: Options) -> AuditReport:
    """Audit each release. If there are several, an error in one is reported, and the others go on."""
    with open_workspace(options) as workspace:
        results = [ReleaseAudit(target) for target in find_targets(workspace)]
        preloaded = read_ahead(workspace, [result.target for result in results])
        pulls = SourcePulls(workspace)
        for result in results:
            if result.target.branch:
                with keeping_error(result.target, is_only=len(results) == 1):
                    add_findings(preloaded, _load(preloaded, result.target), result, pulls)
        return AuditReport(results, workspace.config.audit.dismiss_label, options.offline)


def _load(workspace: Workspace, target: Target) -> Release:
    """Unlike `pick`, an audit can do without a request label."""
    selection = find_selection_if_any(workspace, target)
    if not selection and workspace.connection:
        log.warning(
            "There is no request label for %s, so labelled pull requests were not checked.", target.release
        )
    return load_release(workspace, target, selection)
