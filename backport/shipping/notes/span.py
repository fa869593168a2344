"""The span of a release that notes cover, and its entries: what it shipped, and what is still pending."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from backport.errors import UsageError
from backport.git import Repository
from backport.git.refs import RefStore
from backport.history.landings import CommitRange, Landing
from backport.history.releases.draft_markers import unresolved_paths
from backport.history.releases.release import Release
from backport.history.releases.tag_family import Line, TagFamily
from backport.model import Change, CommitId
from backport.shipping.notes.build_entries import build_entries
from backport.shipping.notes.entry import Entry
from backport.tags import Tag, parse_tag, parse_version
from backport.versions import line_numbers, line_of


@dataclass(frozen=True)
class Span:
    """The commits after `start`, up to `end`."""

    start: CommitId
    start_name: str  # a tag, what the user gave, or "the branch point"
    end: CommitId
    tag: str  # the tag that this version has, or will get
    previous: Tag | None = None  # the release before this one, which may be on another branch
    shipped: CommitId | None = None  # a release on another branch, whose changes are left out
    tag_template: str = ""  # the config's `tag`

    @property
    def version(self) -> str:
        """The plain version of `tag`."""
        parsed = parse_tag(self.tag, template=self.tag_template) or parse_tag(self.tag)
        return parsed.version if parsed else self.tag


class SpanFinder:
    """Finds the span for one release, from the tags of its family."""

    def __init__(self, release: Release, family: TagFamily, remote: RefStore, source_name: str) -> None:
        self._release = release
        self._repo = release.repo
        self._family = family
        self._remote = remote
        self._source_name = source_name

    def find(self, start: str | None, end: str | None, tag: str | None) -> Span:
        """The span that --from, --to and --tag give. By default, from the previous release tag to the tip."""
        release = self._release
        end_sha = self._remote.find_commit(end, "--to") if end else release.tip
        version = self._named_version(end, tag)
        if version and version.commit and not (end or tag or release.has_own_branch):
            end_sha = self._remote.find_commit(version.name, "--release")  # its branch has moved on
        branch_point = CommitRange(self._repo, release.source.tip, end_sha).branch_point
        if not branch_point:
            hint = "Name the branch that it was cut from with --source."
            raise UsageError(f"{end or release.branch} shares no history with {self._source_name}.", hint)

        line = self._line(version, end_sha, branch_point)
        own = self._in_history(self._family.of_line(line), end_sha) if line else []
        version = version or self._version_at(end_sha, branch_point, line, own)
        name = tag or (self._family.name_for(version.version) if version else release.name)
        previous = self._previous(version, own, end_sha) if version else None

        shipped = None
        if start:
            start_sha, start_name = self._remote.find_commit(start, "--from"), start
        elif previous:
            start_sha, start_name = previous.commit, previous.name
            if previous not in own:
                shipped = previous.commit
                start_sha = self._repo.merge_base(shipped, end_sha) or branch_point
        else:
            start_sha, start_name = branch_point, "the branch point"
        return Span(start_sha, start_name, end_sha, name, previous, shipped, self._family.template)

    def _named_version(self, end: str | None, tag: str | None) -> Tag | None:
        """The version that --tag, --to or --release names. It has a commit if it is tagged."""
        release = self._release
        name = tag or (end if end in self._remote.tags else None) or ""
        version = parse_tag(name, template=self._family.template) or parse_tag(name)
        is_line = release.has_own_branch and self._family.is_line(release.name)
        if not version and line_of(release.name) and not is_line:
            version = parse_tag(release.name)
        if not version:
            return None
        return self._family.find(version.version) or version

    def _line(self, version: Tag | None, end: CommitId, branch_point: CommitId) -> Line:
        """The numbers of the release's line. A code name has those of the highest tag on its branch."""
        release = self._release
        if version:
            line = line_numbers(release.line)
            return line if line and version.is_in(line) else version.number[:2]
        numbered = parse_version(release.name) if line_numbers(release.name) else None
        if numbered:
            return numbered.parts
        since_cut = {branch_point, *self._repo.reachable([end], exclude=branch_point)}
        on_branch = [tag for tag in self._family.tags if tag.commit in since_cut]
        return on_branch[-1].parts[:-1][:2] if on_branch else ()

    def _in_history(self, tags: Sequence[Tag], end: CommitId) -> list[Tag]:
        ancestors = self._repo.ancestors_among([tag.commit for tag in tags], end)
        return [tag for tag in tags if tag.commit in ancestors and tag.ships]

    def _version_at(self, end: CommitId, branch_point: CommitId, line: Line, own: list[Tag]) -> Tag | None:
        """The version that `end` is tagged with, or else the next one that is free."""
        family = self._family
        if not line:
            return None
        at_end = [tag for tag in own if tag.commit == end]
        if at_end and end != branch_point:
            return at_end[-1]
        if own:
            version = family.version_after(own[-1], line)
        else:
            version = family.first_version(".".join(map(str, line)))
        taken = family.find(version)
        while taken and not self._comes_after(taken, end):  # it was released from another branch
            version = family.version_after(taken, line)
            taken = family.find(version)
        return taken or parse_version(version)

    def _comes_after(self, tag: Tag, commit: CommitId) -> bool:
        self._remote.fetch(commits=[tag.commit])
        return tag.commit != commit and self._repo.is_ancestor(commit, tag.commit)

    def _previous(self, version: Tag, own: Sequence[Tag], end: CommitId) -> Tag | None:
        """The highest tag of the line below a version. Pre-releases count only for a pre-release."""
        earlier = [tag for tag in own if tag.rank < version.rank and (tag.final or not version.final)]
        return earlier[-1] if earlier else self._previous_elsewhere(version, end)

    def _previous_elsewhere(self, version: Tag, end: CommitId) -> Tag | None:
        """The highest final release below a version, among those that were out when it was made."""
        is_past = bool(version.commit) or end != self._release.tip
        made = self._repo.commit(end).time if is_past else None
        for tag in reversed(self._family.tags):
            if not tag.final or tag.rank >= version.rank:
                continue
            self._remote.fetch(commits=[tag.commit])
            if not self._repo.resolve(tag.commit):  # it tags a file
                continue
            if made is None or self._repo.commit(tag.commit).time <= made:
                return tag
        return None


