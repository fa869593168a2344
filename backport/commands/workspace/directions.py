"""A forward-port is a backport with the branches swapped. This finds the two branches, and swaps them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise, takewhile

from backport.audit.report import is_change_dismissed
from backport.commands.workspace.find_targets import (
    active_branches,
    fetch_targets,
    find_targets,
    names_a_release,
    require_targets,
)
from backport.commands.workspace.load import Workspace
from backport.commands.workspace.load_release import (
    load_release,
    status_labels,
    tag_family,
    work_branch_names,
)
from backport.errors import UsageError
from backport.git.diffs import FilePatch
from backport.git.refs import Branch
from backport.github import pulls
from backport.history.messages.references import parse_ref
from backport.history.own_work import OwnWork, marked_merges
from backport.history.releases.branches import Target
from backport.history.releases.release import Release
from backport.history.releases.work_branch_names import WorkBranchNames
from backport.kinds import Role, role
from backport.model import NO_COMMIT, Change, CommitId
from backport.picking.request import Method
from backport.shipping.version.changes import OwnVersions, only_sets_version
from backport.shipping.version.learn import RECENT_RELEASES
from backport.shipping.version.places import Version
from backport.tags import RECENT_TAGS, Tag, parse_tag
from backport.text import marks
from backport.versions import line_numbers, version_key


@dataclass(frozen=True)
class Direction:
    """From a release, the `origin`, into a newer branch. Both have been fetched."""

    workspace: Workspace
    origin: Target
    into: Target

    @cached_property
    def swapped(self) -> Workspace:
        """As with `--branch INTO --source ORIGIN`."""
        options = replace(
            self.workspace.options,
            releases=(),
            all_releases=False,
            branch=self.into.branch,
            source=self.origin.branch,
        )
        return replace(
            self.workspace, options=options, source_or_error=Branch(self.origin.branch, self.origin.tip)
        )

    @cached_property
    def release(self) -> Release:
        """The origin, with the newer branch as its source."""
        workspace = replace(self.workspace, source_or_error=Branch(self.into.branch, self.into.tip))
        return load_release(workspace, self.origin)

    @cached_property
    def tags(self) -> list[Tag]:
        return list(tag_family(self.workspace, self.origin.release, self.origin.tip).tags)

    @cached_property
    def own_work(self) -> OwnWork:
        return OwnWork(
            self.release.presence,
            self._is_dismissed,
            self._is_release_commit,
            self._sets_version,
            decided=lambda sha: self._decided.get(sha, ()),
        )

    @cached_property
    def versions(self) -> OwnVersions:
        """A release may have a second numbering, as for a Go module, which its tags show."""
        commits = self.release.presence.own.commits
        tags = [parse_tag(name) for name, sha in self.workspace.remote.tags.items() if sha in commits]
        line = line_numbers(self.release.line)
        own = sorted([*filter(None, tags), *(tag for tag in self.tags if line and tag.is_in(line))])
        last = list(filter(None, (Version.parse(tag.version) for tag in own[-RECENT_RELEASES:])))
        lines = {tag.number[:2] for tag in own} | ({line} if len(line) > 1 else set())
        recent = [*last, *(version.next_patch for version in last[-1:])]
        return OwnVersions(lines, recent, self.workspace.config.prepare.version_files.keys())

    def usual_method(self) -> Method:
        """`merge` if a change of this release, or one of the last patch releases, was merged forward.

        Release commits show nothing: the branch may have been cut inside the PR that made them.
        """
        repo = self.workspace.repo
        source = self.release.source
        own_line = repo.log(self.origin.tip, exclude=[self.release.presence.own.base], first_parent=True)
        shared = takewhile(lambda commit: not source.lacking([commit.sha]), reversed(own_line))
        if any(not self._is_release_commit(commit.sha) for commit in shared):
            return "merge"
        patches = [tag.commit for tag in self.tags if any(tag.number[2:])][-RECENT_TAGS:]
        merged = repo.ancestors_among(patches, self.into.tip)
        oldest = [sha for sha in patches if sha in merged][:1]
        line = repo.log(self.into.tip, exclude=oldest, first_parent=True) if oldest else []
        on_line = {self.into.tip, *(sha for commit in line for sha in commit.parents[:1])}
        return "merge" if merged - on_line or self._squashed else "pick"

    def has_merged(self, sha: CommitId) -> bool:
        """Whether a merge has brought a commit forward, or passed it over. It may have been squashed."""
        repo = self.workspace.repo
        return any(repo.is_ancestor(sha, tip) for tip in (self.into.tip, *self._squashed))

    @cached_property
    def _squashed(self) -> list[CommitId]:
        repo = self.workspace.repo
        return list(filter(repo.resolve, marked_merges(repo, self.into.tip, self.origin.tip)))

    def is_habit(self) -> bool:
        """Whether the project brings the changes of its releases forward, by either method."""
        presence = self.release.presence
        picked = {marks.picked_from(commit.message) for commit in presence.source.commits.values()}
        return not picked.isdisjoint(presence.own.commits) or self.usual_method() == "merge"

    def _is_release_commit(self, sha: CommitId) -> bool:
        """A fragment is added with its change. So one that comes alone is a change too."""
        repo = self.workspace.repo
        commit = repo.commit(sha)
        patches = repo.patches([sha])[sha]
        if all(role(patch.change.path) is Role.NOTE for patch in patches):
            only_adds = all(each.change.status == "A" for each in patches)
            return not only_adds or bool(marks.prepared_version(commit.message))
        return only_sets_version(repo, patches, commit.tree, self.versions)

    def _sets_version(self, sha: CommitId, patch: FilePatch) -> bool:
        repo = self.workspace.repo
        return only_sets_version(repo, [patch], repo.tree_of(sha), self.versions)

    def _is_dismissed(self, sha: CommitId) -> bool:
        change = self.release.presence.own.change(sha)
        return sha in self._labelled or is_change_dismissed(
            change, None, self.release, self.workspace.config.audit
        )

    @cached_property
    def _decided(self) -> dict[CommitId, list[CommitId]]:
        """For each backport, its originals that a newer release has taken, or skips by a label."""
        workspace = self.workspace
        if self.into.branch == workspace.source.name:
            return {}
        older, newer = (load_release(workspace, target) for target in (self.origin, self.into))
        unmerged = workspace.repo.log(self.origin.tip, exclude=[self.into.tip], merges=False)
        shas = [commit.sha for commit in unmerged if commit.sha in older.presence.own.commits]
        older.presence.prepare_contents(shas)
        originals = {sha: older.presence.carried_by(sha) for sha in shas}
        after_cut = [each for each in chain(*originals.values()) if each in newer.source.commits]
        decided = set(newer.presence.find(after_cut))
        if workspace.connection:
            keys = {sha: newer.source.number(sha) or sha for sha in after_cut if sha not in decided}
            found = pulls.merged_pulls(workspace.connection.source_github, list(keys.values()))
            decided.update(sha for sha, key in keys.items() if newer.labels.skip_labels_on(found.get(key)))
        return {sha: [each for each in carried if each in decided] for sha, carried in originals.items()}

    @cached_property
    def _labelled(self) -> set[CommitId]:
        """The commits of the release's PRs that are dismissed, or have the skip label of the newer branch."""
        release = self.release
        labels = status_labels(self.workspace, self.into)
        commits = set()
        for pull in release.pulls.merged:
            change = Change(pull.number, pull.merge_commit or NO_COMMIT, pull.title)
            if labels.skip_labels_on(pull) or is_change_dismissed(
                change, pull, release, self.workspace.config.audit, for_this_release=False
            ):
                commits.update(release.presence.rounds.commits_of(pull))
        return commits


