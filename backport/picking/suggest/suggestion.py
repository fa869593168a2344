"""What `suggest` is asked and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

from backport.errors import Exit, worst
from backport.history.releases.branches import Target
from backport.model import Change, CommitId, Json
from backport.options import Options


@dataclass(frozen=True, kw_only=True)
class SuggestRequest:
    """The options of `suggest`."""

    start: str | None = None  # `--from`: only changes after this revision of the source
    limit: int = 20  # 0 lists all
    paths: Sequence[str] = ()  # globs as in `.gitignore`
    with_labels: Sequence[str] = ()  # any of them
    since: date | None = None
    until: date | None = None
    accept: Sequence[str] = ()  # REFs
    reject: Sequence[str] = ()

    @property
    def has_filter(self) -> bool:
        return any((self.start, self.paths, self.with_labels, self.since, self.until))


@dataclass(frozen=True)
class Suggestion:
    """A change that the release may want."""

    change: Change  # with its `lines`
    commits: tuple[CommitId, ...]  # whose diffs add up to it
    ref: str  # names all of it
    score: float  # higher is better; comparable only within one list
    reasons: tuple[str, ...]  # the strongest first, and those against it last
    merged_at: int
    applies: bool | None = None  # None if it was not tried

    def to_json(self) -> Json:
        return {
            **self.change.to_json(),
            "score": round(self.score, 3),
            "reasons": list(self.reasons),
            "merged_at": datetime.fromtimestamp(self.merged_at, UTC).isoformat(),
            "applies": self.applies,
        }


@dataclass
class ReleaseSuggestions:
    """The suggestions for one release."""

    target: Target
    suggestions: list[Suggestion] = field(default_factory=list)
    undecided: int = 0  # how many changes were ranked
    notices: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)  # made, or with --dry-run, only listed

    def to_json(self) -> Json:
        return {
            "release": self.target.release,
            "branch": self.target.branch or None,
            "suggestions": [suggestion.to_json() for suggestion in self.suggestions],
            "undecided": self.undecided,
            "notices": self.notices,
            "writes": self.writes,
            "error": self.target.error and self.target.error.to_json(),
        }


@dataclass
class SuggestReport:
    """The suggestions for every release that was asked for."""

    releases: list[ReleaseSuggestions]
    options: Options

    @property
    def exit_code(self) -> Exit:
        return worst(release.target.error.code for release in self.releases if release.target.error)

    def to_json(self) -> Json:
        return {"releases": [release.to_json() for release in self.releases]}
