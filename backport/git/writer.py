"""Every write to a branch or tag, local or remote. Each goes through the recorder."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from backport.git.commits import create_tag
from backport.git.refs import RefStore
from backport.git.refusals import Cause, PushRefused
from backport.git.remote import push
from backport.git.repository import Repository
from backport.model import CommitId, Person
from backport.recorder import MAX_ATTEMPTS, WriteRecorder

__all__ = ["GitWriter", "PushRefused"]

log = logging.getLogger(__name__)


class GitWriter:
    """Moves the clone's refs, and pushes to `remote`."""

    def __init__(self, repo: Repository, remote: RefStore, recorder: WriteRecorder) -> None:
        self._repo = repo
        self._remote = remote
        self._recorder = recorder

    def push(self, branch: str, sha: CommitId, old: CommitId | None, *, force: bool = False) -> None:
        """Move a remote branch, provided that it is still at `old`. With no `old`, it must not exist.

        So a branch that was deleted meanwhile does not come back. Without `force`, only a fast-forward.
        """
        name = self._remote.address.name
        if old and not force and not self._repo.is_ancestor(old, sha):  # with a lease, git does not check
            raise PushRefused(f"Cannot push {branch} to {name}: non-fast-forward", Cause.BRANCH_MOVED)
        verb = "replace" if old and force else "push"
        self._recorder.write(f"{verb} {branch} on {name}", lambda: self._push(branch, sha, old))

    def create_branch(self, branch: str, sha: CommitId) -> None:
        """Create a remote branch that is no work branch, such as a release's. It must not exist."""
        with _protected_as(Cause.PROTECTED_NAME):
            self.push(branch, sha, None)

    def delete_merged_branch(self, branch: str, tip: CommitId) -> None:
        """Delete the remote branch of a merged pull request, provided that it is still at `tip`."""
        self._recorder.write(f"delete the merged branch {branch}", lambda: self._push(branch, None, tip))

    def delete_closed_branch(self, branch: str, tip: CommitId) -> None:
        """Delete the remote branch of a draft that we closed, provided that it is still at `tip`."""
        self._recorder.write(f"delete the branch {branch}", lambda: self._push(branch, None, tip))

    def push_tag(self, name: str, sha: CommitId, message: str, tagger: Person) -> None:
        """Create an annotated tag, and push it. The remote must not have a tag of this name."""
        description = f"tag {sha[:10]} as {name} on {self._remote.address.name}"
        self._recorder.write(description, lambda: self._push_tag(name, sha, message, tagger))

    def delete_scratch_tag(self, name: str) -> None:
        """Delete a remote tag. Only the smoke test does that, with its own."""
        delete = partial(push, self._repo, self._remote.address.name, f":refs/tags/{name}", f"push {name}")
        self._recorder.write(f"delete the tag {name}", delete)

    def move_local_branch(self, branch: str, sha: CommitId, old: CommitId | None, what: str) -> None:
        """Move a local branch from `old`, or create it. `what` names the commits that it gains."""
        args = ("--create-reflog", "-m", "backport", f"refs/heads/{branch}", sha, old or "")
        self._recorder.write(f"put {what} on the local branch {branch}", lambda: self._update_ref(*args))

    def set_ref(self, ref: str, sha: CommitId) -> None:
        """Set one of our own bookkeeping refs."""
        self._recorder.write_unlisted(lambda: self._update_ref(ref, sha))

    def delete_ref(self, ref: str) -> None:
        self._recorder.write_unlisted(lambda: self._update_ref("-d", ref))

    def _update_ref(self, *args: str) -> None:
        self._repo.git.run("update-ref", *args)

    def _push_tag(self, name: str, sha: CommitId, message: str, tagger: Person) -> None:
        ref = f"refs/tags/{name}"
        is_new = create_tag(self._repo, name, sha, message, tagger)
        try:
            with _protected_as(Cause.PROTECTED_TAG):
                self._push_ref(ref, ref, None)
        except PushRefused:
            if is_new:
                self._update_ref("-d", ref)
            raise
        self._remote.tags[name] = sha

    def _push(self, branch: str, sha: CommitId | None, lease: CommitId | None) -> None:
        self._push_ref(f"refs/heads/{branch}", sha or "", lease)
        if sha:
            self._remote.branches[branch] = sha
        else:
            self._remote.branches.pop(branch, None)

    def _push_ref(self, ref: str, value: str, lease: CommitId | None) -> None:
        """Set a remote ref to the object that `value` names. An empty one deletes it.

        The push is repeated while GitHub's check for workflow changes times out.
        """
        remote = self._remote.address.name
        name = ref.split("/", 2)[2]
        expected = f"{ref}:{lease or ''}"
        log.info("Pushing %s", name)
        for attempt in range(1, MAX_ATTEMPTS + 1):
            try:
                push(self._repo, remote, f"{value}:{ref}", f"push {name}", force_with_lease=expected)
                return
            except PushRefused as error:
                if error.cause is not Cause.WORKFLOW_TIMEOUT or attempt == MAX_ATTEMPTS:
                    raise


@contextmanager
def _protected_as(cause: Cause) -> Iterator[None]:
    """The usual hint for a protected ref is about work branches. Give it another."""
    try:
        yield
    except PushRefused as error:
        if error.cause is not Cause.PROTECTION:
            raise
        raise PushRefused(error.message, cause) from None
