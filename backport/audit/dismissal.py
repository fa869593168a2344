"""Decides whether a person has dismissed a finding, with a label or in the config."""

from backport.audit.finding import Finding
from backport.config.audit import AuditConfig
from backport.model import Pull
from backport.releases.release import Release
from backport.releases.versions import line_of


def is_dismissed(finding: Finding, pull: Pull | None, release: Release, config: AuditConfig) -> bool:
    """`pull` is the finding's pull request, if GitHub was asked and knows one."""
    names = (release.name, release.line, line_of(release.line) or release.line, release.branch)
    if pull:
        labels = [config.dismiss_label, *(f"{config.dismiss_label}:{name}" for name in names)]
        if any(pull.has_label(label) for label in labels):
            return True
        # A skip label is a decision too, but only about the release that it names.
        if not finding.onto and release.labels.skip_labels_on(pull):
            return True
    return config.dismisses(names, finding.change.pr, finding.change.commit)
