"""The messages of the commits that we write."""

import re
from collections.abc import Collection, Sequence

from backport import marks
from backport.git.tree_builder import Step
from backport.github import pulls
from backport.github.client import GitHubClient
from backport.history.commit_range import CommitRange
from backport.history.references import qualify_numbers
from backport.model import Change, Commit, Person
from backport.views.text import markdown, terminal

NUDGE_MESSAGE = f"Run CI for the picks\n\n{marks.NUDGE_TRAILER}: the last pick tells CI not to run\n"

_TRAILER = re.compile(r"[A-Za-z0-9-]+[ \t]*:")
_WRITTEN_BY_GIT = ("Signed-off-by: ", "(cherry picked from commit ")
_MAX_NUMBERS_TO_CHECK = 1000  # in one message: ten requests


class UpstreamLinks:
    """In a fork, rewrites upstream's `#12`, which would otherwise point at the fork's own.

    `upstream` is None when the changes come from this same repository. `github` is None when offline.
    """

    def __init__(self, upstream: str | None, source: CommitRange, github: GitHubClient | None) -> None:
        self.upstream = upstream or ""
        self._source = source
        self._github = github
        self._exists: dict[int, bool] = {}

    def rewrite(self, text: str) -> str:
        if not self.upstream:
            return text
        return qualify_numbers(text, self.upstream, self._existing)

    def reference(self, pr: int | None) -> str:
        """How to refer to a source PR, or nothing for a change that has none."""
        return f"{self.upstream}#{pr}" if pr else ""

    def _existing(self, numbers: Collection[int]) -> set[int]:
        """Those numbers that are an issue or PR upstream. Offline, any up to the highest PR seen."""
        if not self._github:
            highest = max(self._source.pulls, default=0)
            return {number for number in numbers if number <= highest}
        unknown = sorted(number for number in numbers if number not in self._exists)[:_MAX_NUMBERS_TO_CHECK]
        found = pulls.existing_numbers(self._github, unknown)
        self._exists.update((number, number in found) for number in unknown)
        return {number for number in numbers if self._exists.get(number)}


def message_for(step: Step, links: UpstreamLinks, needed_for: Change | None, signoff: Person | None) -> str:
    """The message of the commit that makes this step."""
    if step.kind == "copy":
        return step.commit.message
    if step.kind == "revert":
        text, trailers = _revert_message(step.commit)
    else:
        text = links.rewrite(step.commit.message)
        trailers = [marks.picked_line(step.commit.sha)]
        trailers += [f"{marks.RESOLVED_TRAILER}: {terminal.text(how)}" for how in step.resolutions]
        if needed_for:
            trailers.append(f"{marks.NEEDED_TRAILER}: {links.reference(needed_for.pr) or needed_for.name}")
    trailers += step.kept_trailers
    if signoff:
        trailers.append(f"Signed-off-by: {signoff}")
    return with_trailers(text, list(dict.fromkeys(trailers)))


def _revert_message(pick: Commit) -> tuple[str, list[str]]:
    text = f'Revert "{markdown.inert(pick.subject)}"\n\nThis reverts commit {pick.sha}.'
    source = marks.picked_from(pick.message) or pick.sha
    return text, [f"{marks.DROP_TRAILER}: {source}"]


def with_trailers(message: str, trailers: Sequence[str]) -> str:
    """Add lines as `git cherry-pick -x` does: to the last paragraph, if git reads that as trailers."""
    text = message.rstrip()
    separator = "\n" if _ends_with_trailers(text) else "\n\n"
    return (text + separator + "\n".join(trailers) + "\n").lstrip("\n")


def _ends_with_trailers(message: str) -> bool:
    """Git's rule: the last paragraph is all trailers, or a quarter are and git wrote one of them."""
    paragraphs = re.split(r"\n[ \t\r]*\n", message.lstrip())
    if len(paragraphs) < 2:  # the subject is never a trailer
        return False
    lines = [line for line in paragraphs[-1].split("\n") if not line.startswith(("#", " ", "\t"))]
    trailers = [line for line in lines if line.startswith(_WRITTEN_BY_GIT) or _TRAILER.match(line)]
    if any(line.startswith(_WRITTEN_BY_GIT) for line in trailers):
        return len(trailers) * 4 >= len(lines)
    return bool(trailers) and len(trailers) == len(lines)
