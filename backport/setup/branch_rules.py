"""Checks whether GitHub's rulesets and branch protection would let a backport through."""

from backport.github import rules
from backport.github.client import GitHubClient
from backport.model import Json
from backport.setup.doctor_results import Check

_BLOCKING_RULES = {
    "creation",
    "update",
    "pull_request",
    "required_status_checks",
    "merge_queue",
    "required_deployments",
}
_LIMITING_RULES = {
    "non_fast_forward": "--rebuild",
    "deletion": "deleting it after the merge",
}  # and what each prevents
_EXEMPT = "Exclude the work branches from that ruleset, or let this account bypass it."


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