def named_directions(workspace: Workspace, into: str | None) -> list[Direction]:
    """From each release that the options name."""
    target = _newer_branch(workspace, into)
    directions = []
    for origin in require_targets(workspace):
        is_older = version_key(target.release) and version_key(target.release) < version_key(origin.release)
        if origin.branch == target.branch or (is_older and target.branch != workspace.source.name):
            hint = "Name a newer branch with --into. `pick` takes changes to an older one."
            raise UsageError(f"{target.branch} is not newer than {origin.branch}.", hint)
        directions.append(Direction(workspace, origin, target))
    return directions


def chain_of_releases(workspace: Workspace) -> list[Direction]:
    """From each line that is in use into the next, and from the newest into the source."""
    names = [name for name in active_branches(workspace) if name != workspace.source.name]
    targets = fetch_targets(workspace, list(map(workspace.target_of, names)))
    in_use = workspace.release_branches.in_use(workspace.repo, targets, workspace.source.tip)
    line = [*in_use, _newer_branch(workspace, None)]
    return [Direction(workspace, origin, into) for origin, into in pairwise(line)]


def swap_for_own_change(workspace: Workspace, ref: str, *, needs_round: bool) -> Workspace:
    """The swapped workspace, if a REF is a change of the release itself. Then only `forward` can be meant."""
    options = workspace.options
    if options.source or options.source_repo or options.all_releases:
        return workspace
    rounds = _forward_branches(workspace, WorkBranchNames.origin_of_round)
    merges = _forward_branches(workspace, WorkBranchNames.origin_of_merge) if needs_round else {}
    if not rounds and not merges and (needs_round or not names_a_release(workspace)):
        return workspace
    named = find_targets(workspace) if names_a_release(workspace) else []
    known = [workspace.release_branches.find(name) for name in merges | rounds]
    for origin in named or fetch_targets(workspace, known):
        may_swap = origin.branch in merges | rounds or (origin.branch and not needs_round)
        if may_swap and _is_change_of(workspace, ref, origin):
            into = _newer_branch(workspace, (merges | rounds).get(origin.branch))
            if needs_round and origin.branch not in rounds:
                hint = f"Label it {status_labels(workspace, into).skip}, and run `backport forward` again."
                raise UsageError(f"{ref} is no pick: the merge into {into.branch} brings it.", hint)
            return Direction(workspace, origin, into).swapped
    return workspace


