"""Takes over the settings of npm's `backport` and of `backport-action`, and lists what it cannot take."""

import copy
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import yaml

from backport.config.load import parse_config
from backport.errors import UsageError
from backport.model import Json
from backport.setup.files import config_text
from backport.text import files as textfile

BACKPORTRC = ".backportrc.json"
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*.*?\*/', re.S)
_NPM_PLACEHOLDER = re.compile(r"\{\{?([^{}]+)\}\}?")  # {name} or {{name}}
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
_NPM_TEMPLATES = {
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

_MAPPING_KEY = "branchLabelMapping"
_GROUPS_IN_BRANCH = re.compile(r"([^$]*)(\$1(?:\.\$2(?:\.\$3)?)?)([^$]*)")  # such as `release-$1.$2`
_NUMBER_GROUP = r"\((?:\\d|\[0-9\])\+\)"  # the text `(\d+)`
_NUMBER_GROUPS = re.compile(rf"{_NUMBER_GROUP}(?:\\?\.{_NUMBER_GROUP})+")
_ONE_LABEL = re.compile(r"\^?((?:[\w .:/-]|\\[./-])+)\$?")

_ACTION = re.compile(r"(?:korthout|zeebe-io)/backport-action(?:@|$)", re.I)
_ACTION_PLACEHOLDER = re.compile(r"\$\{(\w+)\}")
_ACTION_DEFAULTS = {
    "label_pattern": "^backport ([^ ]+)$",
    "pull_title": "[Backport ${target_branch}] ${pull_title}",
}
_ACTION_SWITCHES = {
    "add_author_as_assignee": "pull_request.assign_authors",
    "add_author_as_reviewer": "pull_request.authors_as_reviewers",
    "copy_assignees": "pull_request.copy_assignees",
    "copy_milestone": "pull_request.copy_milestone",
    "copy_all_reviewers": "pull_request.copy_reviewers",
    "copy_requested_reviewers": "pull_request.copy_reviewers",
}
_ACTION_LISTS = {
    "add_labels": "pull_request.labels",
    "add_reviewers": "pull_request.reviewers",
    "add_team_reviewers": "pull_request.teams",
}
# Each template's key here, and our text for each of its placeholders.
_ACTION_TEMPLATES = {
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


class Takeover:
    """Adds to `settings`. `origin` is the file that has the other tool's."""

    def __init__(self, origin: str, settings: Json) -> None:
        self.settings = settings
        self._origin = origin
        self._taken = ["a PR for each change"]
        self._not_taken: list[str] = []
        settings["mode"] = "each"  # as those tools work

    def take(self, name: str, values: Mapping[str, object]) -> None:
        """Set our keys, such as `pull_request.labels`, for their setting `name`, if all values are valid."""
        trial = copy.deepcopy(self.settings)
        for key, value in values.items():
            *tables, last = key.split(".")
            table = trial
            for part in tables:
                table = table.setdefault(part, {})
            table[last] = value
        try:
            parse_config(config_text(trial), "The new config")
        except UsageError:
            self.leave(name, "its value does not fit here")
            return
        self.settings.update(trial)
        if name not in self._taken:
            self._taken.append(name)

    def take_template(
        self, name: str, key: str, template: object, placeholder: re.Pattern[str], ours: Mapping[str, str]
    ) -> None:
        """Take a text whose placeholders match `placeholder`. `ours` has our text for each of them."""
        text = str(template)
        unknown = [match[0] for match in placeholder.finditer(text) if match[1] not in ours]
        if unknown:
            self.leave(name, f"there is nothing like {', '.join(dict.fromkeys(unknown))}")
            return
        text = placeholder.sub(lambda match: ours[match[1]], text)
        if key == "pull_request.body":
            text = f"{text.rstrip()}\n\n{{table}}"
        self.take(name, {key: text})

    def leave(self, name: str, why: str = "") -> None:
        self._not_taken.append(f"{name} ({why})" if why else name)

    def notices(self) -> list[str]:
        notices = [f"From {self._origin}: {', '.join(self._taken)}."]
        if self._not_taken:
            notices.append(f"Not taken from {self._origin}: {', '.join(self._not_taken)}.")
        return notices


# The `.backportrc.json` of npm's `backport`


def take_over_backportrc(text: str, settings: Json, labels: Sequence[str], source: str) -> list[str]:
    """Add that file's settings to ours. Returns notices of what was and was not taken."""
    theirs = _parse_backportrc(text)
    takeover = Takeover(BACKPORTRC, settings)
    takeover.take("its title", {"pull_request.each_title": "[{branch}] {title} ({pr})"})
    for key, value in theirs.items():
        if key in _SAME_MEANING:
            takeover.take(key, {_SAME_MEANING[key]: value})
        elif key in _NPM_TEMPLATES:
            our_key, placeholders = _NPM_TEMPLATES[key]
            takeover.take_template(key, our_key, value, _NPM_PLACEHOLDER, placeholders)
        elif key == "branchLabelMapping" and isinstance(value, dict):
            _take_mapping(takeover, value, labels, str(theirs.get("sourceBranch", source)))
        elif key == "autoMerge":
            method = theirs.get("autoMergeMethod", "merge")
            takeover.take(key, {"pull_request.auto_merge": method} if value is True else {})
        elif key not in (*_DETECTED_ANYWAY, "autoMergeMethod"):
            takeover.leave(key)
    return takeover.notices()


def _parse_backportrc(text: str) -> Json:
    """That tool allows comments in its JSON."""
    hint = "Correct it, or move it away."
    try:
        document = json.loads(_STRING_OR_COMMENT.sub(lambda match: match[1] or "", text))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{BACKPORTRC} is not a JSON object: {error}.", hint) from None
    if not isinstance(document, dict):
        raise UsageError(f"{BACKPORTRC} is not a JSON object.", hint)
    return document


class _Rule(NamedTuple):
    """A rule for many labels, in our terms."""

    label_pattern: str
    branch: str  # empty if the label has the branch's whole name


def _take_mapping(
    takeover: Takeover, mapping: Mapping[str, object], labels: Sequence[str], source: str
) -> None:
    """Take `branchLabelMapping`: regexes for labels, each with its branch. The first that matches counts.

    `labels` are those that the repository has.
    """
    rules: dict[str, _Rule] = {}
    groups: dict[str, list[str]] = {}
    for regex, branch in mapping.items():
        name = f"{_MAPPING_KEY} {regex}"
        if not isinstance(branch, str) or not _is_regex(regex):
            takeover.leave(name, "it is not a regex and a branch")
        elif "$" in branch:
            rule = _general_rule(regex, branch)
            if rule:
                rules[regex] = rule
            else:
                takeover.leave(name, f"{branch} is not one release number with text around it")
        elif branch != source:  # a change is there already
            matching = _labels_of(regex, labels)
            if not _ONE_LABEL.fullmatch(regex):
                takeover.leave(name, f"only for the labels that exist now: {', '.join(matching) or 'none'}")
            for label in matching:
                groups.setdefault(label, [branch])
    _take_rules(takeover, rules)
    if groups:
        takeover.take(_MAPPING_KEY, {"label_groups": groups})


def _take_rules(takeover: Takeover, rules: Mapping[str, _Rule]) -> None:
    """We have one template for branches. The most general rule comes last, and so decides it."""
    templates = [rule.branch for rule in rules.values() if rule.branch]
    patterns = []
    for regex, rule in rules.items():
        if not rule.branch or rule.branch == templates[-1]:
            patterns.append(rule.label_pattern)
        else:
            takeover.leave(f"{_MAPPING_KEY} {regex}", f"its branches are not named like {templates[-1]}")
    if patterns:
        branch = {"branch": templates[-1]} if templates else {}
        takeover.take(_MAPPING_KEY, {"label_pattern": "|".join(patterns), **branch})


def _general_rule(regex: str, branch: str) -> _Rule | None:
    match = _GROUPS_IN_BRANCH.fullmatch(branch)
    if not match:
        return None
    before, groups, after = match.groups()
    count = groups.count("$")
    numbers = _NUMBER_GROUPS.search(regex)
    if numbers:  # `(\d+).(\d+)` becomes one group, which has as many numbers as the branch uses
        parts = [r"\d+"] * numbers[0].count("(")
        if len(parts) < count:
            return None
        release = "(" + r"\.".join(parts[:count]) + ")"
        regex = regex[: numbers.start()] + r"\.".join([release, *parts[count:]]) + regex[numbers.end() :]
    if re.compile(regex).groups != 1 or (count > 1 and not numbers):
        return None
    is_whole_name = branch == "$1" and not numbers
    return _Rule(_as_whole_match(regex), "" if is_whole_name else f"{before}{{release}}{after}")


def _as_whole_match(regex: str) -> str:
    """Those tools search a label for their regex. Ours must match all of it."""
    start = "" if regex.startswith("^") else ".*?"
    end = "" if regex.endswith("$") else ".*"
    return start + regex + end


def _labels_of(regex: str, labels: Sequence[str]) -> list[str]:
    one = _ONE_LABEL.fullmatch(regex)
    if one:
        return [one[1].replace("\\", "")]
    return [label for label in labels if re.search(regex, label)]


def _is_regex(text: str) -> bool:
    try:
        re.compile(text)
    except re.error:
        return False
    return True


# The inputs of a workflow that uses `korthout/backport-action`


def take_over_action(root: Path, settings: Json) -> list[str]:
    """Add the first such workflow's inputs to our settings. Returns notices of what was and was not taken."""
    notices: list[str] = []
    for path, inputs in _uses(root):
        if notices:
            notices.append(f"Not taken from {path}: a further use of backport-action.")
            continue
        takeover = Takeover(path, settings)
        takeover.take("comments on source PRs", {"source_prs.comment": True})
        for name, value in (_ACTION_DEFAULTS | inputs).items():
            _take_input(takeover, name, value, inputs)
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


def _take_input(takeover: Takeover, name: str, value: str, inputs: dict[str, str]) -> None:
    if name in _IN_THE_WORKFLOW:
        if not re.fullmatch(r"\$\{\{ *(?:github\.token|secrets\.GITHUB_TOKEN) *\}\}", value):
            takeover.leave(name, _IN_THE_WORKFLOW[name])
    elif "${{" in value:
        takeover.leave(name, "it is computed in the workflow")
    elif name in _ACTION_SWITCHES:
        takeover.take(name, {_ACTION_SWITCHES[name]: True} if _is_true(value) else {})
    elif name in _ACTION_LISTS:
        takeover.take(
            name, {_ACTION_LISTS[name]: [word.strip() for word in value.split(",") if word.strip()]}
        )
    elif name in _ACTION_TEMPLATES:
        key, placeholders = _ACTION_TEMPLATES[name]
        template = value.replace("#${pull_number}", "${pull_reference}")
        takeover.take_template(name, key, template, _ACTION_PLACEHOLDER, placeholders)
    elif name == "label_pattern":
        takeover.take(name, {"label_pattern": _as_whole_match(value)} if value else {})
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
