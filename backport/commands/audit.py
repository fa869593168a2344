"""`backport audit`: what a release still lacks, or should not hold."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from backport.audit.finding import Finding
from backport.audit.fixes import Fixes
from backport.audit.forward import ForwardPorts
from backport.errors import BackportError, Exit, worst
from backport.github.merged import merged_pulls
from backport.github.release_pulls import Selection
from backport.model import Json, Pull
from backport.options import Options
from backport.picking.plan.classify import classify
from backport.picking.plan.order import in_source_order
from backport.picking.reporting import to_item
from backport.picking.wiring import make_selector
from backport.releases.labels import NoLabel
from backport.releases.release import Release
from backport.releases.targets import Target
from backport.releases.versions import line_of
from backport.views.text.terminal import command
from backport.workspace.find_targets import find_targets
from backport.workspace.load import Workspace, open_workspace
from backport.workspace.load_release import find_selection, load_release

_log = logging.getLogger(__name__)


@dataclass
class ReleaseAudit:
    target: Target
    findings: list[Finding] = field(default_factory=list)
    dismissed: list[Finding] = field(default_factory=list)

    def to_json(self) -> Json:
        return {
            "release": self.target.release,
            "branch": self.target.branch or None,
            "findings": [finding.to_json() for finding in self.findings],
            "dismissed": [finding.to_json() for finding in self.dismissed],
            "error": self.target.error and self.target.error.to_json(),
        }


@dataclass
class AuditReport:
    releases: list[ReleaseAudit]
    dismiss_label: str
    offline: bool

    @property
    def exit_code(self) -> Exit:
        errors = [each.target.error.code for each in self.releases if each.target.error]
        return worst([*errors, *(Exit.PERSON for each in self.releases if each.findings)])

    def to_json(self) -> Json:
        return {"releases": [release.to_json() for release in self.releases]}


def audit(options: Options) -> AuditReport:
    with open_workspace(options) as workspace:
        audits = [ReleaseAudit(target) for target in find_targets(workspace)]
        pulls: dict[int | str, Pull] = {}
        for each in (each for each in audits if each.target.branch):
            try:
                _audit(
                    workspace,
                    load_release(workspace, each.target, _selection(workspace, each.target)),
                    each,
                    pulls,
                )
            except BackportError as error:
                if len(audits) == 1:
                    raise
                each.target.error = error
        return AuditReport(audits, workspace.config.audit.dismiss_label, options.offline)


def _audit(
    workspace: Workspace, release: Release, result: ReleaseAudit, pulls: dict[int | str, Pull]
) -> None:
    """`pulls` gathers the source's PRs, by number or commit, from one release to the next."""
    _log.info("Auditing %s", release.branch)
    source = release.source
    labelled = list(_labelled(workspace, release))
    if workspace.connection:
        keys = [source.number(sha) or sha for sha in source.commits if source.landing(sha) == sha]
        pulls.update(
            merged_pulls(workspace.connection.source_github, [key for key in keys if key not in pulls])
        )
    known = {pull.number: pull for pull in pulls.values()}
    with ThreadPoolExecutor(2) as pool:  # git reads ahead while the messages are parsed
        pool.submit(lambda: source.older_subjects)
        ports = ForwardPorts(workspace, release, pool)
        found = [*Fixes(release.presence.ledger, known).findings(), *labelled, *ports.findings()]
    if workspace.connection:
        keys = [each.change.pr or each.change.commit for each in found]
        pulls = {**pulls, **{pull.number: pull for pull in release.requests.pulls}} if labelled else pulls
        pulls.update(
            merged_pulls(workspace.connection.source_github, [key for key in keys if key not in pulls])
        )
    for finding in found:
        pull = pulls.get(finding.change.pr or finding.change.commit)
        finding = replace(finding, change=replace(finding.change, pr=pull.number)) if pull else finding
        finding = replace(finding, command=finding.command or _pick_command(workspace, release, finding))
        (result.dismissed if _is_dismissed(workspace, release, finding, pull) else result.findings).append(
            finding
        )


def _selection(workspace: Workspace, target: Target) -> Selection | None:
    options = workspace.options
    if options.offline and not (options.labels or options.milestone):
        return None
    try:
        return find_selection(workspace, target)
    except NoLabel:
        if options.labels:
            raise
        _log.warning("No label asks for %s, so no labelled pull request was looked for.", target.release)
        return None


def _labelled(workspace: Workspace, release: Release) -> Iterator[Finding]:
    candidates = in_source_order(release.source, make_selector(workspace, release).labelled())
    for item in map(to_item, classify(release, workspace.remote, candidates)):
        if item.status == "waiting":
            reason = f"is labelled, but {item.reason}"
            yield Finding("not-merged", item.change, reason, command=command("gh", "pr", "merge", item.pr))
        elif item.status == "queued":
            merge = command("gh", "pr", "merge", item.backport_pr)
            yield Finding("not-picked", item.change, f"is waiting {item.reason}", command=merge)
        elif item.status != "present" and item.commits:
            yield Finding("not-picked", item.change, f"is labelled, but {item.reason or 'not picked yet'}")


def _pick_command(workspace: Workspace, release: Release, finding: Finding) -> str:
    options, change = workspace.options, finding.change
    whole = finding.kind == "not-picked" or release.source.pulls.get(change.pr or 0) == change.commit
    words = ["backport", "pick", change.pr if change.pr and whole else change.commit[:12]]
    by_branch = finding.onto or (options.branch and release.branch)
    words += ["--branch", by_branch] if by_branch else ["--release", release.name]
    for flag, value in (
        ("--source", finding.origin or options.source),
        ("--source-repo", options.source_repo),
    ):
        words += [flag, value] if value else []
    return command(*words, *["--offline"] * options.offline)


def _is_dismissed(workspace: Workspace, release: Release, finding: Finding, pull: Pull | None) -> bool:
    """A skip label is a decision too, but only about the release that it names."""
    config = workspace.config.audit
    names = (release.name, release.line, line_of(release.line) or release.line, release.branch)
    labels = [config.dismiss_label, *(f"{config.dismiss_label}:{name}" for name in names)]
    if pull and (
        any(map(pull.has_label, labels)) or (not finding.onto and release.labels.skip_labels_on(pull))
    ):
        return True
    return config.dismisses(names, finding.change.pr, finding.change.commit)
