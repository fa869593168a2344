"""`backport smoke-test`: one whole backport in a scratch repository, to check this tool against GitHub."""

import logging
import secrets
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from backport.commands.smoke_steps import SmokeSteps
from backport.errors import BackportError, Exit, UsageError, worst
from backport.git.commits import create_clone
from backport.github.address import SLUG, api_address
from backport.model import Json
from backport.options import Options
from backport.setup.doctor_results import Check, CheckList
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


@dataclass
class SmokeTestReport(CheckList):
    """The result of each step. A dry run has none, and lists its `writes`."""

    writes: list[str] = field(default_factory=list)
    exit_code: Exit = Exit.DONE

    def to_json(self) -> Json:
        return {"checks": [vars(check) for check in self.checks], "writes": self.writes}

    def failed(self, name: str, error: BackportError) -> None:
        self.checks.append(Check(name, "failed", error.message, error.hint))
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
