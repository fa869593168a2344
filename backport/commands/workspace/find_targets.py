"""Works out which releases a command is about, from its options."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from backport.commands.workspace.load import Workspace
from backport.commands.workspace.load_release import label_finder, milestone_finder, work_branch_names
from backport.config.patterns import fill
from backport.errors import BackportError, UsageError
from backport.github import pulls
from backport.github.release_pulls import Selection
from backport.history.landings import CommitRange
from backport.history.messages.references import parse_ref
from backport.history.presence import MergedPulls, Presence
from backport.history.releases.branches import NoBranch, ReleaseBranches, Target
from backport.history.releases.labels import StatusLabels
from backport.history.releases.naming import STRAY_ADVICE, asks_for_source, describe_strays, stray_labels
from backport.model import CommitId
from backport.options import Options
from backport.text import marks
from backport.text.terminal import MAX_LISTED, short_list
from backport.versions import normalize, version_key

log = logging.getLogger(__name__)


def names_a_release(workspace: Workspace) -> bool:
    """Whether the options or the config say which release is meant."""
    options = workspace.options
    return bool(options.releases or options.branch or options.all_releases or workspace.config.release)


def find_targets(workspace: Workspace) -> list[Target]:
    """The releases that the options name, with their branches fetched. Raises if none can be found."""
    options = workspace.options
    releases = list(dict.fromkeys(map(normalize, options.releases)))
    if options.all_releases:
        if releases or options.branch or options.labels or options.milestone:
            raise UsageError("--all-releases finds the releases and labels itself.", "Give it alone.")
        targets = _requested_releases(workspace)
    elif options.branch:
        targets = [_named_branch(workspace, options.branch, releases)]
    else:
        targets = _named_releases(
            workspace.release_branches, releases or [normalize(workspace.config.release)]
        )
    for target in targets:
        if target.branch == workspace.source.name and not options.source_repo:
            hint = "Name the development branch with --source, or another release."
            raise UsageError(f"{target.branch} is both the release branch and the source.", hint)
    return fetch_targets(workspace, targets)


def require_targets(workspace: Workspace) -> list[Target]:
    """Like `find_targets`, but raises if any of them cannot be found."""
    targets = find_targets(workspace)
    for target in targets:
        if target.error:
            raise target.error
    return targets


@contextmanager
def keeping_error(target: Target, *, is_only: bool) -> Iterator[None]:
    """A release's failure is reported with it, and does not stop the others. The only one's is raised."""
    try:
        yield
    except BackportError as error:
        if is_only:
            raise
        target.error = error


def fetch_targets(workspace: Workspace, targets: Sequence[Target]) -> list[Target]:
    """Fetch the targets' branches, and return the targets with the tips that arrived."""
    workspace.remote.fetch(target.branch for target in targets)
    if not workspace.connection:
        return list(targets)
    return [
        replace(target, tip=workspace.remote.branches.get(target.branch, target.tip)) for target in targets
    ]


def find_stray_labels(workspace: Workspace, releases: Sequence[str] = ()) -> list[str]:
    """The labels that look like a request and match no release. With `releases`, those that mention one."""
    if not workspace.connection:
        return []
    overview = workspace.connection.source_overview
    if releases:
        mention = re.compile(rf"(?<![\d.])(?:{'|'.join(map(re.escape, releases))})(?!\d)")
        labels = list(filter(mention.search, overview.known_labels))
    else:
        labels = overview.read_all_labels()
    source = "" if workspace.options.source_repo else workspace.source.name
    return stray_labels(labels, workspace.naming, workspace.remote.branches, source)


def warn_about_stray_labels(workspace: Workspace, releases: Sequence[str] = ()) -> None:
    """Say which labels will get no backport, although they seem to ask for one."""
    strays = find_stray_labels(workspace, releases)
    if strays:
        log.warning("%s %s", describe_strays(strays), STRAY_ADVICE)


