"""Says whether a check is a sign that the code was tested. GitHub does not tell.

The first of these that applies decides:

1. A check whose name, pipeline or app says "test" is one.
2. A check about the pull request itself, such as its CLA, labels or title, is none.
3. A check with the name of a build, a CI service or a platform is one.
4. A job of GitHub Actions is one if its workflow runs the proposed code.
5. Any other is one if a CI bot starts it, or if its app also reports on the release branch.
"""

import re
from collections.abc import Iterable

from backport.ci.report import Check
from backport.ci.request import Situation


def _any_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{words})(?![a-z])", re.I)


_TEST = _any_word(r"(?:py|unit|c)?tests?|testing|e2e")
_PAPERWORK = _any_word(
    r"(?:easy)?cla|cla-?assistant|dco|sign-?off|licen[sc]e|labell?(?:s|er|ing)?|title|semantic|commitlint|wip"
    r"|triage|assign|greetings?|welcome|changelog|milestone|approvals?|mergeable|auto-?merge|backport"
    r"|release.drafter|codecov|coveralls"
)
_BUILD = _any_word(r"builds?|ci|circleci|buildkite|buildbot|jenkins|appveyor|linux|ubuntu|windows|macos")
# With `pull_request_target` and the other events, a workflow gets the code of another branch.
_EVENTS_WITH_THE_CODE = ("pull_request", "merge_group", "workflow_dispatch")


def shows_testing(checks: Iterable[Check], situation: Situation) -> bool:
    """Whether one of these checks is a test. If the user named what must pass, that is taken as tests."""
    return situation.only_named or any(is_test(check, situation) for check in checks)


def is_test(check: Check, situation: Situation) -> bool:
    """Whether a check that has run, or is running, tests the code."""
    bot = situation.config.bots.get(check.provider or "")
    if not check.has_run or (bot and check.name in bot.not_tests):
        return False
    names = f"{check.name} {check.pipeline} {check.poster}"
    if _TEST.search(names):
        return True
    if _PAPERWORK.search(names):
        return False
    if _BUILD.search(names):
        return True
    if check.workflow:
        return check.workflow.event in _EVENTS_WITH_THE_CODE
    return bool(bot) or check.poster in situation.apps_on_base
