"""Tags a version and publishes its GitHub release. Each step is skipped if an earlier run has made it."""

from collections.abc import Callable, Sequence

from backport.errors import NeedsPerson, UsageError
from backport.git.writer import GitWriter, PushRefused
from backport.github.releases import NewRelease, find_release
from backport.github.writer import GitHubWriter
from backport.notes import formats
from backport.notes.draft import MAX_BODY_LENGTH, prepare_draft, without_marks
from backport.picking.wiring import make_committer
from backport.recorder import WriteRecorder
from backport.releases.tags import parse_tag
from backport.releases.work_branch_names import is_valid_branch_name
from backport.shipping.changelog.section import Section
from backport.shipping.reports import ShipReport
from backport.shipping.upcoming import Upcoming, twin_tags
from backport.views.text.terminal import short_list

Confirm = Callable[[ShipReport], bool]

_HEADING_LEVEL = 2
_MAX_NOTES_LENGTH = MAX_BODY_LENGTH - 10_000  # people may have written in the draft


def is_published(upcoming: Upcoming) -> bool:
    release = find_release(upcoming.workspace.require_connection().github, upcoming.tag)
    return release is not None and not release.draft


def _shortened(notes: str) -> str:
    """The notes, or as many of their lines as a release has room for."""
    if len(notes) <= _MAX_NOTES_LENGTH:
        return notes
    kept = notes[:_MAX_NOTES_LENGTH].rpartition("\n")[0]
    return f"{kept}\n\nThe rest of the notes is too long for this page."


class Shipper:
    """Ships the commit `upcoming.span.end`, and fills in `report`."""

    def __init__(self, upcoming: Upcoming, report: ShipReport, recorder: WriteRecorder) -> None:
        self._upcoming = upcoming
        self._workspace = upcoming.workspace
        self._github = upcoming.workspace.require_connection().github
        self._report = report
        self._recorder = recorder

    def ship(self, more_tags: Sequence[str], confirm: Confirm | None) -> None:
        """Everything that can be refused beforehand is checked before the tag is pushed."""
        report = self._report
        tag = report.readiness.tag
        report.new_tags = self._missing_tags([tag, *more_tags])
        existing = find_release(self._github, tag)
        draft = None
        if existing and not existing.draft and report.readiness.is_tagged:
            report.url = existing.url
        else:
            listed = _shortened(self._generated_notes)
            notes = _shortened(self._written_notes) or listed
            draft = prepare_draft(self._github, tag, report.readiness.branch, notes, listed=listed)
            report.notes = without_marks(draft.body)
            report.is_latest = self._is_latest()
        if not draft and not report.new_tags:
            return
        if not more_tags:
            self._mention_twin_tags()
        if confirm and not self._recorder.dry_run and not confirm(report):
            report.is_declined = True
            return
        for name in report.new_tags:
            self._push_tag(name)
        if draft:
            new = NewRelease(tag, draft.body, self._upcoming.is_pre_release, bool(report.is_latest))
            published = GitHubWriter(self._github, self._recorder).publish_release(new, draft.existing)
            report.url = published.url if published else None

    def _missing_tags(self, names: Sequence[str]) -> list[str]:
        missing = []
        for name in dict.fromkeys(names):
            existing = self._workspace.remote.tags.get(name)
            if not name or not is_valid_branch_name(name):
                raise UsageError(
                    f"`{name}` cannot be a tag's name.", "Check --also-tag, and `tag` in the config."
                )
            if existing and existing != self._report.readiness.commit:
                raise UsageError(f"{name} is already the tag of {existing[:10]}.", "A tag is never moved.")
            if not existing:
                missing.append(name)
        return missing

    def _mention_twin_tags(self) -> None:
        previous = self._upcoming.span.previous
        twins = twin_tags(previous, self._workspace.remote.tags) if previous else []
        if previous and twins:
            names = short_list([twin.name for twin in twins])
            self._report.notices.append(
                f"{previous.name} is also tagged {names}. --also-tag adds such a tag."
            )

    @property
    def _written_notes(self) -> str:
        """The changelog's section, which people may have edited, if it is Markdown."""
        path = self._upcoming.changelog.path
        if not path.lower().endswith((".md", ".markdown")):
            return ""
        return Section(self._upcoming, path).standalone

    @property
    def _generated_notes(self) -> str:
        return formats.as_markdown(self._upcoming.notes, _HEADING_LEVEL) or "No changes."

    def _is_latest(self) -> bool:
        own = parse_tag(str(self._upcoming.version))
        if not own or not own.final:
            return False
        return not any(tag.final and tag.rank > own.rank for tag in self._upcoming.family.tags)

    def _push_tag(self, name: str) -> None:
        readiness = self._report.readiness
        remote = self._workspace.remote
        tagger = make_committer(self._workspace, self._upcoming.release).identity.person
        git = GitWriter(self._workspace.repo, remote, self._recorder)
        try:
            git.push_tag(name, readiness.commit, f"Release {readiness.version}\n", tagger)
        except PushRefused:
            remote.refresh()
            theirs = remote.tags.get(name)
            if not theirs:
                raise
            if theirs != readiness.commit:
                message = f"Someone has just tagged {theirs[:10]} as {name}, and a tag is never moved."
                raise NeedsPerson(message, "Find out who, and ship the next version if need be.") from None
