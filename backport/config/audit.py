"""The `[backport.audit]` table."""

import re
from dataclasses import dataclass

from backport.config.globs import matches
from backport.config.schema import Section, setting

_CHANGELOGS = ["CHANGELOG*", "CHANGES*", "NEWS*", "HISTORY*", "changelog*"]
_NEWS_FOLDERS = ["changes/", "news/", "releases/", "announce/"]
_PROJECT_FILES = ["VERSION*", "version.*", "_version.*", ".mailmap"]
_CI_FILES = [".*.yml", ".*.yaml", ".github/", ".pipelines/"]
_DOCS = ["*.md", "*.rst", "doc/", "docs/"]
_DEPENDENCIES = ["go.mod", "go.sum", "vendor/", "*.lock", "*-lock.json", "*requirements*.txt"]
_TESTS = ["test/", "tests/", "testing/", "integration/", "*_test.*", "test_*"]
_CHORES = _CHANGELOGS + _NEWS_FOLDERS + _PROJECT_FILES + _CI_FILES + _DOCS + _DEPENDENCIES + _TESTS

# An optional `RELEASE:`, then a PR number or a SHA.
_DISMISSAL = re.compile(r"(?:[^:\s]+:)?(?:#?\d{1,9}|[0-9a-f]{7,64})")
_MIN_SHA_LENGTH = 7


@dataclass(frozen=True)
class AuditConfig(Section):
    """What `audit` does not report."""

    dismiss: list[str] = setting(
        [], 'PRs and commits that are never reported: `"#12"`, a SHA, or `"1.24:#12"` for one release.'
    )
    dismiss_label: str = setting(
        "backport-dismiss", "A PR with this label, or with `<label>:<release>`, is never reported."
    )
    chores: list[str] = setting(
        _CHORES, "A change to only these paths needs no forward-port. Globs as in `.gitignore`."
    )

    def __post_init__(self) -> None:
        for entry in self.dismiss:
            if not _DISMISSAL.fullmatch(entry):
                raise ValueError(f'dismiss has "{entry}"; write "#12", a commit SHA, or "1.24:#12"')

    def is_chore(self, path: str) -> bool:
        """Whether a change to this path needs no forward-port."""
        return matches(self.chores, path)

    def dismisses(self, releases: tuple[str, ...], pr: int | None, commit: str) -> bool:
        """Whether `dismiss` lists this change. `releases` are all the names of one release."""
        for entry in self.dismiss:
            release, _, name = entry.rpartition(":")
            if release and release not in releases:
                continue
            if name.lstrip("#") == str(pr):
                return True
            if len(name) >= _MIN_SHA_LENGTH and commit.startswith(name):
                return True
        return False
