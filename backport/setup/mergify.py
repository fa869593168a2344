"""Takes over the backport rules of Mergify, and lists what it cannot take.

A rule is taken only if it says "this label, these branches". Without its other conditions, it would ask for
more backports than it did.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import yaml

from backport.errors import UsageError
from backport.model import Json
from backport.setup.takeover import Takeover
from backport.text.files import read_text

_STEMS = (".mergify", ".mergify/config", ".github/mergify")  # Mergify reads the first that exists
_EQUALS = re.compile(r"(label|base) *[=:] *([\"']?)(.+)\2")
_ALWAYS_TRUE = ("merged", "closed")  # of a PR that we would pick
_PLACEHOLDER = re.compile(r"\{\{ *(.*?) *\}\}|\{%.*?%\}")
_IN_TITLE = {"destination_branch": "{branch}", "title": "{title}", "reference": "{pr}"}
_IN_BODY = {"destination_branch": "{branch}", "body": "{source_body}", "reference": "the PR below"}
_TEMPLATES = {"title": ("pull_request.each_title", _IN_TITLE), "body": ("pull_request.body", _IN_BODY)}
_HINT = "Correct it, or move it away."
_DEFAULTS = {"title": "{{ title }} (backport #{{ number }})", "ignore_conflicts": "true"}


class _TextLoader(yaml.SafeLoader):
    """Keeps values as text, since the branch 1.20 is not 1.2. Unlike BaseLoader, it knows `<<`."""


for _tag in ("int", "float", "bool", "timestamp"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


class _Rule(NamedTuple):
    """A rule that has the action `backport`."""

    name: str
    conditions: list[object]
    branches: list[str]
    options: Json  # the action's other keys


def take_over_mergify(root: Path, settings: Json, source: str) -> list[str]:
    """Add the rules to our settings. Returns notices of what was and was not taken."""
    paths = [f"{stem}.{ending}" for stem in _STEMS for ending in ("yml", "yaml")]
    path = next((path for path in paths if (root / path).is_file()), None)
    if not path:
        return []
    try:
        document = yaml.load(read_text(root / path), _TextLoader) or {}
        rules = _backport_rules(document)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UsageError(f"{path}, line {line}, is not valid YAML: {error.problem}.", _HINT) from None
    except (yaml.YAMLError, TypeError, AttributeError, RecursionError):
        raise UsageError(f"{path} is not a valid Mergify config.", _HINT) from None
    left = [f"the rules of {document['extends']} (another repository)"] if "extends" in document else []
    for each in document.get("pull_request_rules") or []:
        if "copy" in (each.get("actions") or {}):
            left.append(f'the rule "{each.get("name", "")}" (it copies open PRs)')
    groups: dict[str, list[str]] = {}
    taken = []
    for rule in rules:
        if obstacle := _obstacle(rule, source):
            left.append(f'the rule "{rule.name}" ({obstacle})')
            continue
        [label] = _labels(rule)
        groups[label] = list(dict.fromkeys([*groups.get(label, []), *rule.branches]))
        taken.append(rule)
    if not taken:
        return [f"Not taken from {path}: {', '.join(left)}." if left else f"{path} has no backport rule."]
    takeover = Takeover(path, settings)
    all_groups = settings.get("label_groups", {}) | groups
    takeover.take(f"the labels {', '.join(groups)}", {"label_groups": all_groups})
    for name in left:
        takeover.leave(name)
    _take_options(takeover, taken)
    return [*takeover.notices(), f"Remove the rules taken from {path}, or both tools will open PRs."]


def _backport_rules(document: Json) -> list[_Rule]:
    defaults: Json = _DEFAULTS | (document.get("defaults", {}).get("actions", {}).get("backport") or {})
    rules = []
    for rule in document.get("pull_request_rules") or []:
        actions = rule.get("actions") or {}
        if "backport" in actions:
            options = defaults | (actions["backport"] or {})
            branches = options.pop("branches", None) or []
            rules.append(_Rule(rule.get("name", ""), list(rule.get("conditions") or []), branches, options))
    return rules


def _equality(condition: object) -> tuple[str, str]:
    """The attribute and value of a condition such as `label = bug`. Both are empty for any other."""
    match = _EQUALS.fullmatch(str(condition))
    return (match[1], match[3]) if match else ("", "")


def _labels(rule: _Rule) -> list[str]:
    return [value for attribute, value in map(_equality, rule.conditions) if attribute == "label"]


def _obstacle(rule: _Rule, source: str) -> str:
    """Why a rule cannot be taken. Empty if it can."""
    for condition in rule.conditions:
        attribute, value = _equality(condition)
        if attribute == "base" and value != source:
            return f"it picks from {value}, not {source}"
        if not attribute and condition not in _ALWAYS_TRUE:
            return f"there is nothing like its condition {condition}"
    if len(_labels(rule)) != 1:
        return "it does not ask for exactly one label"
    if rule.options.get("regexes") or not isinstance(rule.branches, list) or not rule.branches:
        return "it does not list its branches by name"
    if any(not isinstance(branch, str) or "{" in branch for branch in rule.branches):
        return "its branches are computed"
    return ""


def _take_options(takeover: Takeover, rules: Sequence[_Rule]) -> None:
    """Our settings hold for all releases, so the rules must agree."""
    for name in dict.fromkeys(name for rule in rules for name in rule.options):
        value = rules[0].options.get(name)
        shown = f"its default {name}" if name in _DEFAULTS and value == _DEFAULTS[name] else name
        if any(rule.options.get(name) != value for rule in rules):
            takeover.leave(name, "it differs between the rules")
        elif name in _TEMPLATES:
            key, placeholders = _TEMPLATES[name]
            template = re.sub(r"#\{\{ *number *\}\}", "{{ reference }}", str(value))
            takeover.take_template(shown, key, template, _PLACEHOLDER, placeholders)
        elif name == "labels":
            takeover.take(name, {"pull_request.labels": value})
        elif name == "assignees" and isinstance(value, list):
            _take_assignees(takeover, list(map(str, value)))
        elif name == "ignore_conflicts":
            takeover.take(shown, {"conflicts.open_draft": True} if str(value).lower() == "true" else {})
        else:
            takeover.leave(name)


def _take_assignees(takeover: Takeover, assignees: Sequence[str]) -> None:
    if people := [each for each in assignees if "{" not in each]:
        takeover.take("assignees", {"pull_request.assignees": people})
    for template in (each for each in assignees if "{" in each):
        if template.replace(" ", "") == "{{author}}":
            takeover.take("assignees", {"pull_request.assign_authors": True})
        else:
            takeover.leave(f"the assignee {template}")
