"""The source branch, as seen from one release branch."""

import re
from collections.abc import Iterable
from functools import cached_property

from backport.git import Repository
from backport.history.claims import title_key
from backport.model import Change, Commit

_MERGE = re.compile(r"Merge pull request #(\d{1,9})\b")
_SCRIPTED = re.compile(r"merge #(\d{1,9}) into ")  # a maintainer's script; the message has no title
_SQUASH = re.compile(r"\((?:#|GH-)(\d{1,9})\)$")


def pull_number(subject: str) -> int | None:
    """The number that GitHub wrote into the subject of a squash or merge commit."""
    if "#" not in subject and "GH-" not in subject:
        return None
    found = _MERGE.match(subject) or _SCRIPTED.match(subject) or _SQUASH.search(subject[-16:])
    return int(found[1]) if found else None


def title_of(commit: Commit) -> str:
    """The subject less its PR number, or the PR's title where a merge commit carries it."""
    subject = commit.subject
    if _MERGE.match(subject):
        return commit.message.partition("\n")[2].strip().partition("\n")[0].strip() or subject
    return (subject[: subject.rindex("(")].rstrip() if _SQUASH.search(subject[-16:]) else "") or subject


class CommitRange:
    """The commits of `tip` that `release` does not descend from. All of it is read on first use."""

    def __init__(self, repo: Repository, tip: str, release: str) -> None:
        self.repo, self.tip, self.release = repo, tip, release

    @cached_property
    def _walk(self) -> tuple[dict[str, Commit], dict[str, str]]:
        found = {commit.sha: commit for commit in self.repo.log(self.tip, exclude=[self.release])}
        line, sha = [], self.tip
        while sha in found:
            line.append(sha)
            sha = (*found[sha].parents, "")[0]
        ordered: dict[str, Commit] = {}
        landings: dict[str, str] = {}
        for landing in reversed(line):
            todo = [(landing, False)]
            while todo:
                sha, ready = todo.pop()
                if ready:
                    ordered[sha] = found[sha]
                elif sha in found and sha not in landings:
                    landings[sha] = landing
                    todo += [(sha, True), *((parent, False) for parent in reversed(found[sha].parents))]
        return ordered, landings

    @property
    def commits(self) -> dict[str, Commit]:
        """In the order they landed, oldest first. A merge follows the commits that it brought in."""
        return self._walk[0]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {sha: position for position, sha in enumerate(self.commits)}

    @cached_property
    def cut(self) -> str | None:
        """The newest commit of the source's own line that the release descends from.

        It is the merge base, except after the release was merged back into the source.
        """
        if not self.commits:
            return self.tip
        parents = self.commits[self.landing(next(iter(self.commits)))].parents
        return parents[0] if parents else None

    @cached_property
    def _by_prefix(self) -> dict[str, list[str]]:
        by_prefix: dict[str, list[str]] = {}
        for sha in self.commits:
            by_prefix.setdefault(sha[:7], []).append(sha)
        return by_prefix

    def expand(self, prefix: str) -> str | None:
        """The one of `commits` whose SHA starts with these seven or more characters."""
        return next((sha for sha in self._by_prefix.get(prefix[:7], ()) if sha.startswith(prefix)), None)

    def landing(self, sha: str) -> str:
        """The first-parent commit that brought this one in."""
        return self._walk[1].get(sha, sha)

    @cached_property
    def _brought(self) -> dict[str, list[str]]:
        brought: dict[str, list[str]] = {}
        for sha in self.commits:
            brought.setdefault(self.landing(sha), []).append(sha)
        return brought

    def brought_by(self, landing: str) -> list[str]:
        """The commits that came with a first-parent commit, oldest first, itself last."""
        return self._brought.get(landing, [landing])

    def touching(self, paths: Iterable[str]) -> list[str]:
        """The commits, merges aside, that change any of these paths."""
        return self.repo.commits_touching(paths, self.tip, self.release)

    def number(self, sha: str) -> int | None:
        """The commit's PR, as far as subjects tell."""
        return pull_number(self.repo.commit(self.landing(sha)).subject) or pull_number(
            self.repo.commit(sha).subject
        )

    def change(self, sha: str) -> Change:
        return Change(self.number(sha), sha, title_of(self.repo.commit(sha)))

    @cached_property
    def titles(self) -> dict[str, list[str]]:
        """The commits with each title, by `title_key`."""
        titles: dict[str, list[str]] = {}
        for sha, commit in self.commits.items():
            title = title_of(commit) if commit.message.startswith("Merge") else commit.subject
            titles.setdefault(title_key(title), []).append(sha)
        return titles

    def is_generic(self, title: str) -> bool:
        """Whether several commits have this title, as `Update dependencies` does."""
        return sum(len(self.commits[sha].parents) < 2 for sha in self.titles.get(title, ())) > 1

    @cached_property
    def pulls(self) -> dict[int, str]:
        """The squash or merge commit of each PR that a subject names."""
        pulls: dict[int, str] = {}
        for on_line in (True, False):
            for sha, commit in self.commits.items():
                if (self.landing(sha) == sha) == on_line and (number := pull_number(commit.subject)):
                    pulls.setdefault(number, sha)
        return pulls

    @cached_property
    def older_subjects(self) -> dict[str, str]:
        """The subject of each commit that the release descends from, newest first."""
        if not self.cut:
            return {}
        return self.repo.subjects(self.cut)

    @cached_property
    def _older_pulls(self) -> dict[int, str]:
        return {
            number: sha for sha, subject in self.older_subjects.items() if (number := pull_number(subject))
        }

    def find_pull(self, number: int) -> str | None:
        """A PR's squash or merge commit, also from before the release branched."""
        return self.pulls.get(number) or self._older_pulls.get(number)
