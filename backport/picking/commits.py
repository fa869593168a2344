"""Turns the engine's steps into commits."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property

from backport import marks
from backport.errors import GitError, UsageError
from backport.git.process import Runner, encode
from backport.github.paging import read_each
from backport.model import Commit, Person
from backport.picking.engine import Step
from backport.picking.message import link_upstream, with_trailers
from backport.releases.release import Release
from backport.views.text import markdown, terminal


class Committer:
    def __init__(self, release: Release, *, signoff: bool) -> None:
        self.release, self.workspace, self.repo = release, release.workspace, release.workspace.repo
        self._signoff = signoff or self.workspace.config.signoff
        self._real: dict[int, bool] = {}

    @cached_property
    def identity(self) -> tuple[Person, str]:
        """Who commits, and the date. With no identity in git, it is the token's account."""
        shown = Runner(self.repo.directory, self.repo.env).attempt("var", "GIT_COMMITTER_IDENT")
        if shown.code and self.workspace.github:
            login = self.workspace.overview.viewer
            env = {"GIT_COMMITTER_NAME": login, "GIT_COMMITTER_EMAIL": f"{login}@users.noreply.github.com"}
            shown = Runner(self.repo.directory, self.repo.env).attempt("var", "GIT_COMMITTER_IDENT", env=env)
        if not (found := re.fullmatch(r"(.*) <(.*)> (.*)\n", shown.out.decode(errors="surrogateescape"))):
            raise UsageError(
                "Git does not know who you are.", "Set user.name and user.email with `git config`."
            )
        return Person(found[1], found[2]), found[3]

    def write(self, parent: str, steps: Sequence[Step]) -> list[Commit]:
        commits = []
        for step in steps:
            author = self.identity if step.kind == "revert" else (step.of.author, step.of.author_date)
            commits.append(self.commit(step.tree, parent, self.message(step), *author))
            parent = commits[-1].sha
        return commits

    def nudge(self, tip: Commit) -> list[Commit]:
        """An empty commit, if the tip's message would keep CI from running on the whole pull request."""
        if not markdown.skips_ci(tip.message):
            return []
        message = f"Run CI for the picks\n\n{marks.NUDGE_TRAILER}: the last pick tells CI not to run\n"
        return [self.commit(tip.tree, tip.sha, message, *self.identity)]

    def message(self, step: Step) -> str:
        if step.kind == "copy":
            return step.of.message
        if step.kind == "revert":
            text = f'Revert "{markdown.inert(step.of.subject)}"\n\nThis reverts commit {step.of.sha}.'
            lines = [f"{marks.DROP_TRAILER}: {marks.picked_from(step.of.message) or step.of.sha}"]
        else:
            text, lines = self.linked(step.of.message), [marks.picked_line(step.of.sha)]
            lines += [f"{marks.RESOLVED_TRAILER}: {terminal.text(how)}" for how in step.resolved]
            if needing := step.item and step.item.needed_for:
                upstream = (needing.pr and self.workspace.options.source_repo) or ""
                lines.append(f"{marks.NEEDED_TRAILER}: {upstream}{needing.name}")
        lines += [*step.kept, *[f"Signed-off-by: {self.identity[0]}"] * self._signoff]
        return with_trailers(text, list(dict.fromkeys(lines)))

    def linked(self, text: str) -> str:
        """In a fork, upstream's `#12` would point at the fork's own."""
        upstream = self.workspace.options.source_repo
        return link_upstream(text, upstream, self._existing) if upstream else text

    def _existing(self, numbers: Collection[int]) -> Collection[int]:
        if not (github := self.workspace.source_github):
            highest = max(self.release.source.pulls, default=0)
            return {number for number in numbers if number <= highest}
        new = sorted(number for number in numbers if number not in self._real)[:1000]
        found = read_each(
            github, new, lambda n: f"issueOrPullRequest(number: {n}) {{ __typename }}", "check references"
        )
        self._real.update({number: number in found for number in new})
        return {number for number in numbers if self._real.get(number)}

    @cached_property
    def signs(self) -> bool:
        wanted = self.repo.settings.get("commit.gpgsign", "false").lower() not in (
            "false",
            "no",
            "off",
            "0",
            "",
        )
        return wanted and not self.workspace.options.dry_run

    def commit(self, tree: str, parent: str, message: str, author: Person, date: str) -> Commit:
        committer, now = self.identity
        if self.signs:  # commit-tree does not read commit.gpgSign itself
            env = {
                "GIT_AUTHOR_NAME": author.name,
                "GIT_AUTHOR_EMAIL": author.email,
                "GIT_AUTHOR_DATE": f"@{date}",
            }
            env |= {"GIT_COMMITTER_NAME": committer.name, "GIT_COMMITTER_EMAIL": committer.email}
            done = Runner(self.repo.directory, self.repo.env).attempt(
                "commit-tree", "-S", "-p", parent, tree, stdin=encode(message), env=env
            )
            if done.code:
                raise GitError(
                    f"Cannot sign the commit: {done.err.strip()}", "Check user.signingKey and gpg.format."
                )
            sha = done.out.decode().strip()
        else:
            head = f"tree {tree}\nparent {parent}\nauthor {author} {date}\ncommitter {committer} {now}"
            sha = self.repo.objects.write_commit(f"{head}\n\n{message}")
        return Commit(sha, (parent,), tree, author, date, int(now.split()[0]), message)
