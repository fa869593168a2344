"""Tells work that must reach later releases from version bumps, changelog entries and the like."""

import re

from backport.config.audit import AuditConfig
from backport.git import FileChange
from backport.history.commit_range import title_of
from backport.history.content import Content
from backport.model import Commit

_VERSION = r"v?\d+\.\d+[\w.+-]*"
_HOUSEKEEPING = re.compile(
    rf"\b(?:change ?log|release[ -]?notes?|back to development|mailmap)\b"
    rf"|^(?:\W*{_VERSION}\W*)?(?:(?:chore|build|ci|deps|vendor)(?:\([^)]{{0,20}}\))?:|(?:bump|prepare|release|version|tag)\b)"
    rf"|\b(?:bump|update|upgrade|downgrade|set|mark|pin|use|change|remove)\b"
    rf".*(?:\bversions?(?:\b|_)|{_VERSION}|\brc\d*\b)",
    re.I,
)
_REPAIR = re.compile(r"\b(?:fix\w*|crash\w*|leak\w*|race|CVE-\d+|GHSA-\w+|panic|deadlock|overflow)\b", re.I)
_LINT = re.compile(r"(?:\b|ci-)lint(?:er|ers|ing)?\b", re.I)
_TAG = re.compile(r"^\[[^\]]{0,40}\]\s*")
_NUMBER = re.compile(rb"\d[\w.+-]*")


def is_repair(text: str) -> bool:
    return bool(_REPAIR.search(text))


def is_housekeeping(commit: Commit) -> bool:
    title = _TAG.sub("", title_of(commit)[:300])
    return bool(_HOUSEKEEPING.search(title)) and not is_repair(title)


class Chores:
    def __init__(self, config: AuditConfig, content: Content) -> None:
        self._is_chore, self._content = config.is_chore, content

    def by_title(self, sha: str) -> bool:
        commit = self._content.repo.commit(sha)
        return is_housekeeping(commit) or bool(_LINT.search(title_of(commit)[:300]))

    def work(self, sha: str) -> str | None:
        """The first file in which a commit does more than a chore."""
        files = self._content.files(sha).items()
        return next(
            (path for path, file in files if not self._is_chore(path) and not self._bumps(file)), None
        )

    def _bumps(self, file: FileChange) -> bool:
        """Whether only the numbers change, in lines that speak of a version."""
        lines = self._content.delta(file)
        added, removed = (
            {_NUMBER.sub(b"", line) for line in lines if lines[line] * sign > 0} for sign in (1, -1)
        )
        return bool(lines) and added == removed and all(b"version" in line.lower() for line in added)
