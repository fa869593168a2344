"""Takes over the inputs of a workflow that uses `korthout/backport-action`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from backport import textfile
from backport.errors import UsageError
from backport.model import Json
from backport.setup.branch_mapping import as_whole_match
from backport.setup.takeover import Takeover

_ACTION = re.compile(r"(?:korthout|zeebe-io)/backport-action(?:@|$)", re.I)
_PLACEHOLDER = re.compile(r"\$\{(\w+)\}")
_DEFAULTS = {"label_pattern": "^backport ([^ ]+)$", "pull_title": "[Backport ${target_branch}] ${pull_title}"}
_SWITCHES = {
    "add_author_as_assignee": "pull_request.assign_authors",
    "add_author_as_reviewer": "pull_request.authors_as_reviewers",
    "copy_assignees": "pull_request.copy_assignees",
    "copy_milestone": "pull_request.copy_milestone",
    "copy_all_reviewers": "pull_request.copy_reviewers",
    "copy_requested_reviewers": "pull_request.copy_reviewers",
}
_LISTS = {
    "add_labels": "pull_request.labels",
    "add_reviewers": "pull_request.reviewers",
    "add_team_reviewers": "pull_request.teams",
}
# Each template's key here, and our text for each of its placeholders.
_TEMPLATES = {
    "pull_title": (
        "pull_request.each_title",
        {"target_branch": "{branch}", "pull_title": "{title}", "pull_reference": "{pr}"},
    ),
    "pull_description": (
        "pull_request.body",
        {"target_branch": "{branch}", "pull_description": "{source_body}", "pull_reference": "the PR below"},
    ),
    "branch_name": ("pull_request.each_branch", {"target_branch": "{branch}", "pull_number": "{number}"}),
}
_IN_THE_WORKFLOW = {
    "github_token": "store it in the secret BACKPORT_TOKEN",
    "git_committer_name": "use the Action's input `committer`",
    "git_committer_email": "use the Action's input `committer`",
    "target_branches": "only labels ask for a backport; see `all_label`",
}
_EVERY_LABEL = (".*", ".+", "^.*$", "^.+$")


def take_over(root: Path, settings: Json) -> list[str]:
    """Add the first such workflow's inputs to our settings. Returns notices of what was and was not taken."""
    notices: list[str] = []
    for path, inputs in _uses(root):
        if notices:
            notices.append(f"Not taken from {path}: a further use of backport-action.")
            continue
        takeover = Takeover(path, settings)
        takeover.take("comments on source PRs", {"source_prs.comment": True})
        for name, value in (_DEFAULTS | inputs).items():
            _take(takeover, name, value, inputs)
        notices = [*takeover.notices(), f"Remove backport-action from {path}, or both tools will open PRs."]
    return notices


def _uses(root: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """The file and the inputs of each step that uses the action."""
    for path in sorted(root.glob(".github/workflows/*.y*ml")):
        if not path.is_file() or b"backport-action" not in path.read_bytes().replace(b"\0", b""):
            continue
        name = path.relative_to(root).as_posix()
        try:
            workflow = yaml.load(textfile.read_text(path), yaml.BaseLoader)  # every value stays text
            steps = [step for job in workflow["jobs"].values() for step in job.get("steps", [])]
            for step in steps:
                if _ACTION.match(step.get("uses", "")):
                    yield name, {key: value.strip() for key, value in (step.get("with") or {}).items()}
        except (yaml.YAMLError, LookupError, TypeError, AttributeError, RecursionError):
            raise UsageError(f"{name} is not a valid workflow.", "Correct it, or move it away.") from None


def _take(takeover: Takeover, name: str, value: str, inputs: dict[str, str]) -> None:
    if name in _IN_THE_WORKFLOW:
        if not re.fullmatch(r"\$\{\{ *(?:github\.token|secrets\.GITHUB_TOKEN) *\}\}", value):
            takeover.leave(name, _IN_THE_WORKFLOW[name])
    elif "${{" in value:
        takeover.leave(name, "it is computed in the workflow")
    elif name in _SWITCHES:
        takeover.take(name, {_SWITCHES[name]: True} if _is_true(value) else {})
    elif name in _LISTS:
        takeover.take(name, {_LISTS[name]: [word.strip() for word in value.split(",") if word.strip()]})
    elif name in _TEMPLATES:
        key, placeholders = _TEMPLATES[name]
        template = value.replace("#${pull_number}", "${pull_reference}")
        takeover.take_template(name, key, template, _PLACEHOLDER, placeholders)
    elif name == "label_pattern":
        takeover.take(name, {"label_pattern": as_whole_match(value)} if value else {})
    elif name == "copy_labels_pattern" and value in _EVERY_LABEL:
        takeover.take(name, {"pull_request.copy_labels": True})
    elif name == "copy_labels_pattern":
        takeover.leave(name, "`copy_labels` copies all labels or none")
    elif name == "auto_merge_enabled":
        method = inputs.get("auto_merge_method", "merge")
        takeover.take(name, {"pull_request.auto_merge": method} if _is_true(value) else {})
    elif name == "conflict_resolution":
        _take_conflict_resolution(takeover, value)
    elif name == "experimental":
        _take_experimental(takeover, value)
    elif name != "auto_merge_method":
        takeover.leave(name)


def _take_experimental(takeover: Takeover, text: str) -> None:
    try:
        features = dict(json.loads(text))
    except (ValueError, TypeError):
        takeover.leave("experimental", "it is not a JSON object")
        return
    for name, value in features.items():
        if name == "conflict_resolution":
            _take_conflict_resolution(takeover, value)
        else:
            takeover.leave(f"experimental {name}")


def _take_conflict_resolution(takeover: Takeover, value: object) -> None:
    settings = {"conflicts.open_draft": True} if value == "draft_commit_conflicts" else {}
    takeover.take("conflict_resolution", settings)


def _is_true(value: str) -> bool:
    return value.lower() == "true"
