"""The results of `doctor`, and its checks of the token's reads and of branch rules.

Each check tries what a real run would do, and writes nothing.
"""

import contextlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from typing import Literal, NamedTuple

from backport.errors import BackportError, HubError
from backport.github import pulls, rules, trust
from backport.github.client import GitHubClient
from backport.github.overview import Overview
from backport.github.pulls import merged_pulls
from backport.github.snapshot import CHECKS_HINT, read_checks, try_check_runs
from backport.model import CommitId, Json
from backport.text.marks import DASHBOARD_LABEL

State = Literal["passed", "warning", "failed"]

PUSH = "push"  # in place of a read, for the commands that need a push to work
WRITE_ACCESS = "write access"  # the same, for those that need it to this repository, and not to a fork

_PULLS = "pull requests"
_COMMIT_PULLS = "the pull requests of commits"
_COMMENTS = "comments"
_ISSUES = "issues"
_MILESTONES = "milestones"
_PERMISSIONS = "collaborators' permissions"
_CHECKS = "checks"
_STATUSES = "commit statuses"
_RUNS = "workflow runs"
_RULES = "branch rules"
_RELEASES = "releases"

_HISTORY = (_PULLS, _COMMIT_PULLS, _MILESTONES)
_PICKING = (*_HISTORY, _COMMENTS, PUSH)
_NEEDS = {
    "plan": _HISTORY,
    "pick": _PICKING,
    "drop": _PICKING,
    "forward": (*_PICKING, _RULES),
    "resolve": _HISTORY,
    "continue": _PICKING,
    "skip": _PICKING,
    "audit": _HISTORY,
    "suggest": _HISTORY,
    "dashboard": (*_HISTORY, _ISSUES, WRITE_ACCESS),
    "where": _HISTORY,
    "status": _HISTORY,
    "notes": _HISTORY,
    "notes --draft-release": (*_HISTORY, _RELEASES, PUSH, WRITE_ACCESS),
    "ci": (_PULLS, _COMMENTS, _CHECKS, _STATUSES, _RUNS, _RULES, WRITE_ACCESS),
    "cut": (*_HISTORY, PUSH, WRITE_ACCESS),
    "prepare": _PICKING,
    "ready": (*_HISTORY, _CHECKS, _STATUSES, _RUNS),
    "ship": (*_HISTORY, _CHECKS, _STATUSES, _RUNS, _RELEASES, PUSH, WRITE_ACCESS),
    "comment": (_PULLS, _COMMENTS, _PERMISSIONS, WRITE_ACCESS),
    "init": (_PULLS, _COMMENTS),
}

_BLOCKING_RULES = {
    "creation",
    "update",
    "pull_request",
    "required_status_checks",
    "merge_queue",
    "required_deployments",
}
# With what each prevents.
_LIMITING_RULES = {"non_fast_forward": "--rebuild", "deletion": "deleting it after the merge"}
_EXEMPT = "Exclude the work branches from that ruleset, or let this account bypass it."


@dataclass
class Check:
    """The result of one check, and how to fix it if it did not pass."""

    name: str
    state: State
    message: str
    fix: str | None = None


@dataclass
class CheckList:
    """Collects results."""

    checks: list[Check] = field(default_factory=list)

    def add(self, name: str, state: State, message: str, fix: str | None = None) -> None:
        self.checks.append(Check(name, state, message, fix))

    def passed(self, name: str, message: str) -> None:
        self.add(name, "passed", message)

    @contextlib.contextmanager
    def checking(self, name: str) -> Iterator[None]:
        """An error inside the block is this check's failure, and skips the rest of the block."""
        try:
            yield
        except BackportError as error:
            self.add(name, "failed", error.message, error.hint)


@dataclass
class CommandAccess:
    """Whether the token can run a command. `lacks` names the failed reads, and missing access."""

    name: str
    can_run: bool
    lacks: list[str]


class _Read(NamedTuple):
    """One kind of read, and how to fix a token that is refused it."""

    name: str
    attempt: Callable[[], object]
    fix: str
    severity: Literal["warning", "failed"] = "failed"  # a warning if most projects never make the read


