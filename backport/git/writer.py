"""Every write to a branch, local or remote. Each goes through the recorder."""

import logging
import re

from backport.errors import GitError
from backport.git.gitpython import WITH_STATUS, open_git
from backport.git.process import Runner
from backport.git.refs import RefStore
from backport.git.repository import Repository
from backport.model import CommitId
from backport.recorder import WriteRecorder

log = logging.getLogger(__name__)

_BRANCH_MOVED = re.compile(
    "fetch first|non-fast-forward|stale info|cannot lock ref|failed to update ref|already exists"
    "|incorrect old value"
)
_WORKFLOW_REFUSED = re.compile("refusing to allow .* workflow")


class PushRefused(GitError):
    """The remote did not accept a push."""

    @property
    def branch_moved(self) -> bool:
        """Whether someone else pushed first."""
        return bool(_BRANCH_MOVED.search(self.message))

    @property
    def changes_workflow(self) -> bool:
        """Whether GitHub refused because the token may not change a workflow file."""
        return bool(_WORKFLOW_REFUSED.search(self.message))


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
            raise PushRefused(f"Cannot push {branch} to {name}: non-fast-forward", "Run the command again.")
        verb = "replace" if old and force else "push"
        self._recorder.write(f"{verb} {branch} on {name}", lambda: self._push(branch, sha, old))

    def delete_merged_branch(self, branch: str, tip: CommitId) -> None:
        """Delete the remote branch of a merged pull request, provided that it is still at `tip`."""
        self._recorder.write(f"delete the merged branch {branch}", lambda: self._push(branch, None, tip))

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
        Runner(self._repo.directory, self._repo.env).run("update-ref", *args)

    def _push(self, branch: str, sha: CommitId | None, lease: CommitId | None) -> None:
        log.info("Pushing %s", branch)
        name = self._remote.address.name
        ref = f"refs/heads/{branch}"
        git = open_git(self._repo.directory, self._repo.env)
        code, output, errors = git(c=f"remote.{name}.mirror=false").push(  # a mirror would push every ref
            "--",
            name,
            f"{sha or ''}:{ref}",
            porcelain=True,
            no_follow_tags=True,
            recurse_submodules="no",
            force_with_lease=f"{ref}:{lease or ''}",
            **WITH_STATUS,
        )
        if code:
            hint = "`backport doctor` checks permissions and rules. Without write access, use --fork."
            raise PushRefused(f"Cannot push {branch} to {name}: {_refusal(output, errors)}", hint)
        if sha:
            self._remote.branches[branch] = sha
        else:
            self._remote.branches.pop(branch, None)


def _refusal(output: str, errors: str) -> str:
    """Why a push failed: the status of the rejected ref, and what the server said."""
    lines = [line.split("\t")[-1] for line in output.split("\n") if line.startswith("!")]
    for line in errors.split("\n"):
        if line.strip() and not line.startswith("hint:"):
            lines.append(line.strip())
    return " ".join(lines)[-2000:]
