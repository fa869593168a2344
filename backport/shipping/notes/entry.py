"""An entry of the release notes."""

from dataclasses import dataclass, field

from backport.kinds import Kind, kind_named
from backport.model import CommitId, Json, Person

SECTIONS = {
    Kind.SECURITY: "Security",
    Kind.BREAKING: "Breaking changes",
    Kind.FEATURE: "Features",
    Kind.FIX: "Fixes",
    Kind.PERFORMANCE: "Performance",
    Kind.DOCS: "Documentation",
    Kind.CHORE: "Maintenance",
    Kind.UNKNOWN: "Other changes",
}
SECURITY, BREAKING, FEATURES, FIXES, PERFORMANCE, DOCUMENTATION, MAINTENANCE, OTHER = SECTIONS.values()
USUAL_SECTIONS = tuple(SECTIONS.values())


@dataclass
class Entry:
    """An original change: a PR or commit of the source branch, or work done only on the release branch."""

    pr: int | None
    commit: CommitId
    title: str
    commits: list[CommitId]  # all that it stands for, `commit` last
    release_commit: CommitId  # the commit that brought it to the release branch
    backport_pr: int | None = None
    evidence: str | None = None  # None for work done only on the release branch
    partial: bool = False
    pending: bool = False  # in an open backport PR
    date: str = ""  # when it was committed, in UTC
    author: str = ""
    login: str | None = None
    people: list[Person] = field(default_factory=list)  # authors and co-authors, but no bots
    labels: tuple[str, ...] = ()
    note: str = ""  # its `release-note` block, which replaces the title
    section: str = ""
    breaking: bool = False
    advisory: bool = False  # it came from the private fork of a security advisory
    whole_push: bool = False  # it has all commits of a PR that was landed by a push

    def to_json(self) -> Json:
        return {
            "pr": self.pr,
            "commit": self.commit,
            "title": self.title,
            "author": self.author,
            "login": self.login,
            "labels": list(self.labels),
            "section": self.section,
            "breaking": self.breaking,
            "date": self.date,
            "commits": self.commits,
            "release_commit": self.release_commit,
            "backport_pr": self.backport_pr,
            "evidence": self.evidence,
            "partial": self.partial,
            "pending": self.pending,
        }


def section_named(name: str) -> str | None:
    """The usual section that a heading means, such as `Fixes` for `BUG FIXES:`."""
    named = kind_named(name)
    return SECTIONS[named] if named else None