def entries_in(release: Release, span: Span) -> list[Entry]:
    """An entry for each change that arrived in the span."""
    repo = release.repo
    source = _source_of(release, span)
    version = parse_tag(span.version)
    entries = build_entries(
        release.presence.of_range(source, span.end, since=span.start), version.number[:2] if version else ()
    )
    if not span.shipped and repo.is_ancestor(span.start, span.end):
        return entries
    # The span starts on an older release's branch, which has shipped some of these as backports.
    older = release.presence.of_range(source, span.shipped or span.start)
    shipped = older.find_present([sha for entry in entries for sha in entry.commits])
    return [entry for entry in entries if not _has_shipped(repo, entry, shipped)]


def _source_of(release: Release, span: Span) -> CommitRange:
    """The source's commits that the span lacks, and any that it merged. Not those that went the other way."""
    repo = release.repo
    base = CommitRange(repo, span.end, span.start).branch_point or span.start
    lacking = CommitRange(repo, release.source.tip, span.end, release.source.project)
    if lacking.branch_point and repo.is_ancestor(lacking.branch_point, base):
        return lacking
    return CommitRange(repo, release.source.tip, base, release.source.project)


def _has_shipped(repo: Repository, entry: Entry, shipped: Collection[CommitId]) -> bool:
    """A PR with a merge commit was picked either as that commit, or commit by commit."""
    parts = [sha for sha in entry.commits if not repo.commit(sha).is_merge]
    if not parts or (repo.commit(entry.commit).is_merge and entry.commit in shipped):
        return entry.commit in shipped
    return all(sha in shipped for sha in parts)


def pending_entries(release: Release, remote: RefStore, merged: Sequence[Entry]) -> list[Entry]:
    """An entry for each change in an open backport PR, unless it is among those already `merged`."""
    listed = {sha for entry in merged for sha in entry.commits}
    pending = []
    for pull in release.pulls.fetch_ready(remote):
        is_conflict_draft = release.work_branch_names.is_conflict_draft(pull)
        if is_conflict_draft and unresolved_paths(release.repo, release.tip, pull.head_sha):
            continue
        for entry in build_entries(release.presence.added_by(pull.head_sha), line_numbers(release.line)):
            if listed.isdisjoint(entry.commits):
                listed.update(entry.commits)
                pending.append(replace(entry, pending=True, backport_pr=pull.number))
    return pending


def shipped_beside(
    release: Release, remote: RefStore, family: TagFamily, span: Span
) -> Iterator[tuple[Tag, list[Change]]]:
    """The line's tags since the previous one that are not on the branch, each with what the branch lacks."""
    own = parse_tag(span.version)
    for tag in family.of_line(own.number[:2]) if own else ():
        is_since = not span.previous or span.shipped or tag.rank > span.previous.rank
        if not own or not tag.final or tag.rank >= own.rank or not is_since:
            continue
        remote.fetch(commits=[tag.commit])
        fork = release.repo.merge_base(tag.commit, span.end)
        entries = entries_in(release, Span(fork, "", tag.commit, tag.name)) if fork else []
        lacking = []
        for entry in entries:
            change = release.source.of_commits(entry.pr, entry.commits)
            if not _has(release, change):
                lacking.append(Change(entry.pr, entry.commit, entry.title))
        if lacking:
            yield tag, lacking


def _has(release: Release, change: Landing) -> bool:
    """A change that the branch took out again was left out on purpose."""
    found = release.presence.find(change.commits)
    return len(found) == len(change.commits) or bool(release.presence.check_by_picking(change))
