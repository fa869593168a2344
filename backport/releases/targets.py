"""From `--release` to a branch, and to the labels that ask for it."""

from dataclasses import dataclass, field

from backport.config.template import fill
from backport.errors import BackportError, UsageError
from backport.releases.naming import is_tagged, line_of, plain, version_key
from backport.workspace.session import Workspace


@dataclass
class Target:
    """A release branch. With `error`, or with no `branch` yet, there is nothing to work on."""

    release: str
    branch: str = ""
    tip: str = ""
    labels: list[str] = field(default_factory=list)  # known beforehand only with --all-releases
    error: BackportError | None = None


class NoBranch(UsageError):
    pass


def find_targets(workspace: Workspace) -> list[Target]:
    """The releases that the options name, fetched. A lone release that cannot be found raises."""
    options = workspace.options
    releases = list(dict.fromkeys(map(plain, options.releases)))
    if options.all_releases:
        if releases or options.branch or options.labels or options.milestone:
            raise UsageError("--all-releases finds the releases and labels itself.", "Give it alone.")
        targets = _in_use(workspace)
    elif options.branch:
        if len(releases) > 1:
            raise UsageError(
                "--branch names one branch, for one release.", "Give --release once, or not at all."
            )
        name, tip = workspace.revision(options.branch, "--branch")
        targets = [Target(releases[0] if releases else workspace.naming.of_branch(name) or name, name, tip)]
    else:
        releases = releases or [plain(workspace.config.release)]
        if releases == [""]:
            raise UsageError(
                "No release was named.", f"Give --release X or --branch NAME. {_existing(workspace)}"
            )
        targets = [_attempt(workspace, release, alone=len(releases) == 1) for release in releases]
        targets = list({target.branch or target.release: target for target in targets}.values())
        if all(target.error for target in targets):
            raise targets[0].error or AssertionError
    workspace.fetch(target.branch for target in targets)
    for target in targets:
        target.tip = workspace.branches[target.branch] if target.branch and workspace.github else target.tip
        if target.branch and target.branch == workspace.source_name and not options.source_repo:
            hint = "Name the development branch with --source, or another release."
            raise UsageError(f"{target.branch} is both the release branch and the source.", hint)
    return targets


def release_branches(workspace: Workspace) -> dict[str, str]:
    """The release of each release branch, by branch name, oldest first. Fetches nothing."""
    found = {name: release for name in workspace.branches if (release := workspace.naming.of_branch(name))}
    return dict(sorted(found.items(), key=lambda row: (version_key(row[1]), row[0])))


def find_branch(workspace: Workspace, release: str) -> Target:
    known = release_branches(workspace)
    patches = sorted({r for r in known.values() if line_of(r) == release}, key=version_key)
    line = line_of(release)
    if release in known.values():
        names = [name for name in known if known[name] == release]
    elif (
        workspace.config.branch
        and (named := fill(workspace.config.branch, release=release)) in workspace.branches
    ):
        names = [named]
    elif patches:
        if not (coming := [patch for patch in patches if not is_tagged(patch, workspace.tags)]):
            hint = f"Create the next patch's branch, or name one outright, as in --release {patches[-1]}."
            raise NoBranch(f"Every branch of {release} is tagged as released: {', '.join(patches)}.", hint)
        return find_branch(workspace, coming[-1])
    else:
        names = [name for name in known if known[name] == line] or [
            n for n in [release] if n in workspace.branches
        ]
    if not names:
        raise NoBranch(f"There is no branch for release {release}.", _existing(workspace))
    if len(names) > 1:
        hint = 'Choose one with --branch, or set a template such as branch = "rel-{release}" in the config.'
        raise UsageError(f"Release {release} has several branches: {', '.join(names)}.", hint)
    return Target(
        known[names[0]] if release == names[0] and release in known else release,
        names[0],
        workspace.branches[names[0]],
    )


def request_labels(workspace: Workspace, target: Target) -> list[str]:
    """The labels whose PRs are wanted on this branch, as GitHub spells them."""
    if target.labels:
        return target.labels
    for complete in (False, True):
        existing = workspace.source_overview.labels(complete=complete)
        spelled = {label.casefold(): label for label in existing}
        if given := workspace.options.labels:
            if all(label.casefold() in spelled for label in given):
                return [spelled[label.casefold()] for label in given]
        elif found := _labels_for(workspace, target, existing):
            return found
    if workspace.config.label and not given:
        return [fill(workspace.config.label, release=target.release)]
    asking = [label for label in existing if workspace.naming.of_label(label)]
    known = (
        f"Labels that name a release: {', '.join(asking[-20:])}." if asking else "No label names a release."
    )
    missing = [label for label in given if label.casefold() not in spelled]
    raise NoLabel(
        f"There is no label {missing[0]}." if missing else f"There is no label for release {target.release}.",
        f"{known} Label PRs `release:{target.release}`, give --label or --milestone, or name the PRs.",
    )


class NoLabel(UsageError):
    pass


def _labels_for(workspace: Workspace, target: Target, existing: list[str]) -> list[str]:
    by_release = _by_release(workspace, existing)
    release, with_branch = target.release, set(release_branches(workspace).values())
    patches = [r for r in by_release if line_of(r) == release and r not in with_branch]
    chosen = [r for r in (release, *patches) if r in by_release] or [
        r for r in by_release if r == line_of(release)
    ]
    for each in chosen:
        if len(by_release[each]) > 1 and not workspace.config.label_pattern:
            hint = 'Choose with --label, or set a template such as label = "release:{release}" in the config.'
            raise UsageError(f"Release {each} has several labels: {', '.join(by_release[each])}.", hint)
    return [label for each in chosen for label in by_release[each]]


def _by_release(workspace: Workspace, labels: list[str]) -> dict[str, list[str]]:
    """The request labels of each release. A bare `1.24` counts only where no plainer one exists."""
    found: dict[str, list[tuple[bool, str]]] = {}
    for label in labels:
        bare, release = workspace.naming.ranked(label)
        if release:
            found.setdefault(release, []).append((bare, label))
    return {
        release: [label for bare, label in rows if bare == min(rows)[0]] for release, rows in found.items()
    }


def _in_use(workspace: Workspace) -> list[Target]:
    """A target for each branch that labels ask for."""
    if not workspace.github:
        raise UsageError("--all-releases reads labels, and --offline cannot.", "Name each with --release.")
    targets: dict[str, Target] = {}
    by_release = _by_release(workspace, workspace.source_overview.labels())
    for release in sorted(by_release, key=version_key):
        if workspace.naming.retired(release):
            continue
        target = _attempt(workspace, release, alone=False)
        own = workspace.naming.of_branch(target.branch) or release
        if isinstance(target.error, NoBranch):
            target.error = None
        elif line_of(own) and is_tagged(own, workspace.tags):
            continue  # that patch release is out, and its branch is done
        elif target.branch:
            target.release = own
        targets.setdefault(target.branch or release, target).labels += by_release[release]
    return list(targets.values())


def _attempt(workspace: Workspace, release: str, *, alone: bool) -> Target:
    try:
        return find_branch(workspace, release)
    except UsageError as error:
        if alone:
            raise
        return Target(release, error=error)


def _existing(workspace: Workspace) -> str:
    if known := list(release_branches(workspace))[-20:]:
        return f"Release branches: {', '.join(known)}."
    others = ", ".join(list(workspace.branches)[:20]) or "none"
    return f"No branch is named like a release; name one with --branch. Branches: {others}."
