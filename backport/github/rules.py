"""The rules that GitHub enforces on a branch, as far as one can read them without being an admin."""

import re
from urllib.parse import quote

from backport.errors import HubError
from backport.github.client import GitHubClient, literal
from backport.model import Json


def for_branch(github: GitHubClient, branch: str) -> list[Json]:
    """The active rules of all rulesets. The branch need not exist."""
    try:
        return list(
            github.get(f"rules/branches/{quote(branch)}", f"show the rules of {branch}", {"per_page": 100})
        )
    except HubError as error:
        if error.status in (403, 404):  # a plan or server without rulesets
            return []
        raise


def admits(rule: Json, text: str) -> bool:
    """Whether a pattern rule lets this text through. A regex that Python cannot read does."""
    parameters = rule["parameters"]
    literally = re.escape(parameters["pattern"])
    regexes = {"starts_with": f"^{literally}", "ends_with": f"{literally}$", "contains": literally}
    try:
        found = re.search(regexes.get(parameters["operator"], parameters["pattern"]), text)
    except re.error:
        return True
    return bool(found) != bool(parameters.get("negate"))


def protection_needs_signatures(github: GitHubClient, branch: str) -> bool:
    """The same demand, from classic branch protection."""
    fields = (
        f"ref(qualifiedName: {literal(f'refs/heads/{branch}')}) {{ refUpdateRule {{ requiresSignatures }} }}"
    )
    return bool(
        ((github.repository(fields)["ref"] or {}).get("refUpdateRule") or {}).get("requiresSignatures")
    )
