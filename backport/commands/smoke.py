"""`backport smoke-test`: one whole backport in a scratch repository, to check this tool against GitHub.

Each step runs a real command, checks its answer and says what it saw.
"""

import logging
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from http import HTTPStatus
from pathlib import Path

from backport.ci.request import CiRequest
from backport.commands.audit import audit
from backport.commands.ci import ci
from backport.commands.notes import NotesRequest, notes
from backport.commands.pick import pick
from backport.commands.workspace.connection import Connection, connect
from backport.commands.workspace.load import open_clone
from backport.errors import BackportError, Exit, HubError, NeedsPerson, UsageError, worst
from backport.git import Repository
from backport.git.commits import commit_files, create_clone
from backport.git.writer import GitWriter
from backport.github import rules
from backport.github.address import SLUG, api_address
from backport.github.snapshot import ACTIONS_DELAY, POLL_PAUSE
from backport.github.writer import ScratchWriter
from backport.model import NO_COMMIT, Json, Pull
from backport.options import Options
from backport.recorder import WriteRecorder
from backport.setup.checks import CheckList
from backport.setup.files import config_text

_RELEASE = "1.0"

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

log = logging.getLogger(__name__)

WRITES = (
    "push four branches, with a workflow that runs twice",
    "open and merge two pull requests, which cannot be deleted afterwards",
    "create a label and a draft release",
    "delete those branches, the label and the draft release",
)

_REPORT_HINT = "Please report this, with the output of this command."
_ACTIONS_HINT = "Turn on GitHub Actions in the repository, use a person's token, or raise --timeout."


@dataclass
class SmokeTestReport(CheckList):
    """The result of each step. A dry run has none, and lists its `writes`."""

    writes: list[str] = field(default_factory=list)
    exit_code: Exit = Exit.DONE

    def to_json(self) -> Json:
        return {"checks": [vars(check) for check in self.checks], "writes": self.writes}

    def failed(self, name: str, error: BackportError) -> None:
        self.add(name, "failed", error.message, error.hint)
        code = Exit.PERSON if error.code == Exit.USAGE else error.code  # 2 would promise no writes
        self.exit_code = worst([self.exit_code, code])


def check_name(repository: str) -> None:
    """Raise unless this is a repository's name."""
    if not SLUG.fullmatch(repository):
        raise UsageError(f"{repository} is not a repository's name.", "Write OWNER/NAME.")


def smoke_test(
    repository: str, confirm: str | None, *, timeout: float = 10, dry_run: bool = False
) -> SmokeTestReport:
    """Run the test in `repository`, which `confirm` must repeat. `timeout` is in minutes."""
    check_name(repository)
    if dry_run:
        return SmokeTestReport(writes=list(WRITES))
    if (confirm or "").strip().lower() != repository.lower():
        hint = f"Use a scratch repository. If {repository} is one, add --confirm {repository}."
        raise UsageError(f"The smoke test writes to {repository}, and that was not confirmed.", hint)
    address = api_address(None)
    scheme = "http" if address.is_plain_http else "https"
    with tempfile.TemporaryDirectory(prefix="backport-smoke-") as folder:
        create_clone(Path(folder), f"{scheme}://{address.host}/{repository}.git")
        return _run(Options(directory=Path(folder), repo=repository), timeout * 60)


def _run(options: Options, timeout: float) -> SmokeTestReport:
    with open_clone(options) as clone:
        connection = connect(clone.repo, clone.remotes, options)
        slug = connection.github.slug
        if slug.lower() != str(options.repo).lower():
            raise UsageError(f"{options.repo} is now {slug}.", "Name and confirm the new name.")
        if connection.overview.default_branch not in connection.remote.branches:
            raise UsageError(f"{slug} is empty.", "Add a README to it, and run again.")
        return _SmokeTest(clone.repo, connection, options, timeout).run()


