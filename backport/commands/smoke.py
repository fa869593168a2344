"""`backport smoke-test`: one whole release in a scratch repository, to check this tool against GitHub.

Each step runs a real command, checks its answer and says what it saw. No release is published.
"""

import logging
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from http import HTTPStatus
from pathlib import Path

from backport.ci.request import CiRequest
from backport.commands.audit import audit
from backport.commands.ci import ci
from backport.commands.cut import cut
from backport.commands.dashboard import dashboard
from backport.commands.notes import NotesRequest, notes
from backport.commands.pick import pick
from backport.commands.prepare import prepare
from backport.commands.release.reports import PrepareRequest, ShipRequest
from backport.commands.ship import ship
from backport.commands.workspace.connection import Connection, connect
from backport.commands.workspace.load import open_clone
from backport.errors import BackportError, Exit, HubError, NeedsPerson, UsageError, worst
from backport.git import Repository
from backport.git.commits import commit_files, create_clone
from backport.git.writer import GitWriter
from backport.github import rules
from backport.github.pulls import Issue
from backport.github.releases import find_release
from backport.github.retry import recording
from backport.github.server import SLUG, api_address
from backport.github.snapshot import ACTIONS_DELAY, POLL_PAUSE
from backport.github.writer import ScratchWriter
from backport.model import NO_COMMIT, Json, Pull
from backport.options import Options
from backport.recorder import WriteRecorder
from backport.setup.checks import CheckList
from backport.setup.files import config_text
from backport.text.marks import DASHBOARD_LABEL

