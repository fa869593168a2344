"""Lists a remote's branches and tags, and fetches from it. Pushing is in `writer.py`."""

import logging
import re
import tempfile
from collections.abc import Iterable, Sequence
from typing import Any

from backport.errors import GitError, UsageError
from backport.git.gitpython import WITH_STATUS, open_git
from backport.git.process import Runner, encode
from backport.git.refs import Branch, RemoteAddress, no_such_revision
from backport.git.refusals import push_refusal
from backport.git.repository import Repository
from backport.model import BlobId, CommitId

log = logging.getLogger(__name__)

NO_NETWORK = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
_FETCH_OPTIONS = {
    "quiet": True,
    "no_tags": True,
    "no_prune": True,
    "no_prune_tags": True,
    "no_write_fetch_head": True,
    "no_auto_gc": True,
    "recurse_submodules": "no",
    "stdin": True,
}
_TRACKING_REF_IN_THE_WAY = re.compile("cannot lock ref|unable to update local ref|conflict")


class Remote:
    """A remote repository. `branches` and `tags` are empty until `refresh` lists them."""

    def __init__(self, repo: Repository, address: RemoteAddress) -> None:
        self.address = address
        self.branches: dict[str, CommitId] = {}
        self.tags: dict[str, CommitId] = {}
        self._repo = repo
        self._requested_blobs: set[BlobId] = set()

    @property
    def pushed_branches(self) -> dict[str, CommitId]:
        return self.branches

    @property
    def is_partial(self) -> bool:
        """Whether the clone fetches this remote's blobs only when it needs them."""
        return self._repo.settings.get(f"remote.{self.address.name}.promisor") == "true"

    def refresh(self) -> None:
        git = open_git(self._repo.directory, self._repo.env)
        result: Any = git.ls_remote("--", self.address.name, heads=True, tags=True, **WITH_STATUS)
        code, output, errors = result
        if code:
            raise self._unreachable("read", errors)
        self.branches = {}
        self.tags = {}
        for line in filter(None, output.split("\n")):
            sha, ref = line.split("\t")
            if ref.startswith("refs/heads/"):
                self.branches[ref.removeprefix("refs/heads/")] = sha
            else:  # an annotated tag is listed twice: itself, then its commit as `NAME^{}`
                self.tags[ref.removeprefix("refs/tags/").removesuffix("^{}")] = sha

    def find_branch(self, text: str, flag: str) -> Branch:
        for name in self.address.short_name(text):
            if name in self.branches:
                return Branch(name, self.branches[name])
        hint = "Check its spelling. Only --offline takes other revisions."
        raise UsageError(f"{flag} {text}: there is no such branch.", hint)

    def find_commit(self, text: str, flag: str) -> CommitId:
        if text in self.branches:
            self.fetch([text])
            return self.branches[text]
        sha = self.tags.get(text) or self._repo.resolve(text)
        if not sha:
            raise no_such_revision(text, flag)
        self.fetch(commits=[sha])
        return sha

    def fetch(self, branches: Iterable[str] = (), commits: Iterable[CommitId] = ()) -> None:
        """Fetch what the clone lacks of these. A branch that the remote does not have is ignored."""
        repo = self._repo
        names = [name for name in dict.fromkeys(branches) if name in self.branches]
        if not repo.shallow:
            names = [name for name in names if not self._has(self.branches[name])]
        shas = [sha for sha in dict.fromkeys(commits) if not self._has(sha)]
        if not names and not shas:
            return
        log.info("Fetching %s", ", ".join(names[:3]) or "commits")
        refspecs = [f"+refs/heads/{name}:{self.address.tracking}{name}" for name in names]
        errors = self._fetch([*refspecs, *shas], refmap="", unshallow=repo.shallow)
        if errors and _TRACKING_REF_IN_THE_WAY.search(errors):  # fetch by id, and leave the refs alone
            tips = [self.branches[name] for name in names]
            errors = self._fetch([*tips, *shas], refmap="", unshallow=repo.shallow)
        if errors:
            raise self._unreachable("fetch from", errors)
        if repo.shallow:
            repo.mark_unshallowed()
        for name in names:
            if not self._has(self.branches[name]):  # it was rewritten after it was listed
                self.branches[name] = repo.resolve(self.address.tracking + name) or self.branches[name]

    def fetch_blobs(self, oids: Iterable[BlobId]) -> None:
        """One fetch for a partial clone, where git would make one for each commit.

        A failure is ignored, since git asks again for any blob that it needs.
        """
        new = set(oids) - self._requested_blobs
        if new:
            self._requested_blobs |= new
            self._fetch(sorted(new), config="fetch.negotiationAlgorithm=noop", filter="blob:none")

    def check_push_access(self, sha: CommitId) -> None:
        """Raise unless the remote lets us begin a push. Nothing is sent."""
        git = open_git(self._repo.directory, self._repo.env)
        refspec = f"{sha}:refs/heads/backport-doctor-{sha[:10]}"
        name = self.address.name
        code, output, errors = git(c=f"remote.{name}.mirror=false").push(
            "--",
            name,
            refspec,
            dry_run=True,
            porcelain=True,
            no_verify=True,
            recurse_submodules="no",
            **WITH_STATUS,
        )
        if code:
            raise push_refusal(f"push to {name}", code, output, errors)

    def _fetch(self, refspecs: Sequence[str], config: str | None = None, **options: object) -> str | None:
        """Run `git fetch`, and return its error output if it fails."""
        git = open_git(self._repo.directory, self._repo.env)
        with tempfile.TemporaryFile() as stdin:  # thousands of refspecs do not fit on a command line
            stdin.write(encode("\n".join(refspecs)))
            stdin.seek(0)
            code, _, errors = git(c=config).fetch(
                "--", self.address.name, istream=stdin, **_FETCH_OPTIONS, **options, **WITH_STATUS
            )
        return (errors or "no message") if code else None

    def _has(self, sha: CommitId) -> bool:
        if self.is_partial:  # `resolve` would make git fetch the commit, and none of its history
            git = Runner(self._repo.directory, self._repo.env)
            return git.attempt("cat-file", "-e", sha, env=NO_NETWORK).code == 0
        return self._repo.resolve(sha) is not None

    def _unreachable(self, verb: str, errors: str) -> GitError:
        hint = "Check the remote's URL and your access to it, or use --offline."
        return GitError(f"Cannot {verb} {self.address.name}: {errors.strip()[-2000:]}", hint)
