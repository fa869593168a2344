"""Decides whether a finding is only advice: it is true, but a release can ship without the change."""

import re
from collections.abc import Iterable
from dataclasses import replace

from backport.audit.finding import Finding
from backport.config.root import AuditConfig
from backport.conflicts.formats.pins import lists_dependencies
from backport.git import FileChange
from backport.history.change_kinds import TROUBLE, is_about_security, is_feature, is_fix, is_tidying
from backport.history.dates import DAY
from backport.history.diffs.paths import is_pinned_or_generated, is_release_note
from backport.history.presence import Presence
from backport.model import Change, CommitId

_SETTLED_AFTER = (
    365 * DAY
)  # a change that is undone later than this was no mistake, unless the message says so
_MAX_FILES_READ = 20

_DOCUMENT = r"\.(?:md|rst|adoc|rdoc)$|^(?:docs?|guides|man)/"
_TOOLING = r"^(?:scripts?|hack|ci|\.circleci|benchmarks?)/"
# Not a compiler's directive, such as `//go:build` or `# define`.
_COMMENT = rb"\s*(?://+\s|/\*|\*\s|#\s(?!\s*(?:define|include|if|ifn?def|elif|else|endif|undef|pragma)\b))"
_DOCS_TITLE = r"^\W?docs?(?:\([^)]*\))?[:\]]"
_TESTS_TITLE = r"^\W?(?:tests?|testing|tst|ci)(?:\([^)]*\)|/\S+)?[:\]]"
_MISTAKE = (
    r"\b(?:caus\w+|fallout|oversight|missed|forgot\w*|overlooked|fix-?up"
    r"|accidentally|inadvertently|erroneously|unintentionally)\b"
)
_DEAD_CODE_TITLE = r"\b(?:remove|drop|delete|rid of)\b.*\b(?:unused|dead|obsolete|redundant|unnecessary)\b"
_ONLY_FOR_A_RELEASE = r"\d[ -]only\b|\bonly (?:for|on|in) \S*\d\.\d|\bfor (?:the )?(?:LTS\b|v?\d+\.\d)"
_PORT = r"\b(?:backport|cherry[- ]?pick)\b|\bfix-?(?:up)? (?:the |bad )?merge (?:of|conflict)"
_IS_A_PORT = (
    r"^\W*(?:backport|cherry[- ]?pick)|(?<!the )(?:backport|cherry[- ]?pick) of\b"
    r"|[(\[][^)\]]*(?:backport|cherry[- ]?pick)[^)\]]*[)\]]\s*$"
)
_RELEASE_TITLE = r"\breleases?\b.*\d\.\d|\d\.\d\S* release\b"
_UPKEEP_TITLE = r"\b(?:CI|testing|offen[sc]es|warnings)\b"
_FOR_A_VERSION = r"\b(?:for|with|on|under) [a-z][\w+#-]* v?\d+(?:\.\d+)*\s*$"  # as in `… for Python 3.8`
_FIXES_TRAILER = r"^Fixes:? +(?:commit +)?[0-9a-f]{7,40}\b"
_UNDOES = r"^(?:\w+: )?(?:revert|undo)\b"


