"""What `audit` reports, and how a person dismisses it."""

from dataclasses import dataclass, field
from typing import Literal

from backport.config.root import AuditConfig
from backport.errors import Exit, worst
from backport.model import Change, CommitId, Json, Pull
from backport.releases.branches import Target
from backport.releases.release import Release
from backport.releases.versions import line_of

Kind = Literal[
    "missed-fix",
    "reverted",
    "not-picked",
    "not-merged",
    "not-forward-ported",
    "conflict-markers",
    "follow-up",
]


@dataclass(frozen=True)
class Finding:
    """A change that needs attention before the release is tagged. `reason` continues "It ..."."""

    kind: Kind
    change: Change  # its commit is empty when the PR is not merged
    reason: str
    about: Change | None = None  # the change that it fixes or reverts
    onto: str | None = None  # the branch that lacks the change, when that is not the audited one
    origin: str | None = None  # the branch that has it, when that is not the source
    command: str | None = None  # a command line that resolves it
    repairs: CommitId | None = None  # the missed change through which it concerns the release, if any
    doubt: str | None = None  # why a release can ship without it; continues "It ..."
    backport_pr: int | None = None  # the open PR that has it

    @property
    def is_advice(self) -> bool:
        """Advice is listed apart from the findings, and changes no exit code."""
        return self.kind == "follow-up" or self.doubt is not None

    @property
    def can_be_dismissed(self) -> bool:
        """No release can ship with conflict markers."""
        return self.kind != "conflict-markers"

    def to_json(self) -> Json:
        return {
            "kind": self.kind,
            **self.change.to_json(),
            "commit": self.change.commit or None,
            "about": self.about and self.about.to_json(),
            "reason": self.reason,
            "doubt": self.doubt,
            "command": self.command,
        }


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
