"""Collects the findings of one release, each with the command that clears it."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from backport.audit.doubts import with_doubts
from backport.audit.forward_ports import find_unported
from backport.audit.report import ReleaseAudit, is_change_dismissed
from backport.commands.workspace.directions import Direction
from backport.commands.workspace.load import Workspace
from backport.commands.workspace.load_release import load_release, status_labels
from backport.commands.workspace.wiring import make_selector
from backport.github.pulls import merged_pulls
from backport.history.lines import main_files
from backport.history.missed_fixes import MissedFixes
from backport.history.releases.branches import Target
from backport.history.releases.draft_markers import drafted_commit, markers_on_release, unresolved_paths
from backport.history.releases.release import Release
from backport.model import Change, Finding, Pull
from backport.options import Options
from backport.picking.plan.decision import Candidate, Decision, Reason, pending
from backport.picking.plan.standing import classify
from backport.picking.report import to_item
from backport.text.command_line import backport_command, for_repository, gh_pr_command, git_command
from backport.text.terminal import short_list

log = logging.getLogger(__name__)

_PathsByChange = dict[Candidate, set[str]]

NOT_PICKED_YET = "is labelled, but not picked yet"  # any other reason needs a command of its own
_MARKER_LINE = "^(<{7}|={7}|>{7})"


class SourcePulls:
    """The source's merged PRs, by number or by commit. Each is read once for all releases."""

    def __init__(self, workspace: Workspace) -> None:
        self._github = workspace.connection.source_github if workspace.connection else None
        self.known: dict[int | str, Pull] = {}

    def load(self, keys: Iterable[int | str]) -> None:
        if self._github:
            self.known.update(merged_pulls(self._github, [key for key in keys if key not in self.known]))


def audit_release(workspace: Workspace, release: Release) -> ReleaseAudit:
    result = ReleaseAudit(Target(release.name, release.branch, release.tip))
    add_findings(workspace, release, result, SourcePulls(workspace))
    return result


def add_findings(workspace: Workspace, release: Release, result: ReleaseAudit, pulls: SourcePulls) -> None:
    log.info("Auditing %s", release.branch)
    findings = _all_findings(workspace, release, pulls)
    labelled: dict[int | str, Pull] = {pull.number: pull for pull in release.requests.pulls}
    keys = [finding.change.pr or finding.change.commit for finding in findings]
    pulls.load(key for key in keys if key not in labelled)
    seen = set()
    for key, finding in zip(keys, findings, strict=True):
        pull = labelled.get(key) or pulls.known.get(key)
        finding = _as_whole_change(release, finding, pull)
        identity = finding.change.pr or finding.change.commit, finding.onto, finding.is_about_a_request
        if identity in seen:
            continue
        seen.add(identity)
        if not finding.command:
            finding = replace(finding, command=_pick_command(workspace.options, release, finding))
        is_dismissed = _is_dismissed(workspace, release, finding, pull)
        if not finding.is_advice:
            (result.dismissed if is_dismissed else result.findings).append(finding)
        elif not is_dismissed and key not in labelled:
            result.advice.append(finding)
    result.findings = _with_forward_commands(workspace, release, result.findings)


def _with_forward_commands(workspace: Workspace, release: Release, findings: list[Finding]) -> list[Finding]:
    """One `forward` takes several changes of an older branch, unless a merge has passed them over.

    It is the remedy for a single one too, where releases are merged forward.
    """
    groups = defaultdict(list)
    for finding in findings:
        into = finding.onto or release.branch
        if finding.origin and into in workspace.remote.branches:
            groups[finding.origin, into].append(finding)
    commands: dict[Finding, str] = {}
    for (origin, into), unported in groups.items():
        direction = Direction(workspace, workspace.target_of(origin), workspace.target_of(into))
        group = [finding for finding in unported if not direction.has_merged(finding.change.commit)]
        own = workspace.options
        options = replace(
            for_repository(own), branch=origin, source=own.source, fork=own.fork, offline=own.offline
        )
        if len(group) > 1 or (group and awaits_merge(workspace, release, group[0])):
            commands |= dict.fromkeys(
                group, backport_command("forward", options=options, flags={"--into": into})
            )
    return [replace(finding, command=commands.get(finding, finding.command)) for finding in findings]


