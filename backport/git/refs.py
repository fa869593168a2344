"""The branches and tags that a command works with, and their offline form.

Most code does not need to know whether it is offline: it is given a `RefStore`, and `fetch` does nothing.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple, Protocol

from backport.errors import UsageError
from backport.git.repository import Repository
from backport.model import CommitId

_USUAL_DEFAULT_BRANCHES = ("main", "master", "develop", "trunk")


class Branch(NamedTuple):
    """A branch's name and the commit at its tip."""

    name: str
    tip: CommitId


class RemoteAddress(NamedTuple):
    """Where a remote is. `name` is a configured remote or a URL."""

    name: str
    url: str
    tracking: str  # the prefix of the refs that keep its branches, such as `refs/remotes/origin/`

    def short_name(self, text: str) -> tuple[str, str]:
        """A branch name as typed, without `refs/...`; and the same without this remote's name."""
        name = text.removeprefix("refs/heads/").removeprefix("refs/remotes/")
        return name, name.removeprefix(f"{self.name}/")


class RefStore(Protocol):
    """The branches and tags of a remote. Implemented by `Remote`, and by `LocalRefs` when offline."""

    address: RemoteAddress

    @property
    def branches(self) -> dict[str, CommitId]:
        """The tip of each branch. Fetch a branch before reading its commits."""

    @property
    def pushed_branches(self) -> dict[str, CommitId]:
        """Like `branches`, but never with a branch that exists only in this clone."""

    @property
    def tags(self) -> dict[str, CommitId]:
        """The commit of each tag."""

    def find_branch(self, text: str, flag: str) -> Branch:
        """The branch that the user named with the option `flag`. Raises if there is none."""

    def find_commit(self, text: str, flag: str) -> CommitId:
        """Fetch and return the commit of a branch, tag or revision that the user named with `flag`."""

    def fetch(self, branches: Iterable[str] = (), commits: Iterable[CommitId] = ()) -> None:
        """Make sure that the clone has these branches and commits, with all their history."""

    def refresh(self) -> None:
        """List the branches and tags again."""

    def tag_message(self, name: str) -> str:
        """The message of a pushed, annotated tag. Empty for any other."""


def no_such_revision(text: str, flag: str) -> UsageError:
    return UsageError(f"{flag} {text}: there is no such revision.", "Give a tag, a branch or a commit.")


class LocalRefs:
    """What the clone already knows of a remote, together with its own branches. It uses no network."""

    def __init__(self, repo: Repository, address: RemoteAddress) -> None:
        self.address = address
        self._repo = repo

    @cached_property
    def pushed_branches(self) -> dict[str, CommitId]:
        branches = self._repo.refs(self.address.tracking)
        branches.pop("HEAD", None)
        return branches

    @cached_property
    def branches(self) -> dict[str, CommitId]:
        """A local branch wins over the remote's, unless it has only fallen behind."""
        branches = dict(self.pushed_branches)
        for name, local in self._local_branches.items():
            pushed = branches.get(name, local)
            if pushed == local or not self._repo.is_ancestor(local, pushed):
                branches[name] = local
        return branches

    @cached_property
    def tags(self) -> dict[str, CommitId]:
        return self._repo.refs("refs/tags/")

    @cached_property
    def _local_branches(self) -> dict[str, CommitId]:
        return self._repo.refs("refs/heads/")

    def find_branch(self, text: str, flag: str) -> Branch:
        """Any revision will do. Branches are tried first, since git would prefer a tag of the same name."""
        name, short = self.address.short_name(text)
        attempts = ((name, f"refs/heads/{name}"), (short, self.address.tracking + short), (name, text))
        for branch_name, revision in attempts:
            tip = self._repo.resolve(revision)
            if tip:
                return Branch(branch_name, tip)
        raise UsageError(f"{flag} {text}: there is no such revision.", "Check its spelling.")

    def find_commit(self, text: str, flag: str) -> CommitId:
        sha = self.tags.get(text) or self._repo.resolve(text) or self.branches.get(text)
        if not sha:
            raise no_such_revision(text, flag)
        return sha

    def default_branch(self, *, pushed_only: bool) -> str:
        """The full ref of the remote's default branch, or else of a branch with a usual name for one."""
        tracking = self.address.tracking
        head = self._repo.symbolic_ref(f"{tracking}HEAD") or ""
        known = self.pushed_branches if pushed_only else self.branches
        for name in (head.removeprefix(tracking), *_USUAL_DEFAULT_BRANCHES):
            if name not in known:
                continue
            if self._local_branches.get(name) == known[name]:
                return f"refs/heads/{name}"
            return tracking + name
        raise UsageError("The development branch is not known.", "Name it with --source.")

    def fetch(self, branches: Iterable[str] = (), commits: Iterable[CommitId] = ()) -> None:
        """Fetches nothing, and so has to refuse a clone that lacks history."""
        if self._repo.shallow:
            hint = "Run `git fetch --unshallow`, or leave out --offline."
            raise UsageError("This clone is shallow, so git alone cannot tell what a branch contains.", hint)

    def refresh(self) -> None:
        """There is nobody to ask."""

    def tag_message(self, name: str) -> str:
        return ""  # offline, nothing is known to be pushed
