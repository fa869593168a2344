"""Takes over the `branchLabelMapping` of npm's `backport`: regexes for labels, each with its branch."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from backport.setup.takeover import Takeover

_KEY = "branchLabelMapping"
_GROUPS_IN_BRANCH = re.compile(r"([^$]*)(\$1(?:\.\$2(?:\.\$3)?)?)([^$]*)")  # such as `release-$1.$2`
_NUMBER_GROUP = r"\((?:\\d|\[0-9\])\+\)"  # the text `(\d+)`
_NUMBER_GROUPS = re.compile(rf"{_NUMBER_GROUP}(?:\\?\.{_NUMBER_GROUP})+")
_ONE_LABEL = re.compile(r"\^?((?:[\w .:/-]|\\[./-])+)\$?")


class _Rule(NamedTuple):
    """A rule for many labels, in our terms."""

    label_pattern: str
    branch: str  # empty if the label has the branch's whole name


def take_mapping(
    takeover: Takeover, mapping: Mapping[str, object], labels: Sequence[str], source: str
) -> None:
    """`labels` are those that the repository has. Their tool uses the first rule that matches a label."""
    rules: dict[str, _Rule] = {}
    groups: dict[str, list[str]] = {}
    for regex, branch in mapping.items():
        name = f"{_KEY} {regex}"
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
        takeover.take(_KEY, {"label_groups": groups})


def _take_rules(takeover: Takeover, rules: Mapping[str, _Rule]) -> None:
    """We have one template for branches. The most general rule comes last, and so decides it."""
    templates = [rule.branch for rule in rules.values() if rule.branch]
    patterns = []
    for regex, rule in rules.items():
        if not rule.branch or rule.branch == templates[-1]:
            patterns.append(rule.label_pattern)
        else:
            takeover.leave(f"{_KEY} {regex}", f"its branches are not named like {templates[-1]}")
    if patterns:
        branch = {"branch": templates[-1]} if templates else {}
        takeover.take(_KEY, {"label_pattern": "|".join(patterns), **branch})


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
    return _Rule(as_whole_match(regex), "" if is_whole_name else f"{before}{{release}}{after}")


def as_whole_match(regex: str) -> str:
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
