"""The smoke test's own branches, label and pull requests in a scratch repository."""

from collections.abc import Callable
from functools import partial

from backport.errors import BackportError
from backport.git import Repository
from backport.git.commits import commit_files
from backport.git.remote import Remote
from backport.git.writer import GitWriter
from backport.github import rules
from backport.github.client import GitHubClient
from backport.github.release_pulls import read_open_pulls
from backport.github.releases import find_release
from backport.github.writer import ScratchWriter
from backport.model import CommitId, Pull
from backport.recorder import WriteRecorder
from backport.setup.files import config_text

RELEASE = "1.0"

# It fails at first and passes when it is rerun, like a flaky test.
_WORKFLOW = """\
name: Backport smoke test
on:
  pull_request:
    branches: ["{branch}"]
permissions: {{}}
jobs:
  flaky:
    runs-on: ubuntu-latest
    steps:
      - run: test "$GITHUB_RUN_ATTEMPT" -gt 1
"""


class Scratch:
    """Creates and removes what one smoke test needs. Every name has `prefix` in it, which is unique."""

    def __init__(self, repo: Repository, remote: Remote, github: GitHubClient, prefix: str) -> None:
        self.prefix = prefix
        self.source_branch = f"{prefix}/main"
        self.release_branch = f"{prefix}/rel-{RELEASE}"
        self.label = f"{prefix}-{RELEASE}"
        self.tag = prefix
        self._repo = repo
        self._remote = remote
        self._github = github
        recorder = WriteRecorder(dry_run=False)
        self._git = GitWriter(repo, remote, recorder)
        self.writer = ScratchWriter(github, recorder)

    @property
    def config(self) -> str:
        """The config that confines the commands to these branches and this label."""
        branch = f"{self.prefix}/rel-{{release}}"
        return config_text(
            {"source": self.source_branch, "branch": branch, "label": f"{self.prefix}-{{release}}"}
        )

    def create_branches(self, default_branch: str) -> CommitId:
        """Push a source branch and a release branch, with a workflow. Returns their commit."""
        self._remote.fetch([default_branch])
        files = {f".github/workflows/{self.prefix}.yml": _WORKFLOW.format(branch=self.release_branch)}
        start = commit_files(self._repo, self._remote.branches[default_branch], "Add a flaky job", files)
        self._git.push(self.source_branch, start, None)
        self._git.push(self.release_branch, start, None)
        return start

    def open_change(self, start: CommitId) -> Pull:
        """Open a pull request against the source branch."""
        title = "Add a file to backport"
        head = f"{self.prefix}/change"
        self._git.push(head, commit_files(self._repo, start, title, {f"{self.prefix}.txt": "Hello\n"}), None)
        pull = Pull(0, title, "OPEN", base=self.source_branch, head=head, body="From `backport smoke-test`.")
        return self.writer.open_pull(pull) or pull

    def merge(self, number: int) -> None:
        self.writer.merge_pull(number, rules.preferred_merge_method(self._github))

    def clean_up(self) -> list[BackportError]:
        """Remove all that has the prefix. One failure does not stop the rest; each is returned."""
        errors: list[BackportError] = []
        for branch in (self.source_branch, self.release_branch):
            _attempt(partial(self._close_pulls, branch), errors)
        _attempt(self._delete_draft_release, errors)
        _attempt(partial(self.writer.delete_label, self.label), errors)
        _attempt(self._remote.refresh, errors)
        for branch, tip in list(self._remote.branches.items()):
            if self.prefix in branch:
                _attempt(partial(self._git.delete_merged_branch, branch, tip), errors)
        return errors

    def _close_pulls(self, base: str) -> None:
        for pull in read_open_pulls(self._github, base):
            self.writer.close_pull(pull.number)

    def _delete_draft_release(self) -> None:
        release = find_release(self._github, self.tag)
        if release and release.draft:
            self.writer.delete_draft_release(release)


def _attempt(action: Callable[[], None], errors: list[BackportError]) -> None:
    try:
        action()
    except BackportError as error:
        errors.append(error)