def _forward_branches(
    workspace: Workspace, origin_of: Callable[[WorkBranchNames, str], str | None]
) -> dict[str, str]:
    """For each release branch with a work branch of `forward`, the branch that it goes into."""
    existing = workspace.pushed_and_local_branches
    releases = workspace.release_branches.all()
    found: dict[str, str] = {}
    for into in [workspace.source.name, *releases]:
        names = work_branch_names(workspace, workspace.target_of(into))
        origins = [origin_of(names, name) for name in existing]
        found |= {origin: into for origin in origins if origin and origin in releases}
    return found


def _is_change_of(workspace: Workspace, text: str, origin: Target) -> bool:
    ref = parse_ref(text)
    sha = workspace.repo.resolve(ref.revision) if ref.revision else None
    own = load_release(replace(workspace, connection=None), origin).presence.own
    if sha or not ref.number or not workspace.connection:
        return sha in own.commits or (not sha and ref.number in own.pulls)
    pull = pulls.by_number(workspace.connection.github, [ref.number]).get(ref.number)
    return pull is not None and pull.state == "MERGED" and pull.base == origin.branch


def _newer_branch(workspace: Workspace, text: str | None) -> Target:
    """--into takes a branch or a release. Without it, the source."""
    if not text:
        name, tip = workspace.source
    elif text not in workspace.remote.branches and text in workspace.release_branches.all().values():
        return fetch_targets(workspace, [workspace.release_branches.find(text)])[0]
    else:
        name, tip = workspace.remote.find_branch(text, "--into")
    return fetch_targets(workspace, [Target(workspace.naming.of_branch(name) or name, name, tip)])[0]
