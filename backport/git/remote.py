"""Fetches from a remote, and pushes to it."""

import logging
import os
import re
import subprocess
import sys
from collections.abc import Iterable
from functools import cached_property

from backport.errors import GitError
from backport.git.process import Result, Runner, add_config, decode, encode
from backport.git.repository import Repository

log = logging.getLogger(__name__)

NO_NETWORK = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no")
# Git runs this with its own shell, on Windows too.
_HELPER = (
    "!f() { test $1 != get || printf 'username=x-access-token\\npassword=%s\\n' \"$BACKPORT_GIT_TOKEN\"; }; f"
)


class PushRefused(GitError):
    @property
    def moved(self) -> bool:
        """Someone else pushed first."""
        return bool(re.search("fetch first|non-fast-forward|stale info|cannot lock ref|failed to update ref|"
                              "already exists|incorrect old value", self.message))  # fmt: skip

    @property
    def over_workflow(self) -> bool:
        return bool(re.search("refusing to allow .* workflow", self.message))


def never_prompt(repo: Repository) -> None:
    """Without a terminal, have git and ssh fail where they would ask, or wait for ever."""
    if sys.stdin and sys.stdin.isatty():
        return
    repo.env.update(GIT_TERMINAL_PROMPT="0", GCM_INTERACTIVE="never", SSH_ASKPASS_REQUIRE="never")
    if "http.lowspeedtime" not in repo.settings and "GIT_HTTP_LOW_SPEED_TIME" not in os.environ:
        repo.env.update(GIT_HTTP_LOW_SPEED_LIMIT="1", GIT_HTTP_LOW_SPEED_TIME="300")
    if not ({"GIT_SSH", "GIT_SSH_COMMAND"} & os.environ.keys() or "core.sshcommand" in repo.settings):
        repo.env["GIT_SSH_COMMAND"] = "ssh -o BatchMode=yes"


