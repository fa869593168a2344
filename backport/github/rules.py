"""Reads the rules that GitHub enforces on a branch, as far as a non-admin can see them."""

import re
from http import HTTPStatus
from urllib.parse import quote

from backport.errors import HubError
from backport.github import rest
from backport.github.client import GitHubClient
from backport.github.graphql import literal, read_repository
from backport.model import Json

_MERGE_METHOD_FIELDS = {
    "squash": "squashMergeAllowed",
    "merge": "mergeCommitAllowed",
    "rebase": "rebaseMergeAllowed",
}


def for_branch(github: GitHubClient, branch: str) -> list[Json]:
    """The active rules of all rulesets for a branch. The branch need not exist."""
    # PyGithub's `Branch.get_rules` needs a branch that exists, and an extra request to read it.
    path = f"rules/branches/{quote(branch)}?per_page={rest.PAGE_SIZE}"
    try:
        return list(
            rest.send(github, f"show the rules of {branch}", lambda repo: rest.raw(repo, "GET", path))
        )
    except HubError as error:
        if error.status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):  # a plan or server without rulesets
            return []
        raise


def required_checks(github: GitHubClient, branch: str) -> list[str]:
    """The names of the checks that the branch's rulesets require."""
    names = []
    for rule in for_branch(github, branch):
        if rule["type"] == "required_status_checks":
            names += [check["context"] for check in rule["parameters"]["required_status_checks"]]
    return names


def admits(rule: Json, text: str) -> bool:
    """Whether a pattern rule accepts this text. True if Python cannot read the rule's regex."""
    parameters = rule["parameters"]
    escaped = re.escape(parameters["pattern"])
    regex_by_operator = {"starts_with": f"^{escaped}", "ends_with": f"{escaped}$", "contains": escaped}
    regex = regex_by_operator.get(parameters["operator"], parameters["pattern"])
    try:
        matches = re.search(regex, text) is not None
    except re.error:
        return True
    return not matches if parameters.get("negate") else matches


def protection_needs_signatures(github: GitHubClient, branch: str) -> bool:
    """Whether classic branch protection, which is older than rulesets, requires signed commits."""
    name = literal(f"refs/heads/{branch}")
    fields = f"ref(qualifiedName: {name}) {{ refUpdateRule {{ requiresSignatures }} }}"
    ref = read_repository(github, fields, f"show the protection of {branch}")["ref"] or {}
    protection = ref.get("refUpdateRule") or {}
    return bool(protection.get("requiresSignatures"))


def allowed_merge_methods(github: GitHubClient) -> set[str]:
    """Which of "squash", "merge" and "rebase" the repository allows."""
    repository = read_repository(github, " ".join(_MERGE_METHOD_FIELDS.values()), "show the merge methods")
    return {method for method, field in _MERGE_METHOD_FIELDS.items() if repository[field]}