class _SmokeTest:
    """One backport, from its label to its release notes. `timeout` is how long CI may take, in seconds.

    All that it creates has a unique prefix in its name, and the config confines the commands to those.
    """

    def __init__(self, repo: Repository, connection: Connection, options: Options, timeout: float) -> None:
        self._repo = repo
        self._connection = connection
        self._timeout = timeout
        recorder = WriteRecorder(dry_run=False)
        self._git = GitWriter(repo, connection.remote, recorder)
        self._writer = ScratchWriter(connection.github, recorder)

        self._prefix = prefix = f"backport-smoke-{secrets.token_hex(3)}"
        self._source_branch = f"{prefix}/main"
        self._release_branch = f"{prefix}/rel-{_RELEASE}"
        self._label = f"{prefix}-{_RELEASE}"
        settings = {
            "source": self._source_branch,
            "branch": f"{prefix}/rel-{{release}}",
            "label": f"{prefix}-{{release}}",
        }
        config = options.directory / "smoke-test.toml"
        config.write_text(config_text(settings), "utf-8")
        self._options = replace(options, config=config, releases=[_RELEASE])

        self._start = NO_COMMIT
        self._source_pr = 0
        self._backport_pr = 0
        self._was_rerun = False

    def run(self) -> SmokeTestReport:
        """Run the steps, up to the first that fails, and clean up."""
        steps: dict[str, Callable[[], str]] = {
            "set up": self._set_up,
            "label": self._add_label,
            "pick": partial(self._wait_for, self._pick),
            "rerun": partial(_repeat, self._rerun, self._timeout, _ACTIONS_HINT),
            "merge": self._merge,
            "audit": partial(self._wait_for, self._audit),
            "notes": partial(self._wait_for, self._notes),
        }
        report = SmokeTestReport()
        try:
            for name, step in steps.items():
                log.info("Smoke test: %s", name)
                report.passed(name, step())
        except BackportError as error:
            report.failed(name, error)
        finally:
            self._clean_up(report)
        return report

    def _set_up(self) -> str:
        """Push a source branch and a release branch, with a workflow, and merge a change into the first."""
        remote = self._connection.remote
        default_branch = self._connection.overview.default_branch
        remote.fetch([default_branch])
        workflow = {f".github/workflows/{self._prefix}.yml": _WORKFLOW.format(branch=self._release_branch)}
        self._start = commit_files(self._repo, remote.branches[default_branch], "Add a flaky job", workflow)
        self._git.create_branch(self._source_branch, self._start)
        self._git.create_branch(self._release_branch, self._start)

        title = "Add a file to backport"
        head = f"{self._prefix}/change"
        change = commit_files(self._repo, self._start, title, {f"{self._prefix}.txt": "Hello\n"})
        self._git.create_branch(head, change)
        pull = Pull(0, title, "OPEN", base=self._source_branch, head=head, body="From `backport smoke-test`.")
        self._source_pr = (self._writer.open_pull(pull) or pull).number
        self._wait_for(partial(self._try_to_merge, self._source_pr))
        return f"merged #{self._source_pr} into {self._source_branch}"

    def _add_label(self) -> str:
        self._writer.add_labels(self._source_pr, [self._label])
        return f"gave #{self._source_pr} the new label {self._label}"

    def _pick(self) -> str:
        [release] = pick(self._options).releases
        if release.error:
            raise release.error
        statuses = {item.pr: item.status for item in release.items}
        if statuses != {self._source_pr: "clean"} or len(release.pull_requests) != 1:
            raise _NotYet(f"`pick` gave {statuses or 'no changes'}, and no single backport pull request.")
        self._backport_pr = release.pull_requests[0].number
        return f"opened #{self._backport_pr}"

    def _rerun(self) -> str:
        [report] = ci(self._options, CiRequest(pulls=[str(self._backport_pr)], retries=1)).pulls
        if report.error:
            raise report.error
        if any(trigger.workflow for trigger in report.triggered):
            self._was_rerun = True
        if report.state != "green" or not self._was_rerun:
            rerun = "after the rerun" if self._was_rerun else "and nothing was rerun"
            raise _NotYet(f"#{self._backport_pr} is {report.state}, {rerun}.")
        return f"reran the failed job of #{self._backport_pr}, which then passed"

    def _merge(self) -> str:
        if not self._findings():
            raise NeedsPerson("`audit` has no finding, although the backport is not merged.", _REPORT_HINT)
        return self._wait_for(partial(self._try_to_merge, self._backport_pr))

    def _try_to_merge(self, number: int) -> str:
        try:
            self._writer.merge_pull(number, rules.preferred_merge_method(self._connection.github))
        except HubError as error:
            if error.status == HTTPStatus.METHOD_NOT_ALLOWED:  # also while GitHub tests the merge
                raise _NotYet(error.message) from None
            raise
        return f"merged #{number}"

    def _audit(self) -> str:
        findings = self._findings()
        if findings:
            raise _NotYet(f"`audit` still reports {', '.join(findings)} after the merge.")
        return "a finding before the merge, and none after it"

    def _findings(self) -> list[str]:
        [release] = audit(self._options).releases
        if release.target.error:
            raise release.target.error
        return [finding.kind for finding in release.findings]

    def _notes(self) -> str:
        report = notes(self._options, NotesRequest(start=self._start, tag=self._prefix, draft_release=True))
        listed = [entry["pr"] for entry in report.to_json()["entries"]]
        if listed != [self._source_pr]:
            raise _NotYet(f"`notes` lists {listed}, and not just #{self._source_pr}.")
        return f"put #{self._source_pr} in a draft release"

    def _wait_for(self, step: Callable[[], str]) -> str:
        return _repeat(step, min(ACTIONS_DELAY, self._timeout), _REPORT_HINT)

    def _clean_up(self, report: SmokeTestReport) -> None:
        """Remove all that has the prefix. One failure does not stop the rest."""
        hint = f"Delete the branches, label and draft release with {self._prefix} in their names by hand."
        errors = []
        for remove in self._removals():
            try:
                remove()
            except BackportError as error:
                errors.append(BackportError(error.message, hint))
        for failure in errors:
            report.failed("clean up", failure)
        if not errors:
            report.passed("clean up", "no branch, label, draft release or open pull request is left")

    def _removals(self) -> Iterator[Callable[[], None]]:
        remote = self._connection.remote
        yield partial(self._writer.close_pulls_against, self._source_branch)
        yield partial(self._writer.close_pulls_against, self._release_branch)
        yield partial(self._writer.delete_draft_release, self._prefix)
        yield partial(self._writer.delete_label, self._label)
        yield remote.refresh
        for branch, tip in list(remote.branches.items()):
            if self._prefix in branch:
                yield partial(self._git.delete_merged_branch, branch, tip)


class _NotYet(Exception):
    """GitHub does not show the expected state. Its text says what it shows."""


def _repeat(step: Callable[[], str], seconds: float, hint: str) -> str:
    """Run a step until it passes, or the time is up."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return step()
        except _NotYet as state:
            if time.monotonic() >= deadline:
                raise NeedsPerson(str(state), hint) from None
        time.sleep(POLL_PAUSE)
