"""Learns from a branch's recent merged pull requests which tests must run, where the config names none.

A workflow must run if it tested any of them, and its file says that it starts for this pull request. Any
other test must run if all of them had it. A pull request that was merged with no test teaches nothing.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from backport.ci.collect_checks import collect_checks
from backport.ci.evidence import is_test
from backport.ci.report import Check
from backport.ci.request import Situation
from backport.github.checks import Snapshot, Workflow
from backport.model import Pull

# The parts of a filter that are not plain text, as regexes. `?`, `+` and `[a-z]` mean the same in both.
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "?", "+": "+"}
_FILTER_PART = re.compile(r"\*\*/?|\[[\w-]+\]|\\?.")


def missing_usual_tests(
    situation: Situation, merged: Sequence[Snapshot], starts: Callable[[Workflow], bool | None]
) -> list[Check]:
    """The tests that must run and have not started. `starts` is None for a workflow with no known filters."""
    snapshot = situation.snapshot
    earlier = [_tests_of(each, situation) for each in merged if each.pull.number != snapshot.pull.number]
    earlier = [tests for tests in earlier if tests]
    started = {workflow.file_name for workflow in snapshot.workflows}
    started |= {run.name.casefold() for run in snapshot.runs}
    examples = {key: check for tests in reversed(earlier) for key, check in tests.items()}
    missing = []
    for key, check in examples.items():
        if key in started:
            continue
        must_run = starts(check.workflow) if check.workflow else None
        if must_run is None:
            must_run = all(key in tests for tests in earlier)
        if must_run:
            provider = None if check.workflow else check.provider  # only a push starts a workflow
            missing.append(
                Check(check.pipeline, check.pipeline, provider, [], starts_itself=True, usual=True)
            )
    return missing


def _tests_of(merged: Snapshot, situation: Situation) -> dict[str, Check]:
    """One check for each workflow or pipeline that tested a PR, by its file or its folded name."""
    tests = {}
    for check in collect_checks(replace(situation, snapshot=merged)):
        if check.counts and is_test(check, situation):
            tests[check.workflow.file_name if check.workflow else check.pipeline.casefold()] = check
    return tests


def workflow_starts(text: str, event: str, pull: Pull, paths: Sequence[str]) -> bool | None:
    """Whether a push to a PR that changes `paths` starts a workflow. None if its file cannot be read."""
    import yaml  # slow to import, and few runs need it

    try:
        triggers = yaml.load(text, yaml.BaseLoader)["on"]  # this loader leaves every value as text
        if not isinstance(triggers, dict):
            triggers = dict.fromkeys(_as_list(triggers))
        return event in triggers and _passes_filters(triggers[event] or {}, event, pull, paths)
    except (yaml.YAMLError, LookupError, TypeError, AttributeError, re.error):
        return None


def _passes_filters(filters: dict[str, Any], event: str, pull: Pull, paths: Sequence[str]) -> bool:
    if event == "push":  # its path filter sees only the last push, which we do not know
        has_path_filter = "paths" in filters or "paths-ignore" in filters
        return not has_path_filter and _admits(filters, "branches", [pull.head])
    if event not in ("pull_request", "pull_request_target"):
        return False
    if "synchronize" not in _as_list(filters.get("types", "synchronize")):
        return False
    return _admits(filters, "branches", [pull.base]) and _admits(filters, "paths", paths)


def _admits(filters: dict[str, Any], key: str, names: Sequence[str]) -> bool:
    """Whether the filter `key`, or `key-ignore`, lets one of these names through."""
    if key in filters:
        return any(_is_selected(name, filters[key]) for name in names)
    if f"{key}-ignore" in filters:
        return not all(_is_selected(name, filters[f"{key}-ignore"]) for name in names)
    return True


def _is_selected(name: str, patterns: str | list[str]) -> bool:
    """The last pattern that matches decides. One that starts with `!` excludes."""
    for pattern in reversed(_as_list(patterns)):
        if re.fullmatch(_FILTER_PART.sub(_as_regex, pattern.removeprefix("!")), name):
            return not pattern.startswith("!")
    return False


def _as_regex(match: re.Match[str]) -> str:
    part = match[0]
    if part in _WILDCARDS:
        return _WILDCARDS[part]
    return part if part.endswith("]") and part.startswith("[") else re.escape(part[-1])


def _as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value
