"""The merge of a release into a newer branch, the target. It is git's, told what git cannot know.

    base          a merge that was squashed has happened all the same
    backports     what the target has no use for is taken out of the release's side     history/own_work.py
    version       the target keeps its own                                              version/changes.py
    changelogs    are merged by section, and the fragments that went into them go       changelog/merging.py

Each step edits the three trees, and git merges them again. A conflict that is left is a person's.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import NamedTuple

from backport.changelog.merging import merge_changelogs
from backport.config.root import Config
from backport.conflicts.edits import read_lines, split_lines
from backport.conflicts.resolvers.merge3 import Sides
from backport.conflicts.resolvers.text_rules import LOSSLESS_RULES, merge_text
from backport.errors import UsageError
from backport.git import Repository
from backport.git.merge import Merge, Merger, merge_texts
from backport.git.search import find_renames
from backport.git.tree_builder import KEPT_RULE
from backport.history.own_work import BackportedFile, OwnWork
from backport.kinds import Role, is_changelog, role
from backport.model import Commit, CommitId, Conflict, Entry, MergedPath, TreeId
from backport.shipping.records import consumed_fragments, is_withdrawn, read_changelog
from backport.shipping.version.changes import OwnVersions, choose_sides, find_version_lines, follows_releases
from backport.shipping.version.places import apply_edits, with_file
from backport.tags import Tag
from backport.text import marks


class Trees(NamedTuple):
    base: TreeId
    target: TreeId
    release: TreeId


class ForwardMerge(NamedTuple):
    """`merge` is that of `trees`. `paths` has its conflicts, and those that were settled."""

    trees: Trees
    merge: Merge
    paths: list[MergedPath]

    @property
    def settled(self) -> list[str]:
        """How each path was settled, for the trailers of the commit."""
        return [f"{each.path}: {each.rule}" for each in self.paths if each.rule]


@dataclass(frozen=True)
class ReleaseToMerge:
    """A release, with what we know about it."""

    work: OwnWork
    config: Config
    tags: Sequence[Tag]  # of the whole family
    versions: OwnVersions
    squashed: Sequence[CommitId] = ()  # earlier merges into the target that it does not descend from
    preparations: Sequence[CommitId] = ()  # the commits of `prepare`, which a squash may have hidden


def merge_release(release: ReleaseToMerge, target: CommitId) -> ForwardMerge:
    return _ReleaseMerger(release, target).run()


def merge_plainly(repo: Repository, ours: CommitId, theirs: CommitId) -> ForwardMerge:
    """As `git merge` does."""
    merger = Merger(repo, repo.tree_of(ours))
    trees = Trees(merger.base_of(theirs, [ours]), repo.tree_of(ours), repo.tree_of(theirs))
    merge = merger.merge(*trees)
    return ForwardMerge(trees, merge, [MergedPath(each.path, each.kind, None) for each in merge.conflicts])


class _ReleaseMerger:
    def __init__(self, release: ReleaseToMerge, target: CommitId) -> None:
        self._release = release
        self._target = target
        self._tip = release.work.presence.tip
        self._diffs = release.work.presence.diffs
        self._repo = self._diffs.repo
        self._objects = self._repo.objects
        self._merger = Merger(self._repo, self._repo.tree_of(target))
        self._trees, self._by_git, _ = merge_plainly(self._repo, target, self._tip)
        self._since_squashes = self._by_git  # git's merge, had it known of them
        self._base = self._trees.base
        self._commits = self._repo.log(
            self._tip, exclude=[target, *release.squashed], oldest_first=True, merges=False
        )
        self._unmerged = [commit.sha for commit in self._commits]
        self._back_outs: dict[str, str] = {}  # the name of the commit, for each path
        self._rules: dict[str, list[str]] = {}
        self._objections: dict[str, Conflict] = {}

    def run(self) -> ForwardMerge:
        self._start_after_squashes()
        unedited = self._trees
        self._take_out_commits()
        self._undo_what_went_too_far()
        self._settle_version()
        self._merge_changelogs()
        self._remove_consumed_fragments()
        self._keep_configured_paths()
        merge = self._since_squashes if self._trees == unedited else self._merger.merge(*self._trees)
        merge = self._keep_what_needs_no_change(merge)
        self._object_to_generated_files(merge)
        conflicts = self._objections | {conflict.path: conflict for conflict in merge.conflicts}
        merge = Merge(merge.tree, merge.clean and not conflicts, list(conflicts.values()))
        return ForwardMerge(self._trees, merge, self._describe(merge))

    def _start_after_squashes(self) -> None:
        if self._release.squashed:
            base = self._merger.base_of(self._tip, [self._target, *self._release.squashed])
            self._note(self._changed(self._trees.base, base), "an earlier merge, which was squashed")
            self._trees = self._trees._replace(base=base)
            self._since_squashes = self._merger.merge(*self._trees)

    def _take_out_commits(self) -> None:
        """Newest first, so that a backport of several commits comes out whole."""
        work = self._release.work
        work.presence.prepare_contents(self._unmerged)
        at_stake = {
            each: list(filter(self._is_at_stake, self._diffs.files(each.sha))) for each in self._commits
        }
        work.read_ahead([commit.sha for commit, paths in at_stake.items() if paths])
        for commit, paths in reversed(at_stake.items()):
            code = [path for path in paths if not is_changelog(path)]
            name = work.commits.change(commit.sha).name
            if paths and work.is_release_only(commit.sha):
                for path in self._take_out(
                    commit, self._as_in(commit, paths), f"without {name}, which is release-only"
                ):
                    self._object(
                        path, "release-only", f"{name} is release-only, and later changes build on it"
                    )
            elif code and work.originals(commit.sha):
                files = [file for file in work.backported_files(commit.sha) if file.patch.change.path in code]
                entries = {file.patch.change.path: self._without_own_hunks(commit, file) for file in files}
                self._take_out(commit, entries, f"the target's lines, over the backport {name}")
            elif code and work.backs_out_backport(commit.sha):
                self._take_out(
                    commit, self._as_in(commit, code), f"without {name}, which backs out a backport"
                )
            elif code and work.reverts_shared_change(commit.sha, self._unmerged):
                self._back_outs |= dict.fromkeys(code, name)

    def _undo_what_went_too_far(self) -> None:
        """No line goes that the base and the release both have. That would follow from a missed back-out."""
        trees = self._trees.base, self._repo.tree_of(self._tip), self._trees.release
        for path in self._changed(trees[1], trees[2]):
            base, tip, edited = (
                Counter((self._objects.file(tree, path) or b"").split(b"\n")) for tree in trees
            )
            if any(map(bytes.strip, (base & tip) - edited)):
                restored = self._objects.edit_tree(
                    self._trees.release, {path: self._objects.entry(trees[1], path)}
                )
                self._trees = self._trees._replace(release=restored)

    def _is_at_stake(self, path: str) -> bool:
        """False if git's merge leaves the target's file as it is. One that it lacks may have another name."""
        on_target = self._objects.entry(self._trees.target, path)
        merge = self._since_squashes
        is_disputed = any(conflict.path == path for conflict in merge.conflicts)
        return is_disputed or not on_target or on_target != self._objects.entry(merge.tree, path)

    def _as_in(self, commit: Commit, paths: Iterable[str]) -> dict[str, Entry | None]:
        return {path: self._objects.entry(commit.tree, path) for path in paths}

    def _without_own_hunks(self, commit: Commit, file: BackportedFile) -> Entry | None:
        """The file as it would be if the commit had only backported."""
        path = file.patch.change.path
        before, after = (
            self._objects.entry(tree, path) for tree in (self._repo.parent_tree(commit), commit.tree)
        )
        if not file.own:
            return after
        if not before or not after:
            return before
        old, new = (split_lines(self._objects.read(entry.oid) or b"") for entry in (before, after))
        for hunk in reversed(file.own):
            start = hunk.new_start - 1 if hunk.added else hunk.new_start
            new[start : start + len(hunk.added)] = old[hunk.old_start - 1 :][: len(hunk.removed)]
        return Entry(after.mode, self._objects.write_blob(b"".join(new)))

    def _take_out(self, commit: Commit, made: Mapping[str, Entry | None], rule: str) -> list[str]:
        """Revert on the release's side what a commit `made` of some files. Returns those where that fails."""
        release = self._trees.release
        before = self._repo.parent_tree(commit)
        reverted = self._merger.merge(self._objects.edit_tree(before, made), release, before)
        stuck = {
            conflict.path: self._objects.entry(release, conflict.path) for conflict in reverted.conflicts
        }
        self._trees = self._trees._replace(
            release=self._objects.edit_tree(reverted.tree, stuck) if stuck else reverted.tree
        )
        changed = {path for path, entry in made.items() if entry != self._objects.entry(before, path)}
        self._note(changed - stuck.keys(), rule)
        return list(stuck)

    def _settle_version(self) -> None:
        release = self._release
        lines = find_version_lines(self._repo, self._trees, self._unmerged, release.versions)
        declaring = sorted({line.base.path for line in lines if line.is_declaration})
        habit = partial(follows_releases, self._repo, self._target, declaring, release.tags)
        sides = choose_sides(lines, cache(lambda: bool(declaring) and habit()))
        edits = [line.edits(takes_release=sides[line.base.path]) for line in lines if line.base.path in sides]
        trees = [
            apply_edits(self._repo, tree, [edit for each in edits if (edit := each[side])])
            for side, tree in enumerate(self._trees)
        ]
        self._trees = Trees(*trees)
        for path, takes_release in sides.items():
            rule = "the release's version, as in earlier merges" if takes_release else "the target's version"
            self._note([path], rule)

    def _merge_changelogs(self) -> None:
        for path in self._changed(self._trees.base, self._trees.release):
            base, target, release = (self._objects.entry(tree, path) for tree in self._trees)
            is_named = is_changelog(path) or path == self._release.config.prepare.changelog
            if not is_named or not base or not target or not release or target in (base, release):
                continue
            try:
                files = [read_changelog(self._repo, tree, path) for tree in self._trees]
            except UsageError:  # it is not text
                continue
            merged = merge_changelogs(files[0], files[1], files[2], self._merge_text)
            by_git = self._objects.file(self._by_git.tree, path) or b""
            if merged and merged.data.split() != by_git.split():
                tree = with_file(self._repo, self._trees.target, path, merged.data)
                self._settle(path, self._objects.entry(tree, path), "both changelogs, in version order")

    def _merge_text(self, *texts: str) -> str | None:
        base, ours, theirs = (text.encode(errors="surrogateescape") for text in texts)
        merged = merge_texts(self._repo, base, ours, theirs)
        return merged.text.decode(errors="surrogateescape") if merged and merged.clean else None

    def _remove_consumed_fragments(self) -> None:
        writers = [each.sha for each in self._commits if any(map(is_changelog, self._diffs.files(each.sha)))]
        for change in consumed_fragments(
            self._repo, [*writers, *self._release.preparations], self._trees.release
        ):
            on_target, on_release = (self._objects.entry(tree, change.path) for tree in self._trees[1:])
            is_left_over = on_target and on_target.oid == change.old and not on_release
            if is_left_over and not is_withdrawn(self._release.work.presence, change):
                self._settle(change.path, None, "a fragment that the release's changelog has")

    def _keep_configured_paths(self) -> None:
        config = self._release.config.conflicts
        for path in filter(config.keeps, self._changed(self._trees.base, self._trees.release)):
            self._settle(path, self._objects.entry(self._trees.target, path), KEPT_RULE)

    def _keep_what_needs_no_change(self, merge: Merge) -> Merge:
        """Settle the conflicts in which the release has nothing for the target."""
        kept = {}
        for conflict in merge.conflicts:
            if role(conflict.path) is Role.LOCK and conflict.base and not conflict.ours:
                self._note([conflict.path], "a lock file that the target no longer keeps")
            elif conflict.kind == "content" and self._has_every_word(conflict):
                self._note([conflict.path], "the target has made the release's change too")
            else:
                continue
            kept[conflict.path] = conflict.ours
        left = [conflict for conflict in merge.conflicts if conflict.path not in kept]
        return Merge(self._objects.edit_tree(merge.tree, kept), not left, left) if kept else merge

    def _has_every_word(self, conflict: Conflict) -> bool:
        """Whether a merge of words, in place of lines, changes nothing on the target."""
        base, ours, theirs = (
            read_lines(self._repo, each) for each in (conflict.base, conflict.ours, conflict.theirs)
        )
        merged = (
            merge_text(self._repo, conflict.path, Sides(base, ours, theirs))
            if base and ours and theirs
            else None
        )
        return merged is not None and merged.lines == ours and set(merged.rules) <= set(LOSSLESS_RULES)

    def _object_to_generated_files(self, merge: Merge) -> None:
        config = self._release.config.conflicts
        for path in filter(config.command_for, self._changed(self._trees.target, merge.tree)):
            if self._objects.entry(merge.tree, path) != self._objects.entry(self._trees.release, path):
                self._object(path, "generated", f"{path} is generated, and both branches changed it")

    def _settle(self, path: str, entry: Entry | None, rule: str) -> None:
        self._trees = Trees(*(self._objects.edit_tree(tree, {path: entry}) for tree in self._trees))
        self._rules[path] = [rule]

    def _object(self, path: str, kind: str, objection: str) -> None:
        base, ours, theirs = (self._objects.entry(tree, path) for tree in self._trees)
        self._objections[path] = Conflict(path, kind, base, ours, theirs, objection)

    def _note(self, paths: Iterable[str], rule: str) -> None:
        for path in paths:
            self._rules.setdefault(path, []).append(rule)

    def _describe(self, merge: Merge) -> list[MergedPath]:
        """The paths that are left, and those that did not come out as git has them."""
        left = {conflict.path: conflict.kind for conflict in merge.conflicts}
        kinds = dict.fromkeys(self._changed(self._by_git.tree, merge.tree), "clean")
        kinds |= {conflict.path: conflict.kind for conflict in self._by_git.conflicts}
        paths = {
            path: MergedPath(path, kind, self._rule_for(path))
            for path, kind in kinds.items()
            if path not in left
        }
        for path, name in self._back_outs.items():
            if self._objects.entry(merge.tree, path) != self._objects.entry(self._trees.target, path):
                paths[path] = MergedPath(path, kinds.get(path, "clean"), f"{name} {marks.BACKS_OUT}")
        paths |= {path: MergedPath(path, kind, None) for path, kind in left.items()}
        return [paths[path] for path in sorted(paths)]

    def _rule_for(self, path: str) -> str:
        rules = self._rules.get(path) or self._rules.get(self._old_names.get(path, ""))
        return "; ".join(dict.fromkeys(rules or ["as the file that it was renamed from"]))

    @cached_property
    def _old_names(self) -> dict[str, str]:
        """The rules know a file that the target has renamed by its old name."""
        return find_renames(self._repo, self._base, self._repo.tree_of(self._target))

    def _changed(self, old: TreeId, new: TreeId) -> list[str]:
        return [] if old == new else [change.path for change in self._repo.changes_between(old, new)]
