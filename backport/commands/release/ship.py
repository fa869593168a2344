"""Tags a version, publishes its GitHub release, and makes the follow-ups that were asked for.

Each step is skipped if an earlier run has made it.
"""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from backport.commands.release.reports import ShipReport
from backport.commands.release.section import Section
from backport.commands.release.upcoming import Upcoming, twin_tags
from backport.commands.workspace.wiring import make_committer
from backport.errors import NeedsPerson, UsageError
from backport.git.refs import Branch
from backport.git.writer import GitWriter, PushRefused
from backport.github import pulls
from backport.github.releases import NewRelease, find_release
from backport.github.writer import GitHubWriter
from backport.history.releases.work_branch_names import is_valid_branch_name
from backport.model import Pull, TreeId
from backport.recorder import WriteRecorder
from backport.shipping.find_changelog import read_changelog
from backport.shipping.notes import formats
from backport.shipping.notes.deliver import MAX_BODY_LENGTH, prepare_draft, without_marks
from backport.shipping.version.learn import configured_next, learned_next
from backport.shipping.version.places import apply_edits, edits_for, with_file
from backport.shipping.version.spellings import Version
from backport.tags import parse_tag
from backport.text import markdown, marks
from backport.text.terminal import short_list

Confirm = Callable[[ShipReport], bool]

_HEADING_LEVEL = 2  # the release's title is the first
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


class AfterShip:
    """The follow-ups for the version `shipped`. They are listed in `report`."""

    def __init__(self, shipped: Upcoming, report: ShipReport, recorder: WriteRecorder) -> None:
        self._shipped = shipped
        self._workspace = shipped.workspace
        self._repo = shipped.workspace.repo
        self._connection = shipped.workspace.require_connection()
        self._report = report
        self._github = GitHubWriter(self._connection.github, recorder)
        self._git = GitWriter(self._repo, shipped.workspace.push_remote, recorder)

    def notify_source_pulls(self) -> None:
        """Tell each backported pull request which version has it."""
        if self._workspace.options.source_repo:
            self._report.notices.append("Nobody was notified: the source PRs are in another repository.")
            return
        tag = self._report.readiness.tag
        mark = marks.mark("shipped", tag.encode(errors="replace").hex())
        for entry in self._shipped.notes.entries:
            if entry.pr and entry.evidence:
                what = "A part of this" if entry.partial else "This"
                body = f"{mark}\n{what} was released in {markdown.code(tag)}."
                self._github.post_comment_once(entry.pr, body, is_pull=True, verb="comment")

    def open_next_version(self) -> None:
        """Open the pull request that sets the release branch's development version."""
        shipped = self._shipped
        release = shipped.release
        version = self._next_version()
        if not version:
            notice = "No development version is known. Set `next_version` in [backport.prepare] to have one."
            self._report.notices.append(notice)
            return
        tree = self._repo.tree_of(release.tip)
        places = shipped.at(release.tip).version_places.places
        if edits_for(places, shipped.version):  # the branch has moved on to another version
            return
        tree = apply_edits(self._repo, tree, edits_for(places, version))
        title = f"Set the version to {version}"
        self._open_pull(Branch(release.branch, release.tip), "next-version", tree, title)

    def carry_changelog(self) -> None:
        """Open the pull request that copies this version's section to the source branch."""
        path = self._shipped.changelog.path
        source = self._workspace.source
        version = str(self._shipped.version)
        body = Section(self._shipped, path).standalone if path else None
        tree = self._repo.tree_of(source.tip)
        if not body or self._workspace.options.source_repo or not self._repo.objects.entry(tree, path):
            self._report.notices.append(f"There is no changelog section that {source.name} could take.")
            return
        changelog = read_changelog(self._repo, tree, path)
        if changelog.section(version) is not None:
            return
        day = datetime.fromtimestamp(self._repo.commit(self._shipped.span.end).time, UTC).date()
        tree = with_file(self._repo, tree, path, changelog.with_section(version, body.strip("\n"), day))
        self._open_pull(source, "changelog", tree, f"Add the changelog of {version}")

    def _next_version(self) -> Version | None:
        shipped = self._shipped
        template = self._workspace.config.prepare.next_version
        if template:
            return configured_next(template, shipped.version)
        previous = shipped.span.previous
        end = shipped.span.end
        if previous and shipped.span.shipped:  # it is on an older line's branch, so that is the example
            earlier = [tag for tag in shipped.family.of_line(previous.number[:2]) if tag.rank < previous.rank]
            end = previous.commit
            previous = next((tag for tag in reversed(earlier) if tag.final), None)
        if not previous or shipped.is_pre_release:
            return None
        self._workspace.remote.fetch(commits=[previous.commit])
        return learned_next(self._repo, shipped.version_places.places, previous, end, shipped.version)

    def _open_pull(self, base: Branch, purpose: str, tree: TreeId, title: str) -> None:
        """Open a pull request with one commit, unless it has been opened before, even if it was closed."""
        if tree == self._repo.tree_of(base.tip):
            return
        tag = self._report.readiness.tag
        version = str(self._shipped.version)
        name = f"backport/{tag}-{purpose}"
        fork = self._connection.fork
        earlier = [
            pull for pull in pulls.from_head(self._connection.github, name) if pull.head_repo in (fork, "")
        ]
        if earlier:
            self._report.pull_requests += [pull for pull in earlier if pull.state == "OPEN"]
            return
        if name not in self._workspace.push_remote.pushed_branches:
            committer = make_committer(self._workspace, self._shipped.release)
            trailers = marks.prepare_trailers(version)
            if self._workspace.config.signoff:
                trailers.append(f"Signed-off-by: {committer.identity.person}")
            commit = committer.commit(tree, base.tip, "\n".join([title, "", *trailers, ""]))
            self._git.push(name, commit.sha, None)
        # The trailer keeps this out of the next notes, if a squash commit takes the description.
        body = "\n".join(
            [f"This follows the release of {markdown.code(tag)}.", "", *marks.prepare_trailers(version)]
        )
        opened = self._github.open_pull(
            Pull(0, title, "OPEN", body=body, base=base.name, head=name, head_repo=fork)
        )
        if opened:
            self._report.pull_requests.append(opened)
