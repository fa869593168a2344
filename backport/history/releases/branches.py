"""Finds the branch of a release, and the branches beside it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from backport.config.patterns import fill
from backport.config.root import Config
from backport.errors import BackportError, UsageError
from backport.git import Repository
from backport.git.refs import Branch, RefStore
from backport.history.landings import DAY
from backport.history.releases.naming import Naming
from backport.model import NO_COMMIT, CommitId
from backport.text.terminal import MAX_LISTED
from backport.versions import line_of, version_key

_NEIGHBOURS = 6  # on each side: enough to reach the next line past the branches of single patch releases

_DORMANT_AFTER = 60 * DAY  # with no commit for this long, a newer line has ended, unless it is the newest


class NoBranch(UsageError):
    """A release has no branch, or none that still takes changes."""


@dataclass
class Target:
    """A release and its branch. With `error`, or with no `branch` yet, there is nothing to work on."""

    release: str
    branch: str = ""
    tip: CommitId = NO_COMMIT
    labels: list[str] = field(default_factory=list)  # known beforehand only with --all-releases
    error: BackportError | None = None
    milestones: list[str] = field(default_factory=list)  # by title; known beforehand only with --all-releases


class Neighbours(NamedTuple):
    """The branches that users upgrade from, and those that they upgrade to."""

    older: list[Target]  # the branch just before, and the last one of the line before
    newer: list[Target]  # the last branch of the next line that is still in use


class ReleaseBranches:
    """The release branches of a remote."""

    def __init__(self, remote: RefStore, naming: Naming, config: Config) -> None:
        self._remote = remote
        self._naming = naming
        self._config = config

    def all(self) -> dict[str, str]:
        """The release of each release branch, by branch name, oldest first. Fetches nothing."""
        releases = {}
        for name in self._remote.branches:
            release = self._naming.of_branch(name)
            if release:
                releases[name] = release
        oldest_first = sorted(releases, key=lambda name: (version_key(releases[name]), name))
        return {name: releases[name] for name in oldest_first}

    def find(self, release: str) -> Target:
        """The one branch of a release. Raises if there is none, or several."""
        known = self.all()
        names = self._own_branches(release, known)
        if not names:
            patch = self._open_patch_release(release, known)
            if patch:
                return self.find(patch)
        line = line_of(release)
        while line and not names:  # 7.0.8.1 is on the branch of 7.0.8, or else of 7.0
            names = [name for name in known if known[name] == line]
            line = line_of(line)
        if not names and release in self._remote.branches:
            names = [release]
        if not names:
            raise NoBranch(f"There is no branch for release {release}.", self.describe())
        if len(names) > 1:
            hint = (
                'Choose one with --branch, or set a template such as branch = "rel-{release}" in the config.'
            )
            raise UsageError(f"Release {release} has several branches: {', '.join(names)}.", hint)
        [name] = names
        if release == name:  # the user typed the branch's name
            release = known.get(name, release)
        return Target(release, name, self._remote.branches[name])

    def sharing_branch(self, release: str, names: Collection[str]) -> list[str]:
        """Those of these names that are the release, or a patch release of it with no branch of its own."""
        with_branch = set(self.all().values())
        own = [name for name in names if name == release]
        return own + [name for name in names if line_of(name) == release and name not in with_branch]

    def is_released(self, release: str) -> bool:
        """Whether it is a patch release that has been tagged, so that a branch of its own is finished."""
        if not line_of(release):
            return False
        from backport.history.releases.tag_family import FamilyChooser

        family = FamilyChooser(self._remote.tags, self._config.tag, self._config.branch).by_name(release)
        return family.find(release) is not None and not family.is_line(release)

    def fetch_neighbours(self, branch: str) -> dict[str, CommitId]:
        """Fetch the release branches nearest to this one, and return their tips by name."""
        names = list(self.all())
        index = names.index(branch) if branch in names else len(names)
        older = names[max(0, index - _NEIGHBOURS) : index]
        newer = names[index + 1 : index + 1 + _NEIGHBOURS]
        self._remote.fetch([*older, *newer])
        return {name: self._remote.branches[name] for name in (*older, *newer)}

    def find_neighbours(self, repo: Repository, branch: Branch, source_name: str) -> Neighbours:
        """Fetch the nearest release branches, and choose those that users upgrade from and to."""
        naming = self._naming
        version = naming.of_branch(branch.name) or ""
        if not version_key(version):
            return Neighbours([], [])
        targets = []
        for name, tip in self.fetch_neighbours(branch.name).items():
            other = naming.of_branch(name) or ""
            if name != source_name and version_key(other) and not naming.is_retired(other):
                targets.append(Target(other, name, tip))

        before = [each for each in targets if version_key(each.release) < version_key(version)]
        earlier_lines = [each for each in before if _line(each.release) != _line(version)]
        older = {each.branch: each for each in before[-1:] + earlier_lines[-1:]}

        active_since = repo.commit(branch.tip).time - _DORMANT_AFTER
        later_lines = [each for each in targets if _line(each.release) > _line(version)]
        active = [each for each in later_lines if repo.commit(each.tip).time >= active_since]
        active = active or later_lines[-1:]
        next_line = [each for each in active if _line(each.release) == _line(active[0].release)]
        return Neighbours(list(older.values()), next_line[-1:])

    def in_use(self, repo: Repository, targets: Sequence[Target], source: CommitId) -> list[Target]:
        """The last branch of each line that has had a commit lately, and of the newest line."""
        lines = list({_line(each.release): each for each in targets if version_key(each.release)}.values())
        active_since = repo.commit(source).time - _DORMANT_AFTER
        return [each for each in lines if each is lines[-1] or repo.commit(each.tip).time >= active_since]

    def describe(self) -> str:
        """A hint that says which branches there are."""
        known = list(self.all())
        if known:
            return f"Release branches: {', '.join(known[-MAX_LISTED:])}."
        others = ", ".join(list(self._remote.branches)[:MAX_LISTED]) or "none"
        return f"No branch is named like a release; name one with --branch. Branches: {others}."

    def _own_branches(self, release: str, known: dict[str, str]) -> list[str]:
        """The branches that are named for exactly this release."""
        names = [name for name in known if known[name] == release]
        from_template = fill(self._config.branch, release=release)
        if not names and from_template in self._remote.branches:
            return [from_template]
        return names

    def _open_patch_release(self, line: str, known: dict[str, str]) -> str | None:
        """In a project with a branch for each patch release: the newest of this line, until it is tagged."""
        patches = sorted({release for release in known.values() if line_of(release) == line}, key=version_key)
        if not patches:
            return None
        if self.is_released(patches[-1]):
            hint = f"Create the next patch's branch, or name one exactly, as in --release {patches[-1]}."
            raise NoBranch(f"The newest branch of {line} is tagged as released: {patches[-1]}.", hint)
        return patches[-1]


def _line(version: str) -> tuple[int, ...]:
    """The major and minor number."""
    return version_key(version)[:2]
