"""`backport ready` and `ship`. A step of `ship` that an earlier run made is skipped."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from backport.changelog import rst
from backport.commands.release.after_ship import AfterShip
from backport.commands.release.ready import ReadyChecks
from backport.commands.release.reports import (
    CHECK_NAMES,
    Readiness,
    ReadyReport,
    ReadyRequest,
    ShipReport,
    ShipRequest,
)
from backport.commands.release.section import Section
from backport.commands.release.upcoming import Upcoming, find_upcoming, twin_tags
from backport.commands.workspace.directions import Direction
from backport.commands.workspace.find_targets import find_targets
from backport.commands.workspace.load import Workspace, open_workspace
from backport.commands.workspace.load_release import find_selection_if_any, load_release
from backport.commands.workspace.wiring import make_committer
from backport.errors import BackportError, HubError, NeedsPerson, UsageError
from backport.git.merge import Merger
from backport.git.objects import format_commit
from backport.git.writer import GitWriter, PushRefused
from backport.github.releases import NewRelease, find_release, list_releases
from backport.github.releases import Release as GitHubRelease
from backport.github.writer import GitHubWriter
from backport.history.releases.branches import Target
from backport.history.releases.release import Release
from backport.history.releases.work_branch_names import is_valid_branch_name
from backport.model import CommitId, Pull
from backport.options import Options
from backport.recorder import WriteRecorder
from backport.shipping.notes.deliver import MAX_BODY_LENGTH, Draft, prepare_draft, without_marks
from backport.shipping.notes.formats import SectionStyle
from backport.shipping.notes.refresh import NO_CHANGES
from backport.tags import parse_tag
from backport.text import marks
from backport.text.command_line import backport_command, for_release
from backport.text.files import decode
from backport.text.terminal import short_list

Confirm = Callable[[ShipReport], bool]

_MAX_NOTES_LENGTH = MAX_BODY_LENGTH - 10_000  # people may have written in the draft


def ready(options: Options, request: ReadyRequest | None = None) -> ReadyReport:
    """Say whether each release can be tagged."""
    request = request or ReadyRequest()
    _check(options, request)
    with open_workspace(options) as workspace:
        verdicts = []
        for target in find_targets(workspace):
            if target.branch or target.error:
                upcoming, pending = _load(workspace, target, request)
                verdict = None if pending else _next_version_if_requested(upcoming, request)
                verdicts.append(verdict or ReadyChecks(upcoming, request, pending).run())
        return ReadyReport(verdicts, options, request)


def ship(options: Options, request: ShipRequest | None = None, confirm: Confirm | None = None) -> ShipReport:
    """Tag the commit that is ready, and publish its release. `confirm` is asked first, and may say no."""
    request = request or ShipRequest()
    _check(options, request)
    if len(options.releases) > 1 or options.all_releases:
        raise UsageError("`ship` is for one release.", "Give --release once.")
    if request.pending:
        raise UsageError("`ship` tags only what is merged.", "Leave out --pending.")
    if options.offline:
        raise UsageError("`ship` checks CI and publishes on GitHub.", "Leave out --offline.")
    with open_workspace(options) as workspace:
        upcoming, _ = _load(workspace, find_targets(workspace)[0], request)
        notices = []
        previous = upcoming.family.last_before(str(upcoming.version))
        if not upcoming.existing_tag and previous and _is_unfinished(workspace, previous.name):
            notices.append(f"{previous.name} had no published release. Run `ship` again for {upcoming.tag}.")
            upcoming = find_upcoming(workspace, upcoming.release, previous.commit, previous.version)
            request = replace(request, also_tag=())
        elif upcoming.existing_tag and not _is_published(workspace, upcoming.tag):
            is_ours = _is_unfinished(workspace, upcoming.tag)
            if not is_ours and (following := _next_version_if_requested(upcoming, replace(request, skip=()))):
                notice = (
                    f"To publish the existing tag {upcoming.tag} instead, give --version {upcoming.version}."
                )
                return ShipReport(following, options, notices=[notice])
        report = ShipReport(ReadyChecks(upcoming, request).run(), options, notices=notices)
        if not report.readiness.is_ready:
            return report
        recorder = WriteRecorder(dry_run=options.dry_run)
        shipped = upcoming.at(report.readiness.commit)
        try:
            _Shipper(shipped, report, recorder).ship(request, confirm)
            if not report.is_declined and not report.is_draft:
                AfterShip(shipped, report, recorder).run(request)
                report.next_command = _forward_command(workspace, shipped.release)
        except BackportError as error:
            report.error = error
        report.writes = recorder.writes
        return report


def _check(options: Options, request: ReadyRequest) -> None:
    for name in request.skip:
        if name not in CHECK_NAMES:
            raise UsageError(
                f"--skip {name}: there is no such check.", f"Choose from {', '.join(CHECK_NAMES)}."
            )
    if request.pending and options.offline:
        raise UsageError("--pending needs GitHub.", "Leave out --offline.")
    if request.version and (len(options.releases) > 1 or options.all_releases):
        raise UsageError("--version is for one release.", "Give --release once.")


def _load(workspace: Workspace, target: Target, request: ReadyRequest) -> tuple[Upcoming, list[Pull]]:
    """The version to judge, and the open PRs that it is taken to have."""
    if target.error:
        raise target.error
    selection = find_selection_if_any(workspace, target)
    release = load_release(workspace, target, selection)
    pending = release.pulls.fetch_ready(workspace.remote) if request.pending else []
    if pending:
        release = load_release(workspace, replace(target, tip=_as_if_merged(release, pending)), selection)
    upcoming = find_upcoming(workspace, release, release.tip, request.version)
    tagged = upcoming.existing_tag
    if tagged and not workspace.repo.is_ancestor(tagged.commit, release.tip):
        hint = "A tag is never moved. Give another version with --version."
        raise UsageError(f"{tagged.name} exists, and is not on {release.branch}.", hint)
    if tagged and tagged.commit != release.tip and not request.version and release.has_own_branch:
        hint = f"Cut the next version. To finish shipping this one, give --version {upcoming.version}."
        raise UsageError(f"{release.branch} has commits that came after {tagged.name}.", hint)
    return upcoming, pending


def _as_if_merged(release: Release, pulls: Sequence[Pull]) -> CommitId:
    """A commit that merges these PRs into the branch. No ref points to it."""
    repo = release.repo
    tip = repo.commit(release.tip)
    merger = Merger(repo, tip.tree)
    for pull in pulls:
        base = repo.merge_base(tip.sha, pull.head_sha) or tip.sha
        merge = merger.merge(repo.tree_of(base), tip.tree, repo.tree_of(pull.head_sha))
        if not merge.clean:
            paths = short_list([conflict.path for conflict in merge.conflicts])
            raise NeedsPerson(
                f"#{pull.number} cannot be merged: it conflicts in {paths}.", "Update it, and run again."
            )
        signature = f"backport <> {int(time.time())} +0000"
        message = f"Merge pull request #{pull.number} from {pull.head}\n\n{pull.title}\n"
        text = format_commit(merge.tree, [tip.sha, pull.head_sha], signature, signature, message)
        tip = repo.commit(repo.objects.write_commit(text))
    return tip.sha


def _next_version_if_requested(upcoming: Upcoming, request: ReadyRequest) -> Readiness | None:
    """If the tip is tagged and more is asked for, the question is about the next version."""
    following = None if request.version else upcoming.following()
    if not following:
        return None
    verdict = ReadyChecks(following, request).run()
    is_requested = any(check.name == "picks" and check.state == "failed" for check in verdict.checks)
    return verdict if is_requested else None


def _forward_command(workspace: Workspace, release: Release) -> str | None:
    """The step after a release, in a project that brings its releases forward."""
    if workspace.options.source_repo or workspace.repo.is_ancestor(release.tip, workspace.source.tip):
        return None
    source = Target(workspace.source.name, *workspace.source)
    into = next(iter(workspace.find_neighbours(release).newer), source)
    if not Direction(workspace, Target(release.name, release.branch, release.tip), into).is_habit():
        return None
    options = replace(for_release(workspace.options, release.name), labels=(), milestone=None)
    return backport_command("forward", options=options, flags={"--into": into is not source and into.branch})


def _is_published(workspace: Workspace, tag: str) -> bool:
    release = find_release(workspace.require_connection().github, tag)
    return release is not None and not release.draft


def _is_unfinished(workspace: Workspace, tag: str) -> bool:
    """Whether we made a tag, and its release is missing or still a draft."""
    is_ours = marks.trailers(workspace.remote.tag_message(tag), marks.SHIP_TRAILER)
    return bool(is_ours) and not _is_published(workspace, tag)


def _shortened(notes: str) -> str:
    """The notes, or as many of their lines as a release has room for."""
    if len(notes) <= _MAX_NOTES_LENGTH:
        return notes
    kept = notes[:_MAX_NOTES_LENGTH].rpartition("\n")[0]
    return f"{kept}\n\nThe rest of the notes is too long for this page."


class _Shipper:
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

    def _waits_for_assets(self, draft: GitHubRelease | None) -> bool:
        """An immutable release takes no asset once it is published."""
        needs_assets = any(each.is_immutable for each in self._published) and self._published[0].has_assets
        if not needs_assets or (draft and draft.has_assets and self._report.readiness.is_tagged):
            return False
        self._report.notices.append(
            "Releases are immutable here, and have assets. --no-draft publishes without any."
        )
        return True

    @cached_property
    def _published(self) -> list[GitHubRelease]:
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
