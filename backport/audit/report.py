"""What `audit` reports, and how a person dismisses it."""

from dataclasses import dataclass, field

from backport.config.root import AuditConfig
from backport.errors import Exit, worst
from backport.history.releases.branches import Target
from backport.history.releases.release import Release
from backport.model import Change, Finding, Json, Pull
from backport.versions import line_of


@dataclass
class ReleaseAudit:
    """The findings for one release."""

    target: Target
    findings: list[Finding] = field(default_factory=list)
    dismissed: list[Finding] = field(default_factory=list)
    advice: list[Finding] = field(default_factory=list)  # it changes no exit code

    def to_json(self) -> Json:
        return {
            "release": self.target.release,
            "branch": self.target.branch or None,
            "findings": [finding.to_json() for finding in self.findings],
            "advice": [finding.to_json() for finding in self.advice],
            "dismissed": [finding.to_json() for finding in self.dismissed],
            "error": self.target.error and self.target.error.to_json(),
        }


@dataclass
class AuditReport:
    """The findings for every release that was asked for."""

    releases: list[ReleaseAudit]
    dismiss_label: str
    offline: bool

    @property
    def exit_code(self) -> Exit:
        codes = []
        for release in self.releases:
            if release.target.error:
                codes.append(release.target.error.code)
            if release.findings:
                codes.append(Exit.PERSON)
        return worst(codes)

    def to_json(self) -> Json:
        return {"releases": [release.to_json() for release in self.releases]}


def is_change_dismissed(
    change: Change, pull: Pull | None, release: Release, config: AuditConfig, *, for_this_release: bool = True
) -> bool:
    """`pull` is the change's pull request, if GitHub was asked and knows one.

    A skip label is a decision too, but only if the change is wanted `for_this_release`.
    """
    names = (release.name, release.line, line_of(release.line) or release.line, release.branch)
    if pull:
        labels = [config.dismiss_label, *(f"{config.dismiss_label}:{name}" for name in names)]
        if any(pull.has_label(label) for label in labels):
            return True
        if for_this_release and release.labels.skip_labels_on(pull):
            return True
    return config.dismisses(names, change.pr, change.commit)
