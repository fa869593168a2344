"""Takes over what it can from the `.backportrc.json` of npm's `backport`."""

import json
import re
from typing import Any, NamedTuple

from backport.errors import UsageError
from backport.model import Json

NAME = ".backportrc.json"
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*.*?\*/', re.S)
_PLACEHOLDER = re.compile(r"\{\{?([\w.]+)\}\}?")  # {name} or {{name}}
_BRANCH_WITH_GROUPS = re.compile(r"[^$]*\$1(\.\$2)?[^$]*")  # such as `$1` or `release-$1.$2`
_MAJOR_AND_MINOR_GROUPS = re.compile(r"\(\\d\+\)\\?\.\(\\d\+\)")  # the text `(\d+)\.(\d+)`


class _Setting(NamedTuple):
    """One of our settings. `table` is empty for `[backport]` itself."""

    table: str
    key: str
    kind: type


_SAME_MEANING = {
    "sourceBranch": _Setting("", "source", str),
    "signoff": _Setting("", "signoff", bool),
    "draft": _Setting("pull_request", "draft", bool),
    "targetPRLabels": _Setting("pull_request", "labels", list),
    "reviewers": _Setting("pull_request", "reviewers", list),
    "assignees": _Setting("pull_request", "assignees", list),
    "copySourcePRLabels": _Setting("pull_request", "copy_labels", bool),
    "publishStatusCommentOnSuccess": _Setting("source_prs", "comment", bool),
}
_DETECTED_ANYWAY = {"repoOwner", "repoName", "upstream", "targetBranchChoices", "branches", "$schema"}
_TITLE_PLACEHOLDERS = {
    "targetBranch": "{branch}",
    "commitMessages": "{title} ({pr})",
    "sourcePullRequest.title": "{title}",
}


def take_over(text: str, settings: Json) -> list[str]:
    """Add that file's settings to ours. Returns notices of what was and was not taken."""
    settings["mode"] = "each"  # as that tool works
    taken = ["a PR for each change"]
    not_taken = []
    for key, value in _parse(text).items():
        if key in _DETECTED_ANYWAY:
            continue
        if _take(key, value, settings):
            taken.append(key)
        else:
            not_taken.append(key)
    notices = [f"From {NAME}: {', '.join(taken)}."]
    if not_taken:
        notices.append(f"Not taken from {NAME}: {', '.join(not_taken)}.")
    return notices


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


def _take(key: str, value: Any, settings: Json) -> bool:
    """Set our equivalent of one of their settings. Returns false if there is none."""
    if key == "prTitle" and isinstance(value, str):
        setting, value = _Setting("pull_request", "each_title", str), _title_template(value)
    elif key == "branchLabelMapping" and isinstance(value, dict):
        setting, value = _Setting("", "label_pattern", str), _label_pattern(value)
    elif key in _SAME_MEANING:
        setting = _SAME_MEANING[key]
    else:
        return False
    if not isinstance(value, setting.kind):
        return False
    if isinstance(value, list) and not all(isinstance(element, str) for element in value):
        return False
    table = settings.setdefault(setting.table, {}) if setting.table else settings
    table[setting.key] = value
    return True


def _title_template(title: str) -> str | None:
    if any(name not in _TITLE_PLACEHOLDERS for name in _PLACEHOLDER.findall(title)):
        return None
    return _PLACEHOLDER.sub(lambda match: _TITLE_PLACEHOLDERS[match[1]], title)


def _label_pattern(mapping: Json) -> str | None:
    """Their general rule from labels to branches, as a regex with one group for the release."""
    general = [regex for regex, branch in mapping.items() if _BRANCH_WITH_GROUPS.fullmatch(str(branch))]
    if not general:
        return None
    pattern = general[-1]  # special cases come first
    if "$2" in mapping[pattern]:
        pattern = _MAJOR_AND_MINOR_GROUPS.sub(lambda _: r"(\d+\.\d+)", pattern)
    try:
        return pattern if re.compile(pattern).groups == 1 else None
    except re.error:
        return None