class Doubts:
    """Looks at the findings of one release."""

    def __init__(self, presence: Presence, config: AuditConfig) -> None:
        self._source = presence.source
        self._diffs = presence.diffs
        self._repo = presence.diffs.repo
        self._config = config

    def mark(self, findings: Iterable[Finding]) -> list[Finding]:
        """The findings, oldest first, with their doubts. The fix of a doubtful change is doubtful too."""
        marked = []
        advised: set[CommitId] = set()
        for finding in map(self._with_doubt, findings):
            if finding.repairs in advised and not finding.is_advice:
                marked.append(replace(finding, doubt="is needed only with a change that is itself advice"))
            else:
                marked.append(finding)
            if marked[-1].is_advice:
                advised.add(finding.change.commit)
        return marked

    def _with_doubt(self, finding: Finding) -> Finding:
        """The finding, with a `doubt` if there is one. There is none about a security fix."""
        if finding.is_advice:
            return finding
        text = self._text_of(finding)
        if is_about_security(text):
            return finding
        doubt = self._from_files(finding, text) or self._from_words(finding, text)
        return replace(finding, doubt=doubt)

    def _from_files(self, finding: Finding, text: str) -> str | None:
        files = list(self._diffs.files(finding.change.commit).values())
        others = [file for file in files if not _is_document(file.path)]
        if files and len(others) <= _MAX_FILES_READ and all(map(self._changes_only_comments, others)):
            return "changes only documentation"
        if finding.kind == "not-forward-ported" and others and all(map(_is_set_for_each_branch, others)):
            return "changes only dependencies or developers' settings, which differ from branch to branch"
        # Maintainers do take a repair of tests or CI when its author has marked it as one.
        is_marked = finding.kind == "reverted" or _has(_FIXES_TRAILER, text)
        if others and not is_marked and all(self._is_support_file(file.path) for file in others):
            return "changes only tests, CI or tools"
        return None

    def _from_words(self, finding: Finding, text: str) -> str | None:
        title = finding.change.title
        is_port = finding.kind == "not-forward-ported"
        if is_port and (doubt := _about_release_work(title, text)):
            return doubt
        if finding.kind == "reverted":
            return self._about_revert(finding, text)
        if _has(_DOCS_TITLE, title):
            return "is about documentation"
        if _has(_TESTS_TITLE, title) and not _has(_FIXES_TRAILER, text):
            return "is about tests or CI"
        if is_tidying(title) or (_has(_DEAD_CODE_TITLE, title) and not is_fix(title)):
            return "looks like a clean-up"
        if is_fix(title) or _has(_FIXES_TRAILER, text):
            return None
        if is_feature(title):
            return "looks like a feature"
        if is_port:  # nothing else says whether it matters, and an upgrade would lose it
            return None
        is_blame = _has(TROUBLE, finding.reason) or _has(_MISTAKE, finding.reason)
        return None if is_blame else "is not described as a fix"

    def _about_revert(self, finding: Finding, text: str) -> str | None:
        """A revert that names no fault may only be the source branch moving on."""
        reverted = finding.about
        if not reverted or _has(TROUBLE, text):
            return None
        if _has(_UNDOES, reverted.title):
            return "brings back a change that was held back, and names nothing that goes wrong"
        if self._time_of(finding.change) - self._time_of(reverted) > _SETTLED_AFTER:
            return "undoes an old change, and names nothing that goes wrong"
        return None

    def _text_of(self, finding: Finding) -> str:
        """The messages of the change, and the reason, which may quote its PR's description."""
        shas = self._source.brought_by(finding.change.commit)
        messages = [self._repo.commit(sha).message for sha in shas]
        return "\n".join([finding.change.title, finding.reason, *messages])

    def _time_of(self, change: Change) -> int:
        return self._repo.commit(self._source.landing(change.commit)).time

    def _changes_only_comments(self, file: FileChange) -> bool:
        lines = self._diffs.delta(file)
        return bool(lines) and all(re.match(_COMMENT, line) for line in lines)

    def _is_support_file(self, path: str) -> bool:
        """Dependencies are chores, but they ship."""
        is_chore = self._config.is_chore(path) and not is_pinned_or_generated(path)
        return is_chore or _has(_TOOLING, path)


def _about_release_work(title: str, text: str) -> str | None:
    """Why work on a release branch may not be needed on a later one."""
    if _has(_ONLY_FOR_A_RELEASE, title):
        return "says that it is for one release only"
    if _repairs_a_port(title, text):
        return "repairs a backport, which only that branch has"
    if _has(_RELEASE_TITLE, title) and not is_fix(title):
        return "prepares a release"
    if _has(_UPKEEP_TITLE, title):
        return "is about tests or CI"
    if _has(_FOR_A_VERSION, title):
        return "adapts that branch to one version of something else"
    return None


def _repairs_a_port(title: str, text: str) -> bool:
    """`Fix the backport of X` does. `Backport the fix for X` and `Fix X (backport)` are ports themselves."""
    sentences = [line for line in text.split("\n") if _has(_PORT, line) and not _has(_IS_A_PORT, line)]
    return is_fix(title) and bool(sentences)


def _is_set_for_each_branch(file: FileChange) -> bool:
    return lists_dependencies(file.path) or is_pinned_or_generated(file.path) or file.path.startswith(".")


def _is_document(path: str) -> bool:
    return is_release_note(path) or _has(_DOCUMENT, path)


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.I | re.M))
