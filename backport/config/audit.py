"""The `[backport.audit]` table."""

import re
from dataclasses import dataclass
from fnmatch import translate
from functools import cached_property

from backport.config.globs import matches
from backport.config.schema import Section, setting

_CHORES = [
    *(
        "CHANGELOG*",
        "CHANGES*",
        "NEWS*",
        "HISTORY*",
        "changelog*",
        "changes/",
        "news/",
        "releases/",
        "announce/",
    ),
    *("VERSION*", "version.*", "_version.*", ".mailmap", ".*.yml", ".*.yaml", ".github/", ".pipelines/"),
    *("*.md", "*.rst", "doc/", "docs/"),
    *("go.mod", "go.sum", "vendor/", "*.lock", "*-lock.json", "*requirements*.txt"),
    *("test/", "tests/", "testing/", "integration/", "*_test.*", "test_*"),
]
_DISMISSAL = re.compile(r"(?:[^:\s]+:)?(?:#?\d{1,9}|[0-9a-f]{7,64})")


@dataclass(frozen=True)
class AuditConfig(Section):
    dismiss: list[str] = setting(
        [], 'PRs and commits that are never findings: `"#12"`, a SHA, or `"1.24:#12"` for one release.'
    )
    dismiss_label: str = setting(
        "backport-dismiss", "A PR with this label, or with `<label>:<release>`, is never a finding."
    )
    chores: list[str] = setting(_CHORES, "Globs of paths whose changes alone need no forward-port.")

    def __post_init__(self) -> None:
        for entry in self.dismiss:
            if not _DISMISSAL.fullmatch(entry):
                raise ValueError(f'dismiss has "{entry}"; write "#12", a commit SHA, or "1.24:#12"')

    def is_chore(self, path: str) -> bool:
        names, others = self._chore_globs
        return any(map(names.match, path.split("/"))) or any(matches(glob, path) for glob in others)

    @cached_property
    def _chore_globs(self) -> tuple[re.Pattern[str], list[str]]:
        """The bare names as one regex, since thousands of paths are tested, and the other globs."""
        bare = [glob for glob in self.chores if "/" not in glob.rstrip("/")]
        names = "|".join(translate(glob.rstrip("/")) for glob in bare) or "(?!)"
        return re.compile(names), [glob for glob in self.chores if glob not in bare]

    def dismisses(self, releases: tuple[str, ...], pr: int | None, commit: str) -> bool:
        """`releases` are the names that the release goes by."""
        for release, _, name in (entry.rpartition(":") for entry in self.dismiss):
            named = name.lstrip("#") == str(pr) or (len(name) >= 7 and commit.startswith(name))
            if named and release in ("", *releases):
                return True
        return False
