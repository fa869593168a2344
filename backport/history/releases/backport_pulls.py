"""The pull requests against a release branch: ours, and other people's."""

import re
from collections.abc import Sequence
from dataclasses import replace

from backport.git.refs import RefStore
from backport.github import pulls, trust
from backport.github.client import GitHubClient
from backport.github.release_pulls import BranchPulls
from backport.history.messages.titles import PICK_WORD
from backport.history.releases.work_branch_names import WorkBranchNames
from backport.model import Pull
from backport.text import marks

_MAX_AUTHORS_TO_ASK = 50  # more is a development branch, where few PRs are ports
_PICK_WORD = re.compile(PICK_WORD, re.I)


class BackportPulls:
    """The PRs against one release branch, newest first. This base class is the offline form, with none.

    The attributes are plain lists. The methods may ask GitHub.
    """

    def __init__(self) -> None:
        self.open: list[Pull] = []
        self.merged: list[Pull] = []
        self.our_open: list[Pull] = []
        self.our_closed: list[Pull] = []
        self.our_merged: list[Pull] = []
        self.complete = True  # false if the oldest ones were not read

    @property
    def ours(self) -> list[Pull]:
        return [*self.our_open, *self.our_closed, *self.our_merged]

    def author_may_push(self, pull: Pull) -> bool:
        """Whether a PR is by someone with write access."""
        return False

    def read_ours_from(self, branch: str) -> list[Pull]:
        """Every PR that this work branch ever had, against any base."""
        return []

    def read_table(self, pull: Pull) -> list[marks.TableRow]:
        """The changes that a PR lists, including those that did not fit in its description."""
        return marks.listed_changes(pull.body)

    def fetch_ready(self, remote: RefStore) -> list[Pull]:
        """Fetch and return the open backports, oldest first: ours, and ready ones by people who may push."""
        finished = []
        for pull in reversed(self.open):
            is_ours = pull in self.our_open and not self.is_unfinished_draft(pull)
            if is_ours or (not pull.draft and self.author_may_push(pull)):
                finished.append(pull)
        remote.fetch(commits=[pull.head_sha for pull in finished])
        return finished

    def is_unfinished_draft(self, pull: Pull) -> bool:
        """Whether a PR is a conflict draft that nobody has marked ready."""
        return False


class GitHubBackportPulls(BackportPulls):
    """The PRs that were read from GitHub."""

    def __init__(self, github: GitHubClient, names: WorkBranchNames, found: BranchPulls) -> None:
        self._github = github
        self._names = names
        self.open = self._with_trust(found.open)
        self.merged = self._with_trust(found.merged)
        self.our_open = list(filter(names.is_ours, self.open))
        self.our_closed = list(filter(names.is_ours, self._with_trust(found.closed)))
        self.our_merged = list(filter(names.is_ours, self.merged))
        self.complete = found.complete

    def author_may_push(self, pull: Pull) -> bool:
        if self._names.is_ours(pull) or (pull.trusted and not pull.head_repo):
            return True
        return trust.can_write(self._github, pull.author)

    def read_ours_from(self, branch: str) -> list[Pull]:
        return list(filter(self._names.is_ours, pulls.from_head(self._github, branch)))

    def read_table(self, pull: Pull) -> list[marks.TableRow]:
        texts = [pull.body]
        if marks.read(pull.body, "continued"):
            comments = pulls.comments_of(self._github, [pull.number])[pull.number]
            texts += [comment.body for comment in comments if comment.trusted]
        return marks.listed_changes("\n".join(texts))

    def is_unfinished_draft(self, pull: Pull) -> bool:
        return pull.draft and self._names.is_conflict_draft(pull)

    def _with_trust(self, found: Sequence[Pull]) -> list[Pull]:
        """To a workflow's token, a member whose membership is private looks like a stranger. So ask."""
        to_ask = self._authors_to_ask(found)
        checked = []
        for pull in found:
            if not pull.trusted and pull.author in to_ask:
                pull = replace(pull, trusted=trust.can_write(self._github, pull.author))
            checked.append(pull)
        return checked

    def _authors_to_ask(self, found: Sequence[Pull]) -> set[str]:
        """The authors whose write access could change a result. Each costs a request."""
        ours = [pull for pull in found if self._names.is_ours(pull) and not pull.trusted]
        others = []
        for pull in found:
            counts = pull.state == "OPEN" or (pull.state == "MERGED" and pull.body)
            if counts and trust.may_be_private_member(self._github, pull):
                others.append(pull)
        if len({pull.author for pull in others}) > _MAX_AUTHORS_TO_ASK:
            others = [pull for pull in others if _looks_like_port(pull)]
        return {pull.author for pull in (*ours, *others)}


def _looks_like_port(pull: Pull) -> bool:
    return bool(_PICK_WORD.search(f"{pull.title}\n{pull.body}") or marks.listed_changes(pull.body))