class Remote:
    """`name` is a configured remote, or a URL whose branches are kept under `tracking`."""

    def __init__(self, repo: Repository, name: str, tracking: str = "") -> None:
        self.repo, self.name = repo, name
        self.tracking = tracking or f"refs/remotes/{name}/"
        self.url = repo.settings.get(f"remote.{name}.url", name)
        self._asked: set[str] = set()

    def use_token(self, host: str, token: str) -> None:
        """Offer the token to that host alone, in place of stored credentials and of a checkout's header."""
        urls = {self.url, self.repo.settings.get(f"remote.{self.name}.pushurl", self.url)}
        if any(key.startswith("url.") for key in self.repo.settings):
            urls.add(
                Runner(self.repo.directory, self.repo.env).text("ls-remote", "--get-url", "--", self.name)
            )
        for url in sorted(urls):
            if found := re.match(rf"(https?://)(?:[^/@]*@)?({re.escape(host)})(/.*)", url, re.I):
                self.repo.env["BACKPORT_GIT_TOKEN"] = token
                add_config(self.repo.env, f"http.{''.join(found.groups())}.extraheader", "")
                for helper in ("", _HELPER):  # an empty value drops the helpers before it
                    add_config(self.repo.env, f"credential.{found[1]}{found[2]}.helper", helper)

    @cached_property
    def _advertised(self) -> dict[str, str]:
        shown = self._talk("read", "ls-remote", "--heads", "--tags", "--", self.name)
        rows = (line.split("\t") for line in shown.split("\n") if line)
        return {ref.removesuffix("^{}"): sha for sha, ref in rows}

    def _named(self, prefix: str) -> dict[str, str]:
        return {
            ref.removeprefix(prefix): sha for ref, sha in self._advertised.items() if ref.startswith(prefix)
        }

    @cached_property
    def branches(self) -> dict[str, str]:
        return self._named("refs/heads/")

    @cached_property
    def tags(self) -> dict[str, str]:
        return self._named("refs/tags/")

    def forget(self) -> None:
        """Ask the remote afresh next time."""
        for name in ("_advertised", "branches", "tags"):
            self.__dict__.pop(name, None)

    def fetch(self, branches: Iterable[str] = (), commits: Iterable[str] = ()) -> None:
        """Make sure of these branches and commits, with all their history. Asks only for what is lacking."""
        repo = self.repo
        names = [
            name for name in dict.fromkeys(branches) if repo.shallow or not self._has(self.branches[name])
        ]
        shas = [sha for sha in dict.fromkeys(commits) if not self._has(sha)]
        if not names and not shas:
            return
        log.info("Fetching %s", ", ".join(names[:3]) or "commits")
        specs = [f"+refs/heads/{name}:{self.tracking}{name}" for name in names] + shas
        args = (*_FETCH, *["--unshallow"] * repo.shallow, "--refmap=", "--stdin", "--", self.name)
        try:
            self._talk("fetch from", *args, stdin="\n".join(specs))
        except GitError as error:
            if not re.search("cannot lock ref|unable to update local ref|conflict", error.message):
                raise
            by_id = [self.branches[name] for name in names] + shas  # a stale tracking ref is in the way
            self._talk("fetch from", *args, stdin="\n".join(by_id))
        if repo.shallow:
            repo.mark_unshallowed()
        for name in names:  # it may have been rewritten since it was listed
            if not self._has(self.branches[name]):
                self.branches[name] = repo.commit(self.tracking + name).sha

    def _has(self, sha: str) -> bool:
        if self.partial:  # looking through `resolve` would fetch it, and none of its history
            return (
                not Runner(self.repo.directory, self.repo.env)
                .attempt("cat-file", "-e", sha, env=NO_NETWORK)
                .code
            )
        return self.repo.resolve(sha) is not None

    @property
    def partial(self) -> bool:
        return self.repo.settings.get(f"remote.{self.name}.promisor") == "true"

    def fetch_blobs(self, oids: Iterable[str]) -> None:
        """One fetch for a partial clone, where git would make one for each commit."""
        if new := set(oids) - self._asked:
            self._asked |= new
            quick = ("-c", "fetch.negotiationAlgorithm=noop", *_FETCH, "--filter=blob:none")
            self._run(*quick, "--stdin", "--", self.name, stdin="\n".join(sorted(new)).encode())

    def push(self, branch: str, sha: str | None, lease: str | None = None) -> None:
        """Fast-forward a branch. With `lease`, replace it, or delete it, if it still stands there."""
        log.info("Pushing %s", branch)
        ref = f"refs/heads/{branch}"
        force = [f"--force-with-lease={ref}:{lease}"] if lease else []
        options = ("--porcelain", "--no-follow-tags", "--recurse-submodules=no", *force)
        one_branch = ("-c", f"remote.{self.name}.mirror=false")
        done = self._run(*one_branch, "push", *options, "--", self.name, f"{sha or ''}:{ref}")
        if done.code:
            said = [line.split("\t")[-1] for line in decode(done.out).split("\n") if line.startswith("!")]
            said += [
                line.strip() for line in done.err.split("\n") if line.strip() and not line.startswith("hint:")
            ]
            hint = "`backport doctor` checks the rights and rules. Without write access, use --fork."
            raise PushRefused(f"Cannot push {branch} to {self.name}: {' '.join(said)[-2000:]}", hint)
        if sha:
            self.branches[branch] = sha
        else:
            self.branches.pop(branch, None)

    def try_push(self, sha: str) -> None:
        """Raise unless the remote lets us begin a push. Nothing is sent."""
        ref = f"{sha}:refs/heads/backport-doctor-{sha[:10]}"
        self._talk("push to", "push", "--dry-run", "--no-verify", "--", self.name, ref)

    def _run(self, *args: str, stdin: bytes = b"") -> Result:
        """GitPython ends a transfer that we abandon."""
        from git import Git

        git = Git(self.repo.directory)
        command = [git.GIT_PYTHON_GIT_EXECUTABLE or "git", *args]
        running = git.execute(command, as_process=True, istream=subprocess.PIPE, env=self.repo.env)
        out, err = running.communicate(stdin)
        return Result(running.returncode, out, decode(err))

    def _talk(self, verb: str, *args: str, stdin: str = "") -> str:
        done = self._run(*args, stdin=encode(stdin))
        if done.code:
            hint = "Check the remote's URL and your access to it, or use --offline."
            raise GitError(f"Cannot {verb} {self.name}: {done.err.strip()[-2000:]}", hint)
        return decode(done.out)
