"""Keeps the notes in a draft GitHub release."""

from dataclasses import dataclass

from backport import marks
from backport.errors import UsageError
from backport.github import releases
from backport.github.client import GitHubClient

_LONGEST_BODY = 125_000
_START, _END = marks.mark("release-notes"), marks.mark("end")


@dataclass
class Draft:
    """Making one checks everything and writes nothing."""

    github: GitHubClient
    tag: str
    branch: str
    notes: str

    def __post_init__(self) -> None:
        self.release = releases.find_release(self.github, self.tag)
        if self.release and not self.release.draft:
            hint = "A published release is never changed. Name the next version with --tag."
            raise UsageError(f"The release {self.release.tag} is already published.", hint)
        self.body = _with_notes(self.release.body if self.release else "", self.notes)
        if len(self.body) > _LONGEST_BODY:
            hint = "Narrow the range with --from, or use --changelog."
            raise UsageError(
                f"The notes are longer than the {_LONGEST_BODY:,} characters of a release.", hint
            )
        self.action = "create" if not self.release else "keep" if self.body == self.release.body else "update"

    def save(self) -> None:
        if not self.release:
            self.release = releases.create_draft(self.github, self.tag, self.branch, self.body)
        elif self.action == "update":
            releases.update_draft(self.github, self.release, self.body)


def _with_notes(body: str, notes: str) -> str:
    """What a person wrote around our part stays."""
    before, found, rest = body.partition(_START)
    after = rest.partition(_END)[2] if _END in rest else rest
    gap = "\n\n" if before and not found else ""
    return f"{before}{gap}{_START}\n\n{notes}\n\n{_END}{after}"
