"""Decides whether a finding is only advice: it is true, but a release can ship without the change.

The first of `DOUBTS` that applies gives the reason. There is no doubt about a security fix.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from backport.config.root import AuditConfig
from backport.git.diffs import FileChange
from backport.history.messages.titles import PICK_WORD
from backport.history.presence import Presence
from backport.kinds import (
    Kind,
    Role,
    is_about_security,
    is_comment,
    is_dependency_file,
    is_release_only,
    is_upkeep,
    kind,
    mentions_fix,
    mentions_trouble,
    role,
)
from backport.model import CommitId, Finding

_TOOLING = r"^(?:scripts?|hack|benchmarks?)/"
_FIXES_TRAILER = r"^Fixes:? +(?:commit +)?[0-9a-f]{7,40}\b"
_MISTAKE = (
    r"\b(?:caus\w+|fallout|oversight|missed|forgot\w*|overlooked|fix-?up"
    r"|accidentally|inadvertently|erroneously|unintentionally)\b"
)
_FOR_ONE_VERSION = (
    r"\d[ -]only\b|\b(?:for|on|in) (?:the )?(?:LTS\b|\S*\d\.\d)|\breleases?\b.*\d\.\d|\d\.\d\S* release\b"
    r"|\b(?:for|with|on|under) [a-z][\w+#-]* v?\d+(?:\.\d+)*\s*$"
)
_IS_A_PORT = rf"^\W*{PICK_WORD}|(?<!the ){PICK_WORD} of\b|[(\[][^)\]]*{PICK_WORD}[^)\]]*[)\]]\s*$"


@dataclass(frozen=True)
class _Case:
    """A finding, with the words and files of its change."""

    finding: Finding
    presence: Presence
    config: AuditConfig

    @property
    def title(self) -> str:
        return self.finding.change.title

    @property
    def is_port(self) -> bool:
        return self.finding.kind == "not-forward-ported"

    @property
    def is_marked(self) -> bool:
        """Whether its author said in so many words what it reverts or fixes."""
        return self.finding.kind == "reverted" or _has(_FIXES_TRAILER, self.text)

    @cached_property
    def text(self) -> str:
        """Its messages, and the reason, which may quote its PR's description."""
        source = self.presence.source
        messages = [source.repo.commit(sha).message for sha in source.brought_by(self.finding.change.commit)]
        return "\n".join([self.title, self.finding.reason, *messages])

    @cached_property
    def files(self) -> list[FileChange]:
        """Without documents."""
        files = self.presence.diffs.files(self.finding.change.commit).values()
        return [file for file in files if role(file.path) not in (Role.DOCS, Role.NOTE)]


def only_documentation(case: _Case) -> bool:
    deltas = map(case.presence.diffs.delta, case.files)
    return all(delta and all(map(is_comment, delta)) for delta in deltas)


def only_dependencies(case: _Case) -> bool:
    return case.is_port and all(
        is_dependency_file(file.path) or file.path.startswith(".") for file in case.files
    )


def only_tests_or_tools(case: _Case) -> bool:
    def is_support(path: str) -> bool:
        is_chore = role(path) is Role.CODE and case.config.is_chore(path)
        return is_chore or role(path) in (Role.TEST, Role.CI) or _has(_TOOLING, path)

    return not case.is_marked and all(is_support(file.path) for file in case.files)


def for_one_version(case: _Case) -> bool:
    return case.is_port and (_has(_FOR_ONE_VERSION, case.title) or is_release_only(case.title, case.text))


def repairs_a_backport(case: _Case) -> bool:
    """`Fix the backport of X` does. `Backport the fix for X` and `Fix X (backport)` are ports themselves."""
    lines = [line for line in case.text.split("\n") if _has(PICK_WORD, line) and not _has(_IS_A_PORT, line)]
    return case.is_port and mentions_fix(case.title) and bool(lines)


def lands_again(case: _Case) -> bool:
    about = case.finding.about
    undoes_undo = (
        case.finding.kind == "reverted" and about and _has(r"^(?:\w+: )?(?:revert|undo)\b", about.title)
    )
    return bool(undoes_undo) and not mentions_trouble(case.text)


def reverts_own_work(case: _Case) -> bool:
    """After a merge of the release, a revert is the usual way to keep a change out of the source."""
    about = case.finding.about
    is_own = about and about.commit in case.presence.own.commits
    return case.finding.kind == "reverted" and bool(is_own) and not mentions_trouble(case.text)


def about_documentation(case: _Case) -> bool:
    return case.finding.kind != "reverted" and kind(case.title) is Kind.DOCS


def clean_up(case: _Case) -> bool:
    return case.finding.kind != "reverted" and is_upkeep(case.title)


def feature(case: _Case) -> bool:
    return not case.is_marked and kind(case.title) is Kind.FEATURE and not mentions_fix(case.title)


def no_fix(case: _Case) -> bool:
    """Nothing else says whether a missing forward-port matters, and an upgrade would lose it."""
    is_blame = mentions_trouble(case.finding.reason) or _has(_MISTAKE, case.finding.reason)
    return not (case.is_marked or case.is_port or is_blame or mentions_fix(case.title))


# Each text continues "It ...".
DOUBTS: list[tuple[Callable[[_Case], bool], str]] = [
    (only_documentation, "changes only documentation"),
    (
        only_dependencies,
        "changes only dependencies or developers' settings, which differ from branch to branch",
    ),
    (only_tests_or_tools, "changes only tests, CI or tools"),
    (for_one_version, "is for one release only, or for one version of something else"),
    (repairs_a_backport, "repairs a backport, which only that branch has"),
    (lands_again, "brings back a change that was held back, and names nothing that goes wrong"),
    (reverts_own_work, "reverts the release's own work, perhaps only to keep that off the source"),
    (about_documentation, "is about documentation"),
    (clean_up, "looks like a clean-up"),
    (feature, "looks like a feature"),
    (no_fix, "is not described as a fix"),
]


def with_doubts(findings: Iterable[Finding], presence: Presence, config: AuditConfig) -> list[Finding]:
    """The findings, oldest first, with their doubts. The fix of a doubtful change is doubtful too."""
    result = []
    advised: set[CommitId] = set()
    for finding in findings:
        case = _Case(finding, presence, config)
        if not finding.is_advice and not is_about_security(case.text):
            finding = replace(finding, doubt=next((text for applies, text in DOUBTS if applies(case)), None))
        if finding.repairs in advised and not finding.is_advice:
            finding = replace(finding, doubt="is needed only with a change that is itself advice")
        if finding.is_advice:
            advised.add(finding.change.commit)
        result.append(finding)
    return result


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.I | re.M))
