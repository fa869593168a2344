"""Tags a version, and drafts or publishes its GitHub release. A step that an earlier run made is skipped."""

from collections.abc import Callable, Sequence
from functools import cached_property

from backport.changelog import rst
from backport.commands.release.reports import ShipReport, ShipRequest
from backport.commands.release.section import Section
from backport.commands.release.upcoming import Upcoming, twin_tags
from backport.commands.workspace.load import Workspace
from backport.commands.workspace.wiring import make_committer
from backport.errors import HubError, NeedsPerson, UsageError
from backport.git.writer import GitWriter, PushRefused
from backport.github.releases import NewRelease, Release, find_release, list_releases
from backport.github.writer import GitHubWriter
from backport.history.releases.work_branch_names import is_valid_branch_name
from backport.recorder import WriteRecorder
from backport.shipping.notes.changelog_style import SectionStyle
from backport.shipping.notes.deliver import MAX_BODY_LENGTH, Draft, prepare_draft, without_marks
from backport.shipping.notes.refresh import NO_CHANGES
from backport.tags import parse_tag
from backport.text import marks
from backport.text.files import decode
from backport.text.terminal import short_list

Confirm = Callable[[ShipReport], bool]

_MAX_NOTES_LENGTH = MAX_BODY_LENGTH - 10_000  # people may have written in the draft


def is_published(workspace: Workspace, tag: str) -> bool:
    release = find_release(workspace.require_connection().github, tag)
    return release is not None and not release.draft


def is_unfinished(workspace: Workspace, tag: str) -> bool:
    """Whether we made a tag, and its release is missing or still a draft."""
    is_ours = marks.trailers(workspace.remote.tag_message(tag), marks.SHIP_TRAILER)
    return bool(is_ours) and not is_published(workspace, tag)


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

    def ship(self, request: ShipRequest, confirm: Confirm | None) -> None:
        """Everything that can be refused beforehand is checked before the tag is pushed."""
        report = self._report
        tag = report.readiness.tag
        existing = find_release(self._github, tag)
        if existing and not existing.draft and not report.readiness.is_tagged:
            self._workspace.remote.refresh()  # another run may have been faster
        report.new_tags = self._missing_tags([tag, *request.also_tag])
        draft = None
        if existing and not existing.draft and tag not in report.new_tags:
            report.url = existing.url
        else:
            listed = _shortened(SectionStyle().render(self._upcoming.notes) or NO_CHANGES)
            draft = prepare_draft(
                self._github,
                tag,
                self._workspace.require_connection().overview.default_branch,
                _shortened(self._written_notes) or listed,
                listed=listed,
            )
            report.notes = without_marks(draft.body)
            report.is_draft = self._waits_for_assets(existing) if request.draft is None else request.draft
            report.is_latest = None if report.is_draft else self._is_latest()
        if not draft and not report.new_tags:
            return
        if not request.also_tag:
            self._mention_twin_tags()
        if confirm and not self._recorder.dry_run and not confirm(report):
            report.is_declined = True
            return
        writer = GitHubWriter(self._github, self._recorder)
        for name in report.new_tags:
            self._push_tag(name)
        if draft:
            report.url = draft.save(writer) if report.is_draft else self._publish(writer, draft)

    def _publish(self, writer: GitHubWriter, draft: Draft) -> str | None:
        new = NewRelease(
            draft.tag, draft.body, self._upcoming.is_pre_release, bool(self._report.is_latest), draft.branch
        )
        try:
            published = writer.publish_release(new, draft.existing)
        except HubError:
            published = find_release(self._github, draft.tag)  # another run may have been faster
            if not published or published.draft:
                raise
        return published.url if published else None

    def _waits_for_assets(self, draft: Release | None) -> bool:
        """An immutable release takes no asset once it is published."""
        needs_assets = any(each.is_immutable for each in self._published) and self._published[0].has_assets
        if not needs_assets or (draft and draft.has_assets and self._report.readiness.is_tagged):
            return False
        self._report.notices.append(
            "Releases are immutable here, and have assets. --no-draft publishes without any."
        )
        return True

    @cached_property
    def _published(self) -> list[Release]:
        """The published releases of this product, the newest first."""
        names = {tag.name for tag in self._upcoming.family.tags}
        return [each for each in list_releases(self._github) if not each.draft and each.tag in names]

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
        """What people have curated: the changelog's section, or else the version's own file of notes."""
        files = self._upcoming.files
        if files.records.changelog:
            return Section(self._upcoming).as_markdown
        for path in reversed(files.records.own_files):
            data = self._workspace.repo.objects.file(self._upcoming.tree, path)
            if data and path.endswith((".md", ".rst")):
                text = decode(data, path)
                return rst.as_markdown(text) if path.endswith(".rst") else text.strip("\n")
        return ""

    def _is_latest(self) -> bool:
        own = parse_tag(str(self._upcoming.version))
        names = {each.tag for each in self._published if not each.is_pre_release}
        higher = [tag for tag in self._upcoming.family.tags if own and tag.final and tag.rank > own.rank]
        return bool(own and own.final) and not any(tag.name in names for tag in higher)

    def _push_tag(self, name: str) -> None:
        readiness = self._report.readiness
        remote = self._workspace.remote
        tagger = make_committer(self._workspace, self._upcoming.release).identity.person
        git = GitWriter(self._workspace.repo, remote, self._recorder)
        message = f"Release {readiness.version}\n\n{marks.SHIP_TRAILER}: {readiness.version}\n"
        try:
            git.push_tag(name, readiness.commit, message, tagger)
        except PushRefused:
            remote.refresh()
            theirs = remote.tags.get(name)
            if not theirs:
                raise
            if theirs != readiness.commit:
                message = f"Someone has just tagged {theirs[:10]} as {name}, and a tag is never moved."
                raise NeedsPerson(message, "Find out who, and ship the next version if need be.") from None
