"""Says whether a check is a sign that the code was built or tested. GitHub does not tell, so names must.

Only a positive sign counts. A name says one of these, and the first that fits is its meaning:

1. It is about the pull request itself, such as its CLA or labels: no test.
2. It says "test": a test.
3. It names other work, such as linting, scanning, docs or a deployment: no test.
4. It names a build, a CI service, a platform or a language: a test, unless a wider name says otherwise.

A check's own name comes before its pipeline's, and that before its app's. If none says anything, it is a
test only if a CI bot starts it.
"""

import re
from collections.abc import Iterable
from enum import Enum

from backport.ci.report import Check
from backport.ci.request import Situation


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
    return situation.only_named or any(is_test(check, situation) for check in checks)


def is_test(check: Check, situation: Situation) -> bool:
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