def infer_release(workspace: Workspace, refs: Sequence[str]) -> Workspace:
    """The workspace, with the release that `drop 123` or `resolve 123` means if none was named.

    The release branches are narrowed by the PRs' labels, then by which have a work branch. It never guesses.
    """
    if names_a_release(workspace):
        return workspace
    releases = workspace.release_branches.all()
    labelled = _branches_labelled_for(workspace, refs)
    branches = [name for name in releases if name in labelled] or list(releases)
    existing = workspace.pushed_and_local_branches
    in_use = []
    for name in branches:
        if any(map(work_branch_names(workspace, workspace.target_of(name)).is_work_branch, existing)):
            in_use.append(name)
    possible = [releases[name] for name in in_use or branches]
    if len(possible) == 1:
        return replace(workspace, options=replace(workspace.options, releases=possible))
    message = "No release was named."
    if possible:
        message += f" It could be {', '.join(possible[-MAX_LISTED:])}."
    raise UsageError(message, "Give --release X or --branch NAME.")


def _named_branch(workspace: Workspace, text: str, releases: Sequence[str]) -> Target:
    if len(releases) > 1:
        raise UsageError("--branch names one branch, for one release.", "Give --release once, or not at all.")
    name, tip = workspace.remote.find_branch(text, "--branch")
    release = releases[0] if releases else workspace.naming.of_branch(name)
    return Target(release or name, name, tip)


def _named_releases(branches: ReleaseBranches, releases: Sequence[str]) -> list[Target]:
    if not any(releases):
        raise UsageError("No release was named.", f"Give --release X or --branch NAME. {branches.describe()}")
    targets = {}
    for release in releases:
        target = _find_or_error(branches, release)
        targets[target.branch or target.release] = target
    errors = [target.error for target in targets.values() if target.error]
    if len(errors) == len(targets):
        raise errors[0]
    return list(targets.values())


def _requested_releases(workspace: Workspace) -> list[Target]:
    """A target for each branch that labels or open milestones ask for."""
    if not workspace.connection:
        raise UsageError("--all-releases reads labels, and --offline cannot.", "Name each with --release.")
    labels = label_finder(workspace).read_all()
    milestones = milestone_finder(workspace).read_open()
    warn_about_stray_labels(workspace)
    targets: dict[str, Target] = {}
    for release in sorted({**labels, **milestones}, key=version_key):
        target = _active_target(workspace, release)
        if not target:
            continue
        if release == workspace.source.name and not workspace.options.source_repo:
            continue  # a label such as `backport main`
        if release not in labels and not _is_cut(workspace, target):
            continue  # a milestone for future work, such as `v2.0` or `Backlog`
        target = targets.setdefault(target.branch or release, target)
        target.labels += labels.get(release, [])
        target.milestones += [milestone.title for milestone in milestones.get(release, [])]
    for target in _targets_of_shared_labels(workspace):
        targets.setdefault(target.branch or target.release, target)
    return sorted(targets.values(), key=lambda target: version_key(target.release))


def _targets_of_shared_labels(workspace: Workspace) -> list[Target]:
    """A target for each active release that `all_label` or one of `label_groups` asks for."""
    config = workspace.config
    labels: dict[str, list[str]] = {}
    if config.all_label:
        labels = {release: [] for release in workspace.release_branches.all().values()}
    for label, releases in config.label_groups.items():
        for release in map(normalize, releases):
            labels.setdefault(release, []).append(label)
    targets = []
    for release in labels:
        target = _active_target(workspace, release)
        if target and target.branch != workspace.source.name:
            targets.append(target if target.branch else replace(target, labels=labels[release]))
    return targets


def active_branches(workspace: Workspace) -> list[str]:
    """The release branches that are neither retired nor finished, oldest first."""
    branches = workspace.release_branches
    releases = branches.all()
    active = [name for name in releases if not workspace.naming.is_retired(releases[name])]
    return [name for name in active if not branches.is_released(releases[name])]


def find_forward_port_labels(workspace: Workspace) -> list[str]:
    """The labels that ask for a port to the source branch."""
    if not workspace.connection or workspace.options.source_repo:
        return []
    source = workspace.source.name
    labels = workspace.connection.overview.read_all_labels()
    found = [label for label in labels if asks_for_source(label, workspace.naming, source)]
    return found + workspace.naming.shared_labels(source, source)


