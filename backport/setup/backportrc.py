"""Takes over what it can from the `.backportrc.json` of npm's `backport`."""

import json
import re
from typing import Any

from backport.errors import UsageError
from backport.model import Json

NAME = ".backportrc.json"
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*.*?\*/', re.S)
_SAME_MEANING = {
    "sourceBranch": ("", "source", str),
    "signoff": ("", "signoff", bool),
    "draft": ("pull_request", "draft", bool),
    "targetPRLabels": ("pull_request", "labels", list),
    "reviewers": ("pull_request", "reviewers", list),
    "assignees": ("pull_request", "assignees", list),
    "copySourcePRLabels": ("pull_request", "copy_labels", bool),
    "publishStatusCommentOnSuccess": ("source_prs", "comment", bool),
}
_FOUND_ANYWAY = {"repoOwner", "repoName", "upstream", "targetBranchChoices", "branches", "$schema"}
_TITLE_PARTS = {
    "targetBranch": "{branch}",
    "commitMessages": "{title} ({pr})",
    "sourcePullRequest.title": "{title}",
}


def take_over(text: str, settings: Json) -> list[str]:
    """Add to the settings. Returns what was and was not taken."""
    try:
        theirs = json.loads(_STRING_OR_COMMENT.sub(lambda found: found[1] or "", text))
        keys = [key for key in theirs.keys() if key not in _FOUND_ANYWAY]  # noqa: SIM118 (only an object will do)
    except (ValueError, AttributeError, RecursionError) as error:
        raise UsageError(f"{NAME} is not a JSON object: {error}.", "Correct it, or move it away.") from None
    settings["mode"] = "each"  # as that tool works
    left = [key for key in keys if not _take(key, theirs[key], settings)]
    taken = ", ".join(["a PR for each change", *(key for key in keys if key not in left)])
    return [f"From {NAME}: {taken}.", *[f"Not taken from {NAME}: {', '.join(left)}."] * bool(left)]


def _take(key: str, value: Any, settings: Json) -> bool:
    if key in _SAME_MEANING:
        table, name, kind = _SAME_MEANING[key]
        if not isinstance(value, kind) or (
            isinstance(value, list) and not all(isinstance(v, str) for v in value)
        ):
            return False
        (settings.setdefault(table, {}) if table else settings)[name] = value
        return True
    if key == "prTitle" and isinstance(value, str):
        title = re.sub(r"\{\{?([\w.]+)\}\}?", lambda found: _TITLE_PARTS.get(found[1], "\0"), value)
        if "\0" not in title:
            settings.setdefault("pull_request", {})["each_title"] = title
        return "\0" not in title
    if key == "branchLabelMapping" and isinstance(value, dict):
        patterns = [
            regex for regex, branch in value.items() if re.fullmatch(r"[^$]*\$1(\.\$2)?[^$]*", str(branch))
        ]
        if not patterns:
            return False
        pattern = patterns[-1]  # the general rule comes last
        if "$2" in value[pattern]:
            pattern = re.sub(r"\(\\d\+\)\\?\.\(\\d\+\)", lambda _: r"(\d+\.\d+)", pattern)
        try:
            if re.compile(pattern).groups == 1:
                settings["label_pattern"] = pattern
        except re.error:
            return False
        return "label_pattern" in settings
    return False