def try_reads(overview: Overview, tip: CommitId) -> dict[str, Check]:
    """Try each read, on the default branch and the newest PR. Returns the failures, by kind of read."""
    failures = {}
    for read in _reads(overview, tip):
        try:
            read.attempt()
        except BackportError as error:
            fix = read.fix if _is_refusal(error) else error.hint
            message = f"Cannot read {read.name}: {error.message}"
            failures[read.name] = Check("reads", read.severity, message, fix)
    return failures


def command_access(failed: Collection[str]) -> list[CommandAccess]:
    """Which commands can run, given the kinds of read that failed, with `PUSH` and `WRITE_ACCESS`."""
    commands = []
    for name, needs in _NEEDS.items():
        lacks = [need for need in needs if need in failed]
        commands.append(CommandAccess(name, not lacks, lacks))
    return commands


def _is_refusal(error: BackportError) -> bool:
    """Whether an error means that the token lacks a permission, and not that GitHub failed."""
    return isinstance(error, HubError) and error.status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


def _reads(overview: Overview, tip: CommitId) -> list[_Read]:
    github = overview.github
    pulls_fix = _give("pull-requests")
    statuses = partial(GitHubClient.try_list, path=f"commits/{tip}/statuses", what="read commit statuses")
    runs = partial(GitHubClient.try_list, path="actions/runs", what="list the workflow runs")
    return [
        _Read(_PULLS, partial(_read_newest_pull, github), pulls_fix),
        _Read(_COMMIT_PULLS, partial(merged_pulls, github, [tip]), pulls_fix),
        _Read(_COMMENTS, partial(pulls.recent_comments, github), pulls_fix),
        _Read(_MILESTONES, overview.read_milestones, pulls_fix),
        _Read(_ISSUES, partial(pulls.labelled_issues, github, DASHBOARD_LABEL), _give("issues"), "warning"),
        _Read(_PERMISSIONS, partial(_read_permission, github), "Use the token of an account that can push."),
        _Read(_CHECKS, partial(try_check_runs, github, tip), CHECKS_HINT),
        _Read(_STATUSES, partial(read_checks, github, statuses), _give("statuses")),
        _Read(_RUNS, partial(read_checks, github, runs), _give("actions")),
        _Read(_RULES, partial(rules.for_branch, github, overview.default_branch), _give("contents")),
        _Read(_RELEASES, partial(github.try_list, "releases", "list the releases"), _give("contents")),
    ]


def _give(permission: str) -> str:
    return f"Give the token the permission `{permission}: read`."


def _read_newest_pull(github: GitHubClient) -> None:
    number = pulls.newest_number(github)
    if number:
        pulls.by_number(github, [number])
        pulls.changed_files(github, number)
        pulls.commits_of(github, number)


def _read_permission(github: GitHubClient) -> None:
    login = github.slug.partition("/")[0] if github.is_app else github.viewer
    trust.read_permission(github, login, strict=True)


def check_rules(
    github: GitHubClient, work_branch: str, release_branch: str, *, in_fork: bool, signs: bool
) -> list[Check]:
    """The repository's rules do not apply to a work branch `in_fork`. `signs` says whether git signs here."""
    work_rules = [] if in_fork else rules.for_branch(github, work_branch)
    problems = []
    for rule in work_rules:
        kind = rule["type"]
        if _refuses(rule, work_branch):
            problems.append(
                Check("rules", "failed", f"The rule `{kind}` would refuse {work_branch}.", _EXEMPT)
            )
        elif kind in _LIMITING_RULES:
            message = f"The rule `{kind}` on {work_branch} prevents {_LIMITING_RULES[kind]}."
            problems.append(Check("rules", "warning", message, _EXEMPT))
    if not signs and _needs_signatures(github, work_rules, release_branch):
        fix = "Set commit.gpgSign and user.signingKey; docs/action.md has a recipe for workflows."
        problems.append(Check("rules", "failed", "Commits must be signed, and git here does not sign.", fix))
    return problems or [Check("rules", "passed", f"no rule blocks a push to {work_branch}")]


def _refuses(rule: Json, branch: str) -> bool:
    if rule["type"] == "branch_name_pattern":
        return not rules.admits(rule, branch)
    return rule["type"] in _BLOCKING_RULES


def _needs_signatures(github: GitHubClient, work_rules: list[Json], release_branch: str) -> bool:
    all_rules = [*work_rules, *rules.for_branch(github, release_branch)]
    if any(rule["type"] == "required_signatures" for rule in all_rules):
        return True
    return rules.protection_needs_signatures(github, release_branch)
