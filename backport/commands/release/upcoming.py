"""The version that a release branch is heading for, with its version lines, notes and changelog."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from backport.commands.release.prepared import Prepared, find_preparations
from backport.commands.workspace.load import Workspace
from backport.commands.workspace.load_release import tag_family
from backport.config.root import NO_CHANGELOG
from backport.errors import UsageError
from backport.git.diffs import FileChange
from backport.history.releases.release import Release
from backport.history.releases.tag_family import TagFamily
from backport.model import Commit, CommitId, TreeId
from backport.shipping.notes import details
from backport.shipping.notes.details import contributors, with_people
from backport.shipping.notes.entry import arrange, read_categories
from backport.shipping.notes.formats import Notes
from backport.shipping.notes.span import Span, SpanFinder, entries_in, pending_entries
from backport.shipping.records import is_withdrawn
from backport.shipping.release_files import ReleaseFiles
from backport.shipping.version.places import Version
from backport.tags import Tag, parse_tag
from backport.text import marks
from backport.versions import line_numbers, line_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Upcoming:
    """One version of a release, as it stands at the commit `span.end`."""

    workspace: Workspace
    release: Release
    version: Version
    family: TagFamily
    span: Span

    @property
    def tag(self) -> str:
        return self.span.tag

    @property
    def existing_tag(self) -> Tag | None:
        return self.family.find(str(self.version))

    @property
    def is_pre_release(self) -> bool:
        tag = parse_tag(str(self.version))
        return not tag or not tag.final

    @property
    def tree(self) -> TreeId:
        return self.release.repo.tree_of(self.span.end)

    def at(self, commit: CommitId) -> "Upcoming":
        """The same version at another commit."""
        return self if commit == self.span.end else replace(self, span=replace(self.span, end=commit))

    def following(self) -> "Upcoming | None":
        """The patch release after this tagged one. None if the release was named for exactly this version."""
        tagged = self.existing_tag
        if not tagged or (line_of(self.release.name) and not self.family.is_line(self.release.name)):
            return None
        version = self.family.version_after(tagged, line_numbers(self.release.line) or tagged.number[:2])
        return find_upcoming(self.workspace, self.release, self.span.end, version)

    @cached_property
    def preparations(self) -> list[Prepared]:
        """What `prepare` did since the previous release, newest first."""
        return find_preparations(self.release, self.workspace.remote, self.span.start, self.span.end)

    @cached_property
    def files(self) -> ReleaseFiles:
        workspace = self.workspace
        config = workspace.config.prepare
        return ReleaseFiles(
            workspace.repo, workspace.remote, config, self.family.tags, self.version, self.tree
        )

    @property
    def builds(self) -> list[Commit]:
        """The commits in which the fragment tool wrote this version, newest first."""
        commits = [each.commit for each in self.preparations if each.version == str(self.version)]
        return [commit for commit in commits if marks.trailers(commit.message, marks.TOOL_TRAILER)]

    @property
    def withdrawn_fragments(self) -> list[FileChange]:
        """The fragments that were built, of source changes that the release no longer has."""
        changes = self.release.repo.all_changes(commit.sha for commit in self.builds)
        presence = self.release.presence.of_range(self.release.source, self.span.end)
        return [change for change in changes if change.status == "D" and is_withdrawn(presence, change)]

    @property
    def changelog_command(self) -> str:
        """The command that builds the changelog from fragments, if the project has one."""
        config = self.workspace.config.prepare
        tool = None if config.changelog == NO_CHANGELOG else self.files.tool
        return config.changelog_command or (tool.command if tool else "")

    @property
    def has_fragments(self) -> bool:
        return bool(self.changelog_command or self.files.tool)

    @cached_property
    def notes(self) -> Notes:
        return collect_notes(self.workspace, self.release, self.span)


def find_upcoming(workspace: Workspace, release: Release, end: CommitId, wanted: str | None) -> Upcoming:
    """The version that was `wanted`, that `prepare` last wrote, or else the next one.

    If `end` has a tag of this release, and no version is named, that is the one.
    """
    family = tag_family(workspace, release.name, release.tip)
    tag: str | None
    if wanted is not None:
        tag = family.name_for(str(_wanted_version(wanted, release, family, workspace.remote.tags)))
    else:
        tag = _tag_at(family, release, end)
    span = find_span(workspace, release, end=end, tag=tag)
    prepared = None if tag else _prepared_tag(workspace, family, release, span)
    if prepared and prepared != span.tag:
        span = find_span(workspace, release, end=end, tag=prepared)
    version = Version.parse(span.version)
    if not version:
        raise UsageError(f"The next version of {release.name} is not known.", "Give it with --version.")
    _check_is_newest(release, family, version, end)
    return Upcoming(workspace, release, version, family, replace(span, end=end))


def _check_is_newest(release: Release, family: TagFamily, version: Version, end: CommitId) -> None:
    """A new tag must not have a lower version than one that it descends from."""
    own = parse_tag(str(version))
    if not own or family.find(str(version)):
        return
    higher = [tag for tag in family.of_line(own.number[:2]) if tag.ships and tag.rank > own.rank]
    ancestors = release.repo.ancestors_among([tag.commit for tag in higher], end) if higher else set()
    for tag in reversed(higher):
        if tag.commit in ancestors:
            message = f"{version} is lower than {tag.name}, which {release.branch} already has."
            raise UsageError(message, "Give a higher version with --version.")


def _wanted_version(text: str, release: Release, family: TagFamily, tags: Mapping[str, CommitId]) -> Version:
    """The version that the user typed. It must belong to the release's line, if that is a number."""
    tag = parse_tag(text.strip(), template=family.template) or parse_tag(text.strip())
    version = Version.parse(tag.version) if tag else None
    if not tag or not version:
        raise UsageError(f"{text} is not a version.", "Write it like 1.24.2 or 1.25.0-rc.1.")
    line = line_numbers(release.line)[:2]  # a branch that is named for one patch may get the next as well
    if tag.is_in(line):
        return version
    for earlier in family.of_line(line):  # it may be a second numbering, as `0.305.2` is for `3.5.2`
        for twin in twin_tags(earlier, tags):
            if twin.number[:2] == tag.number[:2]:
                digits = [*earlier.version.split(".")[:2], *version.digits.split(".")[2:]]
                return Version(".".join(digits), version.suffix)
    raise UsageError(
        f"{version} is not a version of the release {release.line}.", "Check --version and --release."
    )


