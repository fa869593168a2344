"""Takes over what it can from the `.backportrc.json` of npm's `backport`."""

import json
import re
from collections.abc import Sequence

from backport.errors import UsageError
from backport.model import Json
from backport.setup.branch_mapping import take_mapping
from backport.setup.takeover import Takeover

NAME = ".backportrc.json"
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*.*?\*/', re.S)
_PLACEHOLDER = re.compile(r"\{\{?([^{}]+)\}\}?")  # {name} or {{name}}
_SAME_MEANING = {
    "sourceBranch": "source",
    "signoff": "signoff",
    "draft": "pull_request.draft",
    "targetPRLabels": "pull_request.labels",
    "reviewers": "pull_request.reviewers",
    "assignees": "pull_request.assignees",
    "copySourcePRLabels": "pull_request.copy_labels",
    "copySourcePRReviewers": "pull_request.copy_reviewers",
    "publishStatusCommentOnSuccess": "source_prs.comment",
    "commitConflicts": "conflicts.open_draft",
}
_DETECTED_ANYWAY = {"repoOwner", "repoName", "upstream", "targetBranchChoices", "branches", "$schema"}
# Each template's key here, and our text for each of its placeholders.
_TEMPLATES = {
    "prTitle": (
        "pull_request.each_title",
        {
            "targetBranch": "{branch}",
            "commitMessages": "{title} ({pr})",
            "sourcePullRequest.title": "{title}",
        },
    ),
    "prDescription": ("pull_request.body", {"targetBranch": "{branch}", "defaultPrDescription": ""}),
}


def take_over(text: str, settings: Json, labels: Sequence[str], source: str) -> list[str]:
    """Add that file's settings to ours. Returns notices of what was and was not taken."""
    theirs = _parse(text)
    takeover = Takeover(NAME, settings)
    takeover.take("its title", {"pull_request.each_title": "[{branch}] {title} ({pr})"})
    for key, value in theirs.items():
        if key in _SAME_MEANING:
            takeover.take(key, {_SAME_MEANING[key]: value})
        elif key in _TEMPLATES:
            our_key, placeholders = _TEMPLATES[key]
            takeover.take_template(key, our_key, value, _PLACEHOLDER, placeholders)
        elif key == "branchLabelMapping" and isinstance(value, dict):
            take_mapping(takeover, value, labels, str(theirs.get("sourceBranch", source)))
        elif key == "autoMerge":
            method = theirs.get("autoMergeMethod", "merge")
            takeover.take(key, {"pull_request.auto_merge": method} if value is True else {})
        elif key not in (*_DETECTED_ANYWAY, "autoMergeMethod"):
            takeover.leave(key)
    return takeover.notices()


def _parse(text: str) -> Json:
    """That tool allows comments in its JSON."""
    hint = "Correct it, or move it away."
    try:
        document = json.loads(_STRING_OR_COMMENT.sub(lambda match: match[1] or "", text))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{NAME} is not a JSON object: {error}.", hint) from None
    if not isinstance(document, dict):
        raise UsageError(f"{NAME} is not a JSON object.", hint)
    return document
