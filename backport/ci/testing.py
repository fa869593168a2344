"""Says which checks are tests, and which tests must run where the config names none.

GitHub does not tell what a check does, so names must, and only a positive sign counts. A name says one of
these, and the first that fits is its meaning:

1. It is about the pull request itself, such as its CLA or labels: no test.
2. It says "test": a test.
3. It names other work, such as linting, scanning, docs or a deployment: no test.
4. It names a build, a CI service, a platform or a language: a test, unless a wider name says otherwise.

A check's own name comes before its pipeline's, and that before its app's. If none says anything, it is a
test only if a CI bot starts it.

What must run is learned from recent merged pull requests. A workflow must run if it tested any of them, and
its file says that it starts for this pull request. Where no file decides, a test must run if most of them had
it. That also holds for one that started and skipped every job. One that was merged untested teaches nothing.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from enum import Enum
from typing import Any, NamedTuple

from backport.ci.collect_checks import collect_checks
from backport.ci.report import Check
from backport.ci.reported_checks import was_skipped
from backport.ci.request import Situation
from backport.github.checks import Snapshot, Workflow
from backport.model import CommitId, Pull

# The parts of a filter that are not plain text, as regexes. `?`, `+` and `[a-z]` mean the same in both.
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "?", "+": "+"}
_FILTER_PART = re.compile(r"\*\*/?|\[[\w-]+\]|\\?.")


def _any_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{words})(?![a-z])", re.I)


class _Meaning(Enum):
    """What a name says, with the words that say it."""

    PAPERWORK = _any_word(
        r"(?:easy)?cla|cla-?assistant|dco|sign(?:ed)?-?off|signed|licen[sc]es?|labell?(?:s|er|ing)?|title"
        r"|description|commitlint|commits?.messages?|wip|triage|assign|greetings?|welcome|changelog|milestone"
        r"|approvals?|mergeable|auto-?merge|codecov|coveralls|(?:ok|safe).to.test"
    )
    TEST = _any_word(r"(?:py|unit|c)?tests?|testing|e2e|unit|integration|tox|nox|rspec|jest")
    OTHER_WORK = _any_word(
        r"[a-z]*lint(?:s|ers?|ing)?|pre-?commit|[a-z]*fmt|format(?:ting)?|style|[a-z]*spell(?:ing|check)?|typos"
        r"|ruff|flake8|black|mypy|clippy|tidy|vet|prettier|shellcheck|type-?check"
        r"|codeql|analy[sz](?:e|is)|scan(?:ning)?|security|audit|review|dependabot|snyk|sonar[a-z]*|scorecards?"
        r"|docs?|documentation|readthedocs|pages|website|preview|netlify|vercel"
        r"|deploy(?:ment)?|publish|^release|upload|notify|backport"
    )
    BUILD = _any_word(
        r"builds?|compile|ci|circleci|buildkite|buildbot|jenkins|appveyor|teamcity|linux|ubuntu|windows|macos"
        r"|python|py|rust|go|node|java|ruby|php|dotnet|cmake|maven|gradle|bazel"
    )


def shows_testing(checks: Iterable[Check], situation: Situation) -> bool:
    """Whether one of these checks is a test. If the user named what must pass, that is taken as tests."""
    return situation.only_named or any(_is_test(check, situation) for check in checks)


def _is_test(check: Check, situation: Situation) -> bool:
    """Whether a check that has run, or is running, tests the code."""
    bot = situation.config.bots.get(check.provider or "")
    if not check.has_run or (bot and check.name in bot.not_tests):
        return False
    meanings = [_meaning(name) for name in (check.name, check.pipeline, check.poster)]
    if not meanings[0] and _has_skipped_a_test(check, situation):
        return False  # this may be the job that decides what to skip
    for meaning in meanings:
        if meaning not in (None, _Meaning.BUILD):
            return meaning is _Meaning.TEST
    return _Meaning.BUILD in meanings or bool(bot)


def _meaning(name: str) -> _Meaning | None:
    return next((meaning for meaning in _Meaning if meaning.value.search(name)), None)


def _has_skipped_a_test(job: Check, situation: Situation) -> bool:
    """Whether a job's workflow run skipped another job that may be a test."""
    if not job.workflow:
        return False
    skipped = [run for run in situation.snapshot.runs if run.workflow == job.workflow.id and run.skipped]
    return any(_meaning(run.name) not in (_Meaning.PAPERWORK, _Meaning.OTHER_WORK) for run in skipped)


class _Test(NamedTuple):
    """One check of a workflow or pipeline that tested an earlier pull request."""

    check: Check
    merge_commit: CommitId | None


# Whether a workflow starts for this PR, or None if that is not known. It has tested the given commit.
Starts = Callable[[Workflow, CommitId | None], bool | None]


def missing_usual_tests(
    situation: Situation, merged_by_branch: Iterable[Sequence[Snapshot]], starts: Starts
) -> list[Check]:
    """The tests that must run and have not. They are learned from the first branch that had any."""
    snapshot = situation.snapshot
    earlier = next(filter(None, (_tests_of_each(merged, situation) for merged in merged_by_branch)), [])
    skipped = {each.file_name for each in snapshot.workflows if was_skipped(each, snapshot.runs)}
    started = {each.file_name for each in snapshot.workflows if not was_skipped(each, snapshot.runs)}
    started |= {run.name.casefold() for run in snapshot.runs}
    examples = {key: test for tests in reversed(earlier) for key, test in tests.items()}
    missing = []
    for key, (check, merge_commit) in examples.items():
        if key in started or _is_filtered_out(check, situation):
            continue
        must_run = starts(check.workflow, merge_commit) if check.workflow and key not in skipped else None
        if must_run is None:
            must_run = 2 * sum(key in tests for tests in earlier) > len(earlier)
        if must_run:
            provider = None if check.workflow else check.provider  # only a push starts a workflow
            missing.append(
                Check(check.pipeline, check.pipeline, provider, [], starts_itself=True, usual=True)
            )
    return missing


def _tests_of_each(merged: Sequence[Snapshot], situation: Situation) -> list[dict[str, _Test]]:
    others = [each for each in merged if each.pull.number != situation.snapshot.pull.number]
    return [tests for each in others if (tests := _tests_of(replace(situation, snapshot=each)))]


def _tests_of(merged: Situation) -> dict[str, _Test]:
    """The workflows and pipelines that tested a PR, by file or by folded name."""
    tests = {}
    for check in collect_checks(merged):
        if check.counts and _is_test(check, merged):
            key = check.workflow.file_name if check.workflow else check.pipeline.casefold()
            tests[key] = _Test(check, merged.snapshot.pull.merge_commit)
    return tests


def _is_filtered_out(check: Check, situation: Situation) -> bool:
    """Whether a bot was asked for a pipeline, and said that its filters leave this PR out."""
    comments = situation.comments.get(check.provider or "")
    if not comments:
        return False
    config = comments.bot.config
    for trigger in comments.full_run_triggers:
        may_still_start = comments.reply_to(trigger, config.started) and situation.is_recent(trigger.time)
        is_answered = trigger.covers(check.pipeline) and comments.reply_to(trigger, config.filtered)
        if is_answered and not may_still_start:
            return True
    return False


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