def twin_tags(tag: Tag, tags: Mapping[str, CommitId]) -> list[Tag]:
    """The other tags of a release's commit that follow its patch number, such as a Go module's."""
    others = [parse_tag(name, sha) for name, sha in tags.items() if sha == tag.commit and name != tag.name]
    return [
        each
        for each in others
        if each
        and len(each.parts) > 2
        and each.rank[1:] == tag.rank[1:]
        and each.number[2:] == tag.number[2:]
    ]


def _tag_at(family: TagFamily, release: Release, end: CommitId) -> str | None:
    """The highest tag of a commit that is a version of the release, and not the one that it was cut from."""
    asked = Version.parse(release.name)
    for tag in reversed(family.tags):
        if tag.commit != end or not tag.ships:
            continue
        length = release.name.count(".") + 1
        if not asked or tag.number[:length] == asked.numbers[:length]:
            return tag.name
    return None


def _prepared_tag(workspace: Workspace, family: TagFamily, release: Release, span: Span) -> str | None:
    """The tag for the last version that was prepared in a span, unless that has been tagged."""
    line = line_numbers(release.line)[:2]
    for _, version in find_preparations(release, workspace.remote, span.start, span.end):
        tag = parse_tag(version)
        if tag and tag.is_in(line):  # a merge may have brought the commits of another release
            names_another_patch = line_of(release.name) and not version.startswith(release.name)
            return None if names_another_patch or family.find(version) else family.name_for(version)
    return None


# The notes of any span


def find_span(
    workspace: Workspace,
    release: Release,
    start: str | None = None,
    end: str | None = None,
    tag: str | None = None,
) -> Span:
    """The commits and the version that the notes are for. The last arguments are --from, --to and --tag."""
    named_tag = tag or (end if end in workspace.remote.tags else None)
    family = tag_family(workspace, release.name, release.tip, like=named_tag or "")
    return SpanFinder(release, family, workspace.remote, workspace.source.name).find(start, end, tag)


def collect_notes(workspace: Workspace, release: Release, span: Span, *, pending: bool = False) -> Notes:
    """The notes of a span. With `pending`, also the changes in open backport PRs."""
    log.info("Reading %s since %s", release.branch, span.start_name)
    repo = workspace.repo
    config = workspace.config.notes
    entries = details.with_backport_prs(release.pulls.merged, entries_in(release, span))
    if pending:
        entries += pending_entries(release, workspace.remote, entries)
    categories = read_categories(repo, config, [span.end, workspace.source.tip])
    if workspace.connection:
        pulls = details.read_pulls(
            repo, workspace.connection.github, workspace.connection.source_github, entries
        )
    else:
        pulls = {}
        categories = categories._replace(sections=())  # with no labels, a catch-all would take everything
    entries = details.with_details(repo, entries, pulls)
    entries = details.without_release_tags(entries, [release.branch, release.line, release.name])
    entries = with_people(repo, [span.end, workspace.source.tip], config.bots, entries)
    entries, sections = arrange(entries, categories)
    return Notes(span.version, entries, sections, contributors(entries), workspace.project.upstream or "")