_RELEASE = "1.0"
_VERSION = "1.0.0"
_MANIFEST = '[project]\nname = "smoke"\nversion = "1.0.0.dev0"\n'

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
    "push four branches and a tag, with a workflow that runs twice",
    "open and merge two pull requests, and open and close an issue, which cannot be deleted afterwards",
    "create labels and a draft release",
    "delete those branches, the tag, the labels and the draft release",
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
    repository: str,
    confirm: str | None,
    *,
    timeout: float = 10,
    dry_run: bool = False,
    record: Path | None = None,
) -> SmokeTestReport:
    """Run the test in `repository`, which `confirm` must repeat. `timeout` is in minutes.

    With `record`, the requests to the API and their replies are saved in that file.
    """
    check_name(repository)
    if dry_run:
        return SmokeTestReport(writes=list(WRITES))
    if (confirm or "").strip().lower() != repository.lower():
        hint = f"Use a scratch repository. If {repository} is one, add --confirm {repository}."
        raise UsageError(f"The smoke test writes to {repository}, and that was not confirmed.", hint)
    address = api_address(None)
    scheme = "http" if address.is_plain_http else "https"
    with (
        recording(record) if record else nullcontext(),
        tempfile.TemporaryDirectory(prefix="backport-smoke-") as folder,
    ):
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
    """One release, from its branch to its draft. `timeout` is how long CI may take, in seconds.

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
        self._tag = f"{prefix}-v{_VERSION}"
        self._had_dashboard_label = DASHBOARD_LABEL in connection.overview.read_all_labels()
        settings = {
            "tag": f"{prefix}-v{{version}}",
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
        self._dashboard_issue: Issue | None = None

    def run(self) -> SmokeTestReport:
        """Run the steps, up to the first that fails, and clean up."""
        steps: dict[str, Callable[[], str]] = {
            "set up": self._set_up,
            "cut": self._cut,
            "label": self._add_label,
            "pick": partial(self._wait_for, self._pick),
            "prepare": partial(self._wait_for, self._prepare),
            "dashboard": self._dashboard,
            "rerun": partial(_repeat, self._rerun, self._timeout, _ACTIONS_HINT),
            "merge": self._merge,
            "audit": partial(self._wait_for, self._audit),
            "notes": partial(self._wait_for, self._notes),
            "ship": partial(self._wait_for, self._ship),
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
        """Push a source branch that has only a workflow and a version, and merge a change into it."""
        workflow = {f".github/workflows/{self._prefix}.yml": _WORKFLOW.format(branch=self._release_branch)}
        self._start = commit_files(self._repo, None, "Start", {**workflow, "pyproject.toml": _MANIFEST})
        self._git.create_branch(self._source_branch, self._start)

        title = "Add a file to backport"
        head = f"{self._prefix}/change"
        change = commit_files(self._repo, self._start, title, {f"{self._prefix}.txt": "Hello\n"})
        self._git.create_branch(head, change)
        pull = Pull(0, title, "OPEN", base=self._source_branch, head=head, body="From `backport smoke-test`.")
        self._source_pr = (self._writer.open_pull(pull) or pull).number
        self._wait_for(partial(self._try_to_merge, self._source_pr))
        return f"merged #{self._source_pr} into {self._source_branch}"

    def _cut(self) -> str:
        report = cut(self._options, _RELEASE, start=self._start)
        if report.error:
            raise report.error
        if (report.branch, report.label) != (self._release_branch, self._label):
            raise NeedsPerson(f"`cut` made {report.branch} and the label {report.label}.", _REPORT_HINT)
        return f"created {report.branch} and the label {report.label}"

    def _add_label(self) -> str:
        self._writer.add_labels(self._source_pr, [self._label])
        return f"gave #{self._source_pr} the label {self._label}"

    def _pick(self) -> str:
        [release] = pick(self._options).releases
        if release.error:
            raise release.error
        statuses = {item.pr: item.status for item in release.items}
        if statuses != {self._source_pr: "clean"} or len(release.pull_requests) != 1:
            raise _NotYet(f"`pick` gave {statuses or 'no changes'}, and no single backport pull request.")
        self._backport_pr = release.pull_requests[0].number
        return f"opened #{self._backport_pr}"

    def _prepare(self) -> str:
        [release] = prepare(self._options, PrepareRequest(version=_VERSION)).releases
        if release.error:
            raise release.error
        numbers = [pull.number for pull in release.pull_requests]
        if numbers != [self._backport_pr] or not release.writes:
            raise _NotYet(f"`prepare` added nothing to #{self._backport_pr}.")
        return f"set the version {_VERSION} in #{self._backport_pr}"

    def _dashboard(self) -> str:
        [release] = dashboard(self._options).releases
        if release.target.error:
            raise release.target.error
        self._dashboard_issue = issue = release.issue
        if not issue or f"#{self._backport_pr}: CI is" not in issue.body:
            raise NeedsPerson(f"The dashboard does not show the CI of #{self._backport_pr}.", _REPORT_HINT)
        return f"opened #{issue.number}"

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
        report = notes(self._options, NotesRequest(start=self._start, tag=self._tag, draft_release=True))
        listed = [entry["pr"] for entry in report.to_json()["entries"]]
        if listed != [self._source_pr]:
            raise _NotYet(f"`notes` lists {listed}, and not just #{self._source_pr}.")
        return f"put #{self._source_pr} in a draft release"

    def _ship(self) -> str:
        report = ship(self._options, ShipRequest(version=_VERSION, draft=True))
        if report.error:
            raise report.error
        if not report.readiness.is_ready:
            details = [check.detail for check in report.readiness.checks if check.state != "passed"]
            raise _NotYet(f"The release is not ready: {'; '.join(details)}.")
        release = find_release(self._connection.github, self._tag)
        if not release or not release.draft:
            raise NeedsPerson(f"{self._tag} has no draft release.", _REPORT_HINT)
        return f"tagged {self._tag}, and left its release a draft"

    def _wait_for(self, step: Callable[[], str]) -> str:
        return _repeat(step, min(ACTIONS_DELAY, self._timeout), _REPORT_HINT)

    def _clean_up(self, report: SmokeTestReport) -> None:
        """Remove all that has the prefix. One failure does not stop the rest."""
        hint = f"Delete each branch, tag, label and draft release with {self._prefix} in its name."
        errors = []
        for remove in self._removals():
            try:
                remove()
            except BackportError as error:
                errors.append(BackportError(error.message, hint))
        for failure in errors:
            report.failed("clean up", failure)
        if not errors:
            report.passed("clean up", "no branch, tag, label or draft release is left, and nothing is open")

    def _removals(self) -> Iterator[Callable[[], None]]:
        remote = self._connection.remote
        yield partial(self._writer.close_pulls_against, self._source_branch)
        yield partial(self._writer.close_pulls_against, self._release_branch)
        yield partial(self._writer.delete_draft_release, self._tag)
        yield partial(self._writer.delete_label, self._label)
        if issue := self._dashboard_issue:
            yield partial(self._writer.close_issue, issue.number, issue.body)
        if not self._had_dashboard_label:
            yield partial(self._writer.delete_label, DASHBOARD_LABEL)
        yield remote.refresh
        if self._tag in remote.tags:
            yield partial(self._git.delete_scratch_tag, self._tag)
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
