"""Lists a remote's branches and tags, fetches from it, and sets up its credentials."""

import logging
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Sequence

from backport.credentials import token_variables
from backport.errors import GitError, UsageError, excerpt
from backport.git.process import Env, Porcelain, add_config, encode
from backport.git.refs import Branch, RemoteAddress, no_such_revision
from backport.git.refusals import push_refusal
from backport.git.repository import TOKEN_VARIABLE, Repository
from backport.model import BlobId, CommitId
from backport.text.terminal import FEW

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

# A credential helper that answers with the token. Git runs it with its own shell, on Windows too.
_TOKEN_HELPER = (
    "!f() { test $1 != get || printf 'username=x-access-token\\npassword=%s\\n' "
    f'"${TOKEN_VARIABLE}"; }}; f'
)


class Remote:
    """A remote repository. `branches` and `tags` are empty until `refresh` lists them."""

    def __init__(self, repo: Repository, address: RemoteAddress) -> None:
        self.address = address
        self.branches: dict[str, CommitId] = {}
        self.tags: dict[str, CommitId] = {}
        self._tag_objects: dict[str, CommitId] = {}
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
        git = _transfer(self._repo, self._repo.credentials)
        code, output, errors = git.attempt("ls-remote", "--", self.address.name, heads=True, tags=True)
        if code:
            raise self._unreachable("read", errors)
        self.branches = {}
        self.tags = {}
        for line in filter(None, output.split("\n")):
            oid, ref = line.split("\t")
            sha = CommitId(oid)
            if ref.startswith("refs/heads/"):
                self.branches[ref.removeprefix("refs/heads/")] = sha
            else:  # an annotated tag is listed twice: itself, then its commit as `NAME^{}`
                name = ref.removeprefix("refs/tags/").removesuffix("^{}")
                if name in self.tags:
                    self._tag_objects[name] = self.tags[name]
                self.tags[name] = sha

    def tag_message(self, name: str) -> str:
        if name not in self._tag_objects:
            return ""
        self.fetch(commits=[self._tag_objects[name]])
        tag = self._repo.objects.read(self._tag_objects[name]) or b""
        return tag.partition(b"\n\n")[2].decode(errors="replace")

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
        log.info("Fetching %s", ", ".join(names[:FEW]) or "commits")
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
        refspec = f"{sha}:refs/heads/backport-doctor-{sha[:10]}"
        push(self._repo, self.address.name, refspec, "push", dry_run=True, no_verify=True)

    def _fetch(self, refspecs: Sequence[str], config: str | None = None, **options: object) -> str | None:
        """Run `git fetch`, and return its error output if it fails."""
        git = _transfer(self._repo, self._repo.download_env())
        with tempfile.TemporaryFile() as stdin:  # thousands of refspecs do not fit on a command line
            stdin.write(encode("\n".join(refspecs)))
            stdin.seek(0)
            code, _, errors = git.attempt(
                "fetch", "--", self.address.name, istream=stdin, config=config, **_FETCH_OPTIONS, **options
            )
        return (errors or "no message") if code else None

    def _has(self, sha: CommitId) -> bool:
        if self.is_partial:  # `resolve` would make git fetch the commit, and none of its history
            return self._repo.git.attempt("cat-file", "-e", sha, env=NO_NETWORK).code == 0
        return self._repo.resolve(sha) is not None

    def _unreachable(self, verb: str, errors: str) -> GitError:
        hint = "Check the remote's URL and your access to it, or use --offline."
        return GitError(f"Cannot {verb} {self.address.name}: {excerpt(errors)}", hint)


def push(repo: Repository, remote: str, refspec: str, action: str, **options: object) -> None:
    """Run `git push`. Only for this package. `action` completes "Cannot ... to REMOTE"."""
    code, output, errors = _transfer(repo, repo.credentials).attempt(
        "push",
        "--",
        remote,
        refspec,
        config=f"remote.{remote}.mirror=false",  # a mirror would push every ref
        porcelain=True,
        no_follow_tags=True,
        recurse_submodules="no",
        **options,
    )
    if code:
        raise push_refusal(f"{action} to {remote}", code, output, errors)


def _transfer(repo: Repository, credentials: Env) -> Porcelain:
    """Git for a command that reaches the remote. The user's own credential helper may read a token too."""
    tokens = token_variables()
    tokens.pop("GIT_CONFIG_PARAMETERS", None)  # it is passed on anyway, with our settings added
    return Porcelain(repo.directory, {**tokens, **repo.env, **credentials})


def never_prompt(repo: Repository) -> None:
    """Without a terminal, make git and ssh fail where they would ask a question or wait for ever."""
    if sys.stdin and sys.stdin.isatty():
        return
    repo.env.update(GIT_TERMINAL_PROMPT="0", GCM_INTERACTIVE="never", SSH_ASKPASS_REQUIRE="never")
    if "http.lowspeedtime" not in repo.settings and "GIT_HTTP_LOW_SPEED_TIME" not in os.environ:
        repo.env.update(GIT_HTTP_LOW_SPEED_LIMIT="1", GIT_HTTP_LOW_SPEED_TIME="300")
    has_own_ssh = "GIT_SSH" in os.environ or "GIT_SSH_COMMAND" in os.environ
    if not has_own_ssh and "core.sshcommand" not in repo.settings:
        repo.env["GIT_SSH_COMMAND"] = "ssh -o BatchMode=yes"


def use_token(repo: Repository, remote: RemoteAddress, host: str, token: str, *, allow_http: bool) -> None:
    """Offer the token to `host` alone, in place of stored credentials and of a checkout's header."""
    schemes = "https?" if allow_http else "https"
    on_host = re.compile(rf"({schemes}://)(?:[^/@]*@)?({re.escape(host)}(?::443)?)(/.*)", re.I)
    for url in sorted(_urls(repo, remote)):
        match = on_host.match(url)
        if not match:
            continue
        scheme, url_host, path = match.groups()
        repo.credentials[TOKEN_VARIABLE] = token
        add_config(repo.credentials, f"http.{scheme}{url_host}{path}.extraheader", "")
        helper_key = f"credential.{scheme}{url_host}.helper"
        add_config(repo.credentials, helper_key, "")  # an empty value drops the helpers before it
        add_config(repo.credentials, helper_key, _TOKEN_HELPER)


def _urls(repo: Repository, remote: RemoteAddress) -> set[str]:
    """The URLs that git may use for a remote."""
    urls = {remote.url, repo.settings.get(f"remote.{remote.name}.pushurl", remote.url)}
    if any(key.startswith("url.") for key in repo.settings):  # url.<base>.insteadOf rewrites them
        git = Porcelain(repo.directory, repo.env)
        _, url, _ = git.attempt("ls-remote", "--", remote.name, get_url=True)
        urls.add(url)
    return urls
