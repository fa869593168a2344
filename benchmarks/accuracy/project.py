"""A project's real backports, and its branches as they stood at an earlier time.

A backport is a commit of a release branch that names one source commit in a `cherry-pick -x` trailer, or has
the subject of exactly one source commit.
"""

import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from backport.options import Options
from benchmarks.accuracy.git import Commit, Git

# The release branches that docs/accuracy.md measures, by the name of the clone's directory.
RELEASE_BRANCHES = {
    "containerd": r"release/(1\.6|1\.7|2\.\d+)",
    "frr": r"stable/(9|10)\.\d+",
    "mypy": r"release-[12]\.[\d.]+",
    "numpy": r"maintenance/(1\.2[456]|2\.\d+)\.x",
    "onnx": r"rel-1\.\d+\.\d+",
    "onnxruntime-genai": r"rel-\d.*",
    "prometheus": r"release-(2\.5\d|3\.\d+)",
    "pytest": r"[7-9]\.\d+\.x",
    "rails": r"[6-8]-\d+-stable",
    "runc": r"release-1\.\d+",
    "zfs": r"zfs-2\.\d+-release",
    "zookeeper": r"branch-3\.[5-9]",
}
_SHORTEST_TELLING_SUBJECT = 21  # shorter ones, such as "Fix a typo", are equal by chance


@dataclass(frozen=True)
class Backport:
    """`copy` is the commit on `branch` that the maintainers made from the source's commit `original`."""

    branch: str
    copy: Commit
    original: Commit

    @property
    def base(self) -> str:
        """The branch's tip just before the backport."""
        return self.copy.parents[0]

    def __str__(self) -> str:
        return f"{self.original.sha[:10]} onto {self.copy.sha[:10]}^ ({self.branch})"


class Project:
    """A clone or a bare repository, which is only read."""

    def __init__(self, path: Path, source: str | None, release_branches: str) -> None:
        self.name = project_name(path)
        self.git = Git(path)
        self.source = source or self.git.run("symbolic-ref", "--short", "HEAD")
        self.tips = self.git.refs("refs/remotes/origin/") | self.git.refs("refs/heads/")
        self.branches = sorted(name for name in self.tips if re.fullmatch(release_branches, name))
        self._objects = self.git.run("rev-parse", "--path-format=absolute", "--git-path", "objects")

    @cached_property
    def source_commits(self) -> dict[str, Commit]:
        return self.git.log(self.tips[self.source])

    @cached_property
    def own_commits(self) -> dict[str, dict[str, Commit]]:
        """For each release branch, the commits that the source does not have."""
        source_tip = self.tips[self.source]
        return {branch: self.git.log(f"{source_tip}..{self.tips[branch]}") for branch in self.branches}

    def mainline(self, branch: str, start: str | None = None) -> list[Commit]:
        """The first-parent commits of a branch, newest first. For a release branch, only its own."""
        commits = self.source_commits if branch == self.source else self.own_commits[branch]
        line = []
        commit = commits.get(start or self.tips[branch])
        while commit:
            line.append(commit)
            commit = commits.get(commit.parents[0]) if commit.parents else None
        return line

    @cached_property
    def landings(self) -> dict[str, Commit]:
        """For each source commit, the commit of the mainline that brought it in."""
        landings: dict[str, Commit] = {}
        for landing in reversed(self.mainline(self.source)):
            unseen = [landing.sha]
            while unseen:
                sha = unseen.pop()
                if sha not in landings:
                    landings[sha] = landing
                    unseen.extend(self.source_commits[sha].parents)
        return landings

    def pull_number(self, sha: str) -> int | None:
        """The PR of a source commit, if the subject of its landing gives one."""
        subject = self.landings[sha].subject
        match = re.match(r"Merge pull request #(\d+)", subject) or re.search(r"\(#(\d+)\)$", subject)
        return int(match[1]) if match else None

    @cached_property
    def backports(self) -> list[Backport]:
        """Every backport. A commit that several branches share counts for the first."""
        with_subject = defaultdict(list)
        for commit in self.source_commits.values():
            if len(commit.parents) == 1 and len(commit.subject) >= _SHORTEST_TELLING_SUBJECT:
                with_subject[commit.subject].append(commit.sha)
        backports: dict[str, Backport] = {}
        for branch, commits in self.own_commits.items():
            for copy in commits.values():
                named = re.findall(r"cherry picked from commit (\w{40})", copy.message)
                origins = named or with_subject[copy.subject]
                original = self.source_commits.get(origins[0]) if len(origins) == 1 else None
                if original and len(original.parents) == 1 and len(copy.parents) == 1:
                    backports.setdefault(copy.sha, Backport(branch, copy, original))
        return list(backports.values())

    @cached_property
    def lasting_backports(self) -> list[Backport]:
        """The backports whose right answer is plain: made once, never reverted, and no revert themselves."""
        reverted = set()
        for commits in self.own_commits.values():
            for commit in commits.values():
                reverted.update(re.findall(r"This reverts commit\s+(\w{40})", commit.message))
                reverted.update(re.findall(r'Revert "(.+)"', commit.subject))
        times_made = Counter((each.branch, each.original.sha) for each in self.backports)
        lasting = []
        for backport in self.backports:
            copy, original = backport.copy, backport.original
            was_reverted = not reverted.isdisjoint((copy.sha, copy.subject, original.sha, original.subject))
            is_revert = "revert" in copy.subject.lower()
            if times_made[backport.branch, original.sha] == 1 and not was_reverted and not is_revert:
                lasting.append(backport)
        return lasting

    def tips_at(self, time: int) -> dict[str, str]:
        """The release branches just before a time. Those without a commit of their own yet are left out."""
        tips = {}
        for branch in self.branches:
            earlier = [commit for commit in self.mainline(branch) if commit.time < time]
            if earlier:
                tips[branch] = earlier[0].sha
        return tips

    def tips_before(self, backport: Backport) -> dict[str, str]:
        """The release branches just before a backport, so that none of them gives the answer away."""
        tips = self.tips_at(backport.copy.time)
        for branch, tip in list(tips.items()):
            if backport.copy.sha in self.own_commits[branch] and self.git.is_ancestor(backport.copy.sha, tip):
                del tips[branch]
        return tips | {backport.branch: backport.base}

    @contextmanager
    def copy(
        self, branches: Mapping[str, str], tags: Mapping[str, str] | None = None, *, bare: bool = True
    ) -> Iterator[Git]:
        """A temporary repository with the project's objects, its source branch, and only these refs."""
        refs = {f"refs/heads/{self.source}": self.tips[self.source]}
        refs |= {f"refs/heads/{name}": sha for name, sha in branches.items()}
        refs |= {f"refs/tags/{name}": sha for name, sha in (tags or {}).items()}
        with tempfile.TemporaryDirectory(prefix="accuracy-") as directory:
            git = Git(Path(directory))
            git.run("init", "--template=", f"--initial-branch={self.source}", "--bare" if bare else "--quiet")
            objects = git.path / ("objects" if bare else ".git/objects")
            (objects / "info/alternates").write_bytes(f"{self._objects}\n".encode())
            updates = "".join(f"create {ref}\0{sha}\0" for ref, sha in refs.items())
            git.run("update-ref", "-z", "--stdin", stdin=updates)
            yield git

    def options(self, copy: Git, branch: str) -> Options:
        """The options that run a command on one release branch of a copy."""
        return Options(directory=copy.path, branch=branch, source=self.source, offline=True)


def project_name(path: Path) -> str:
    return path.resolve().name.removesuffix(".git")