def _active_target(workspace: Workspace, release: str) -> Target | None:
    """A release's target, named as its branch is. None if the release takes no more changes."""
    if workspace.naming.is_retired(release):
        return None
    branches = workspace.release_branches
    target = _find_or_error(branches, release)
    if isinstance(target.error, NoBranch):
        return Target(release)  # a label may come before its branch
    branch_release = workspace.naming.of_branch(target.branch) or release
    if branches.is_released(branch_release):
        return None
    return replace(target, release=branch_release) if target.branch else target


def _is_cut(workspace: Workspace, target: Target) -> bool:
    """Whether a release has a release branch. A feature branch may have a milestone's name too."""
    if target.error:  # it has several
        return True
    if target.branch in ("", workspace.source.name):
        return False
    from_template = fill(workspace.config.branch, release=target.release)
    return target.branch == from_template or bool(workspace.naming.of_branch(target.branch))


def _find_or_error(branches: ReleaseBranches, release: str) -> Target:
    try:
        return branches.find(release)
    except UsageError as error:
        return Target(release, error=error)


def _branches_labelled_for(workspace: Workspace, refs: Sequence[str]) -> set[str]:
    """The release branches that the labels of these PRs ask for."""
    if not workspace.connection:
        return set()
    numbers = [ref.number for ref in map(parse_ref, refs) if ref.number]
    labels: list[str] = []
    for pull in pulls.by_number(workspace.connection.source_github, numbers).values():
        labels += pull.labels
    branches = set()
    for release in filter(None, map(workspace.naming.of_label, labels)):
        with suppress(NoBranch):
            branches.add(workspace.release_branches.find(release).branch)
    return branches


# Hotfixes on release branches, whose label asks for a port to the source branch


def forward_port_options(workspace: Workspace) -> list[Options]:
    """The options of a run for each release branch with a labelled hotfix that is open or not ported.

    Git alone is asked first, because the source branch has too many PRs to read on every run.
    """
    labels = find_forward_port_labels(workspace)
    if not labels:
        return []
    source_name = workspace.source.name
    active = active_branches(workspace)
    merges: dict[str, list[CommitId]] = {}
    elsewhere = []
    to_forecast = set()
    forecast_label = StatusLabels.of(workspace.config, source_name, source_name).forecast
    for pull in workspace.require_connection().pulls.read_selected(Selection([*labels, forecast_label])):
        if pull.base in active and (pull.state == "OPEN" or pull.has_label(forecast_label)):
            to_forecast.add(pull.base)
        if pull.merge_commit and pull.base in active:
            merges.setdefault(pull.base, []).append(pull.merge_commit)
        elif pull.merge_commit and pull.base != source_name and pull.base in workspace.remote.branches:
            elsewhere.append(f"#{pull.number}")
    if elsewhere:
        message = "%s is only for active release branches, so it is ignored on %s."
        log.warning(message, " or ".join(labels), short_list(elsewhere))
    workspace.remote.fetch(merges)
    options = replace(workspace.options, all_releases=False, branch=source_name, labels=labels)
    lacking = [name for name in active if name in merges and _source_lacks_one(workspace, name, merges[name])]
    return [replace(options, source=name) for name in active if name in lacking or name in to_forecast]


def _source_lacks_one(workspace: Workspace, branch: str, merges: Sequence[CommitId]) -> bool:
    """A port whose files still have the markers of a conflict draft is lacking too."""
    repo = workspace.repo
    tip = workspace.source.tip
    own = CommitRange(repo, workspace.remote.branches[branch], tip, workspace.project)
    presence = Presence(own, tip, workspace.project, MergedPulls(workspace.remote, [], []))
    landed = {sha for merge in merges if merge in own.commits for sha in own.merged_by(merge)}
    ports = presence.find(landed)
    if landed - ports.keys():
        return True
    if not workspace.config.conflicts.open_draft:
        return False
    paths = repo.changed_paths([port.evidence.commit for port in ports.values()])
    return any(marks.marked_conflicts(repo.objects.file(repo.tree_of(tip), path) or b"") for path in paths)
