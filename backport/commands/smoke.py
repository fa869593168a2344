"""`backport smoke-test`: one whole backport in a scratch repository, to check this tool against GitHub.

Each step runs a real command, checks its answer and says what it saw.
"""

import logging
import secrets
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from pathlib import Path

from backport.ci.request import CiRequest
from backport.commands.audit import audit
from backport.commands.ci import ci
from backport.commands.notes import NotesRequest, notes
from backport.commands.pick import pick
from backport.errors import BackportError, Exit, HubError, NeedsPerson, UsageError, worst
from backport.git.commits import create_clone
from backport.github.address import SLUG, api_address
from backport.github.snapshot import ACTIONS_DELAY, POLL_PAUSE
from backport.model import NO_COMMIT, Json
from backport.options import Options
from backport.setup.checks import CheckList
from backport.setup.scratch import RELEASE, Scratch
from backport.workspace.connection import connect
from backport.workspace.load import open_clone

log = logging.getLogger(__name__)

WRITES = (
    "push four branches, with a workflow that runs twice",
    "open and merge two pull requests, which cannot be deleted afterwards",
    "create a label and a draft release",
    "delete those branches, the label and the draft release",
)

_REPORT_HINT = "Please report this, with the output of this command."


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
    report = SmokeTestReport()
    with open_clone(options) as clone:
        connection = connect(clone.repo, clone.remotes, options)
        slug = connection.github.slug
        if slug.lower() != str(options.repo).lower():
            raise UsageError(f"{options.repo} is now {slug}.", "Name and confirm the new name.")
        default_branch = connection.overview.default_branch
        if default_branch not in connection.remote.branches:
            raise UsageError(f"{slug} is empty.", "Add a README to it, and run again.")
        prefix = f"backport-smoke-{secrets.token_hex(3)}"
        scratch = Scratch(clone.repo, connection.remote, connection.github, prefix)
        config = options.directory / "smoke-test.toml"
        config.write_text(scratch.config, "utf-8")
        options = replace(options, config=config, releases=[RELEASE])
        try:
            _run_steps(report, SmokeSteps(scratch, options, default_branch, timeout))
        finally:
            _clean_up(report, scratch)
    return report


class SmokeSteps:
    """One backport, from its label to its release notes. `timeout` is how long CI may take, in seconds."""

    def __init__(self, scratch: Scratch, options: Options, default_branch: str, timeout: float) -> None:
        self._scratch = scratch
        self._options = options
        self._default_branch = default_branch
        self._timeout = timeout
        self._start = NO_COMMIT
        self._source_pr = 0
        self._backport_pr = 0
        self._was_rerun = False

    def in_order(self) -> dict[str, Callable[[], str]]:
        return {
            "set up": self._set_up,
            "label": self._label,
            "pick": lambda: self._wait_for(self._pick),
            "rerun": self._wait_for_ci,
            "merge": self._merge,
            "audit": lambda: self._wait_for(self._audit),
            "notes": lambda: self._wait_for(self._notes),
        }

    def _set_up(self) -> str:
        self._start = self._scratch.create_branches(self._default_branch)
        self._source_pr = self._scratch.open_change(self._start).number
        self._wait_for(lambda: self._try_to_merge(self._source_pr))
        return f"merged #{self._source_pr} into {self._scratch.source_branch}"

    def _label(self) -> str:
        self._scratch.writer.add_labels(self._source_pr, [self._scratch.label])
        return f"gave #{self._source_pr} the new label {self._scratch.label}"

    def _pick(self) -> str:
        [release] = pick(self._options).releases
        if release.error:
            raise release.error
        statuses = {item.pr: item.status for item in release.items}
        if statuses != {self._source_pr: "clean"} or len(release.pull_requests) != 1:
            raise _NotYet(f"`pick` gave {statuses or 'no changes'}, and no single backport pull request.")
        self._backport_pr = release.pull_requests[0].number
        return f"opened #{self._backport_pr}"

    def _wait_for_ci(self) -> str:
        hint = "Turn on GitHub Actions in the repository, use a person's token, or raise --timeout."
        return _repeat(self._rerun, self._timeout, hint)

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
        return self._wait_for(lambda: self._try_to_merge(self._backport_pr))

    def _try_to_merge(self, number: int) -> str:
        try:
            self._scratch.merge(number)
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
        report = notes(
            self._options, NotesRequest(start=self._start, tag=self._scratch.tag, draft_release=True)
        )
        listed = [entry["pr"] for entry in report.to_json()["entries"]]
        if listed != [self._source_pr]:
            raise _NotYet(f"`notes` lists {listed}, and not just #{self._source_pr}.")
        return f"put #{self._source_pr} in a draft release"

    def _wait_for(self, step: Callable[[], str]) -> str:
        return _repeat(step, min(ACTIONS_DELAY, self._timeout), _REPORT_HINT)


def _run_steps(report: SmokeTestReport, steps: SmokeSteps) -> None:
    """Run the steps, up to the first that fails."""
    for name, step in steps.in_order().items():
        log.info("Smoke test: %s", name)
        try:
            report.passed(name, step())
        except BackportError as error:
            report.failed(name, error)
            return


def _clean_up(report: SmokeTestReport, scratch: Scratch) -> None:
    errors = scratch.clean_up()
    for error in errors:
        hint = f"Delete the branches, label and draft release with {scratch.prefix} in their names by hand."
        report.failed("clean up", BackportError(error.message, hint))
    if not errors:
        report.passed("clean up", "no branch, label, draft release or open pull request is left")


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