def awaits_merge(workspace: Workspace, release: Release, finding: Finding) -> bool:
    """Whether a finding is about the release's own work, which the project's next forward merge will take."""
    if finding.origin != release.branch or not finding.onto:
        return False
    origin = Target(release.name, release.branch, release.tip)
    direction = Direction(workspace, origin, workspace.target_of(finding.onto))
    return not direction.has_merged(finding.change.commit) and direction.usual_method() == "merge"


def _as_whole_change(release: Release, finding: Finding, pull: Pull | None) -> Finding:
    """A finding about the source's pull request, even if one of its commits was the cause."""
    change = finding.change
    if pull:
        change = replace(change, pr=pull.number)
    if finding.is_about_a_request or finding.origin or not change.pr:
        return replace(finding, change=change)
    if pull and pull.merge_commit:
        return replace(finding, change=Change(pull.number, pull.merge_commit, pull.title))
    return replace(
        finding, change=replace(change, commit=release.source.whole(change.commit).commit or change.commit)
    )


def _is_dismissed(workspace: Workspace, release: Release, finding: Finding, pull: Pull | None) -> bool:
    if not finding.can_be_dismissed:
        return False
    change = finding.change
    is_for_this_release = not finding.onto
    if is_change_dismissed(
        change, pull, release, workspace.config.audit, for_this_release=is_for_this_release
    ):
        return True
    if finding.onto and finding.origin:  # as after a `drop` from the PR of `forward`
        return bool(status_labels(workspace, workspace.target_of(finding.onto)).skip_labels_on(pull))
    if pull or not is_for_this_release or not workspace.connection:
        return False
    return release.labels.skips_commit(change.commit, workspace.connection.source_overview.read_all_labels())


def _all_findings(workspace: Workspace, release: Release, pulls: SourcePulls) -> list[Finding]:
    source = release.source
    markers = list(_unfinished_drafts(workspace, release))
    marked = {finding.change.commit for finding in markers}
    outstanding = [
        each for each in _outstanding_requests(workspace, release) if each.change.commit not in marked
    ]
    pulls.load(source.number(sha) or sha for sha in source.commits if source.landing(sha) == sha)
    by_number = {pull.number: pull for pull in pulls.known.values()}
    config = workspace.config.audit
    missed = MissedFixes(release.presence, by_number)
    with ThreadPoolExecutor(2) as pool:  # git reads ahead while the messages are parsed
        pool.submit(lambda: source.older_subjects)
        pool.submit(release.repo.changes, source.ordinary_commits)
        unported = with_doubts(_unported(workspace, release), release.presence, config)
        fixes = with_doubts(missed.stated(), release.presence, config)
    findings = [*markers, *fixes, *outstanding, *unported]
    findings.sort(key=lambda finding: finding.is_advice)  # of two about one PR, the first is kept
    return [*findings, *missed.follow_ups()]


def _unported(workspace: Workspace, release: Release) -> list[Finding]:
    neighbours = workspace.find_neighbours(release)
    return find_unported(
        release,
        older=[load_release(workspace, target) for target in neighbours.older],
        newer=[load_release(workspace, target) for target in neighbours.newer],
        # A fork's own changes need not go upstream.
        source_name=None if workspace.options.source_repo else workspace.source.name,
        config=workspace.config.audit,
    )


def _outstanding_requests(workspace: Workspace, release: Release) -> list[Finding]:
    """A finding for each labelled PR that the release does not have yet."""
    findings = []
    decisions = classify(
        release, workspace.remote, make_selector(workspace, release).labelled(), heeds_builds=True
    )
    diffs = release.presence.diffs
    to_pick = {
        each: {file.path for file in main_files(diffs.net_files(each.diff_commits))}
        for each in pending(decisions)
    }
    for decision in decisions:
        if decision.reason in (Reason.SUPERSEDED, Reason.NOTHING_TO_UNDO):
            continue
        is_excluded = decision.status == "skipped" and decision.candidate.commits and not decision.was_removed
        if not (is_excluded and release.presence.check_by_picking(decision.candidate)):
            findings.append(_finding_for_request(workspace, release, decision, to_pick))
    return list(filter(None, findings))


