"""Finds pull requests on which a bot holds the tests back until a maintainer has looked at the code."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from backport.ci.bots import Bot
from backport.ci.report import Check
from backport.model import Pull


class Hold(NamedTuple):
    """A bot waits for a maintainer. A trigger from our account would run the code without that review."""

    provider: str
    reason: str


def find_hold(pull: Pull, bots: Iterable[Bot], checks: Sequence[Check]) -> Hold | None:
    for bot in bots:
        config = bot.config
        if not config.hold_label or pull.has_label(config.trust_label):
            continue
        own = [check for check in checks if check.provider == bot.name]
        # The label may not have been added yet, or the author may have removed it.
        has_run_a_test = any(check.runs and check.name not in config.not_tests for check in own)
        lacks_a_job = any(not check.runs for check in own)
        is_untested = lacks_a_job or (bool(own) and not has_run_a_test)
        if pull.has_label(config.hold_label) or (is_untested and not pull.trusted):
            return Hold(bot.name, f"{bot.name} holds the tests back until a maintainer allows them")
    return None
