"""Recognises chores, such as version bumps and changelog entries, which later releases do not need."""

import re
from collections.abc import Iterator

from backport.config.root import AuditConfig
from backport.git import FileChange
from backport.history.commit_range import title_of
from backport.history.diffs.reader import DiffReader
from backport.model import Commit, CommitId

_VERSION = r"v?\d+\.\d+[\w.+-]*"
_HOUSEKEEPING = re.compile(
    r"\b(?:change ?log|release[ -]?notes?|back to development|mailmap)\b"
    # "chore(deps): ...", "1.24.3: Prepare ..."
    rf"|^(?:\W*{_VERSION}\W*)?"
    r"(?:(?:chore|build|ci|deps|vendor)(?:\([^)]{0,20}\))?:|(?:bump|prepare|release|version|tag)\b)"
    # "Update Go to 1.22"
    r"|\b(?:bump|update|upgrade|downgrade|set|mark|pin|use|change|remove)\b"
    rf".*(?:\bversions?(?:\b|_)|{_VERSION}|\brc\d*\b)",
    re.I,
)
_REPAIR = re.compile(r"\b(?:fix\w*|crash\w*|leak\w*|race|CVE-\d+|GHSA-\w+|panic|deadlock|overflow)\b", re.I)
_LINT = re.compile(r"(?:\b|ci-)lint(?:er|ers|ing)?\b", re.I)
_LEADING_TAG = re.compile(r"^\[[^\]]{0,40}\]\s*")
_NUMBER = re.compile(rb"\d[\w.+-]*")
_MAX_TITLE_LENGTH = 300


def is_repair(title: str) -> bool:
    """Whether a title speaks of a fix or of a serious bug."""
    return bool(_REPAIR.search(title))


def is_housekeeping(commit: Commit) -> bool:
    """Whether a commit's title speaks of versions, dependencies or release notes, and of no fix."""
    title = _LEADING_TAG.sub("", title_of(commit)[:_MAX_TITLE_LENGTH])
    return bool(_HOUSEKEEPING.search(title)) and not is_repair(title)


class ChoreDetector:
    """Says whether a commit is a chore: by its title, which is cheap, or by its files."""

    def __init__(self, config: AuditConfig, diffs: DiffReader) -> None:
        self._config = config
        self._diffs = diffs

    def has_chore_title(self, sha: CommitId) -> bool:
        commit = self._diffs.repo.commit(sha)
        return is_housekeeping(commit) or bool(_LINT.search(title_of(commit)[:_MAX_TITLE_LENGTH]))

    def first_code_file(self, sha: CommitId) -> str | None:
        """The first file in which a commit does more than a chore."""
        return next((file.path for file in self.code_files(sha)), None)

    def code_files(self, sha: CommitId) -> Iterator[FileChange]:
        for path, file in self._diffs.files(sha).items():
            if not self._config.is_chore(path) and not self._is_version_bump(file):
                yield file

    def _is_version_bump(self, file: FileChange) -> bool:
        """Whether only numbers change, in lines that have the word "version"."""
        delta = self._diffs.delta(file)
        added = {_NUMBER.sub(b"", line) for line, count in delta.items() if count > 0}
        removed = {_NUMBER.sub(b"", line) for line, count in delta.items() if count < 0}
        return bool(added) and added == removed and all(b"version" in line.lower() for line in added)