def _finding_for_request(
    workspace: Workspace, release: Release, decision: Decision, to_pick: _PathsByChange
) -> Finding | None:
    item = to_item(decision)
    outer = decision.candidate.inside
    if item.status == "waiting":
        number = decision.details[0] if decision.reason is Reason.PARENT_NOT_MERGED else item.pr
        action = "ready" if decision.reason is Reason.DRAFT else "merge"  # a draft cannot be merged
        merge = gh_pr_command(action, number, repo=workspace.slug_for_gh(of_source=True))
        return Finding("not-merged", item.change, f"is labelled, but is {item.reason}", command=merge)
    if item.status == "queued":
        merge = gh_pr_command("merge", item.backport_pr, repo=workspace.slug_for_gh())
        reason = f"is waiting {item.reason}"
        return Finding("not-picked", item.change, reason, command=merge, backport_pr=item.backport_pr)
    if decision.reason is Reason.MARKERS_COPIED:
        reason = f"still has conflict markers in #{item.backport_pr}"
        view = gh_pr_command("view", item.backport_pr, "--web", repo=workspace.slug_for_gh())
        return Finding("conflict-markers", item.change, reason, command=view)
    if item.status != "present" and (item.commits or item.needs_person or outer):
        reason = f"is labelled, but {item.reason}" if item.reason else NOT_PICKED_YET
        finding = Finding("not-picked", item.change, reason)
        refs = outer.refs if outer else _refs_with_related(decision.candidate, to_pick)
        command = _pick_command(workspace.options, release, finding, refs)
        return replace(finding, command=f"{command} --verify" if item.status == "broken" else command)
    return None


def _refs_with_related(change: Candidate, to_pick: _PathsByChange) -> list[str]:
    """Requests that change the same files go in together: alone, one may conflict or undo a fix."""
    if change not in to_pick:
        return []
    related = {change}
    shared = set(to_pick[change])
    while more := [other for other in to_pick if other not in related and to_pick[other] & shared]:
        related.update(more)
        shared.update(*(to_pick[other] for other in more))
    return [ref for other in to_pick if other in related for ref in other.refs]


def _pick_command(options: Options, release: Release, finding: Finding, refs: Sequence[str] = ()) -> str:
    """The `pick` that resolves a finding. It names the PR, if that is one of the source."""
    change = finding.change
    ref: int | str = change.commit[:12]
    is_known = not options.offline or release.source.pulls.get(change.pr or 0) == change.commit
    if change.pr and not finding.origin and (finding.kind == "not-picked" or is_known):
        ref = change.pr
    branch = finding.onto or (release.branch if options.branch else None)
    pick_options = replace(
        for_repository(options),
        releases=() if branch else (release.name,),
        branch=branch,
        source=finding.origin or options.source,
        source_repo=options.source_repo,
        fork=options.fork,
        offline=options.offline,
    )
    return backport_command("pick", refs or [ref], options=pick_options)


def _unfinished_drafts(workspace: Workspace, release: Release) -> Iterator[Finding]:
    """The conflict drafts that still have markers: those that were merged, and those that are open."""
    for sha, paths in markers_on_release(release).items():
        reason = f"left conflict markers on {release.branch}, in {short_list(paths)}"
        words = ["grep", "-nE", _MARKER_LINE, release.tip[:12], "--", *(f":/{path}" for path in paths)]
        show = git_command(*words, options=workspace.options)
        yield Finding("conflict-markers", release.source.whole(sha).summary(), reason, command=show)

    drafts = list(filter(release.work_branch_names.is_conflict_draft, release.pulls.our_open))
    workspace.remote.fetch(commits=[pull.head_sha for pull in drafts])
    for pull in drafts:
        paths = unresolved_paths(release.repo, release.tip, pull.head_sha)
        if not paths:
            continue
        source = drafted_commit(release, pull)
        change = release.source.whole(source).summary() if source else Change(None, pull.head_sha, pull.title)
        reason = f"still has conflict markers in its draft #{pull.number}, in {short_list(paths)}"
        view = gh_pr_command("view", pull.number, "--web", repo=workspace.slug_for_gh())
        yield Finding("conflict-markers", change, reason, command=view)
