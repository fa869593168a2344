"""Reads the rules that GitHub enforces on a branch, as far as a non-admin can see them."""

import posixpath
import re
from http import HTTPStatus
from urllib.parse import quote

from backport.errors import HubError
from backport.github.checks import BranchRequirements, RequiredCheck
from backport.github.client import GitHubClient, literal, raw
from backport.model import Json

_MERGE_METHOD_FIELDS = {
    "squash": "squashMergeAllowed",
    "merge": "mergeCommitAllowed",
    "rebase": "rebaseMergeAllowed",
}
MERGE_METHODS = tuple(_MERGE_METHOD_FIELDS)  # in order of preference

# "Upgrade to GitHub Pro or make this repository public to enable this feature."
_NOT_IN_PLAN = re.compile(r"upgrade to github|to enable this feature", re.I)


def for_branch(github: GitHubClient, branch: str) -> list[Json]:
    """The active rules of all rulesets for a branch. The branch need not exist."""
    # PyGithub's `Branch.get_rules` needs a branch that exists, and an extra request to read it.
    path = f"rules/branches/{quote(branch)}"
    try:
        return github.rest_list(path, f"show the rules of {branch}")
    except HubError as error:
        if _has_no_rulesets(error):
            return []
        raise


def _has_no_rulesets(error: HubError) -> bool:
    """Whether an error means that the server or the plan lacks the feature."""
    if error.status == HTTPStatus.FORBIDDEN:
        return _NOT_IN_PLAN.search(error.message) is not None
    return error.status == HTTPStatus.NOT_FOUND


def read_requirements(github: GitHubClient, branch: str) -> BranchRequirements:
    """The checks and workflows that the branch's rulesets require."""
    try:
        rules = for_branch(github, branch)
    except HubError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        return BranchRequirements(refusal=error)
    checks = []
    workflows = []
    for rule in rules:
        if rule["type"] == "required_status_checks":
            for check in rule["parameters"]["required_status_checks"]:
                checks.append(RequiredCheck(check["context"], check.get("integration_id")))
        elif rule["type"] == "workflows":
            for workflow in rule["parameters"]["workflows"]:
                workflows.append(posixpath.basename(workflow["path"]))
    return BranchRequirements(checks, workflows)


def read_required_apps(github: GitHubClient, branch: str) -> dict[str, int]:
    """The app from which classic protection wants each check, by the check's name."""
    try:
        reply = github.rest(f"show the protection of {branch}", raw("GET", f"branches/{quote(branch)}"))
    except HubError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        return {}
    required = reply["protection"].get("required_status_checks") or {}
    apps = {check["context"]: check["app_id"] for check in required.get("checks", [])}
    return {name: app for name, app in apps.items() if app not in (None, -1)}  # both mean any app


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
    ref = github.read(fields, f"show the protection of {branch}")["ref"] or {}
    protection = ref.get("refUpdateRule") or {}
    return bool(protection.get("requiresSignatures"))


def has_merge_queue(github: GitHubClient, branch: str) -> bool:
    """Whether a ruleset or classic protection gives a branch a merge queue."""
    field = f"mergeQueue(branch: {literal(branch)}) {{ id }}"
    return bool(github.read(field, f"show the merge queue of {branch}")["mergeQueue"])


def why_no_merge_commit(github: GitHubClient, branch: str, work_branch: str) -> str | None:
    """What keeps a merge commit out of a branch, or off the work branch that leads to it."""
    name = literal(f"refs/heads/{branch}")
    fields = f"mergeCommitAllowed ref(qualifiedName: {name}) {{ refUpdateRule {{ requiresLinearHistory }} }}"
    repository = github.read(fields, "show the merge methods")
    if not repository["mergeCommitAllowed"]:
        return "the repository's settings do not allow merge commits"
    if ((repository["ref"] or {}).get("refUpdateRule") or {}).get("requiresLinearHistory"):
        return "its protection requires a linear history"
    for rule in for_branch(github, branch):
        parameters = rule.get("parameters") or {}
        if rule["type"] == "required_linear_history":
            return "a ruleset requires a linear history"
        methods = parameters.get("allowed_merge_methods", ["merge"])
        if rule["type"] == "pull_request" and "merge" not in methods:
            return "a ruleset does not allow that merge method"
        if rule["type"] == "merge_queue" and parameters.get("merge_method", "MERGE") != "MERGE":
            return "its merge queue has another merge method"
    if any(rule["type"] == "required_linear_history" for rule in for_branch(github, work_branch)):
        return f"a ruleset requires a linear history on {work_branch}"
    return None


def preferred_merge_method(github: GitHubClient) -> str:
    """The first of `MERGE_METHODS` that the repository allows."""
    repository = github.read(" ".join(_MERGE_METHOD_FIELDS.values()), "show the merge methods")
    for method, field in _MERGE_METHOD_FIELDS.items():
        if repository[field]:
            return method
    return "merge"
