"""What `audit` returns."""

from dataclasses import dataclass, field

from backport.audit.finding import Finding
from backport.errors import Exit, worst
from backport.model import Json
from backport.releases.targets import Target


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
