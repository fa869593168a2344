"""Works out which commits the notes cover, and which version they are for."""

from dataclasses import dataclass

from backport.errors import UsageError
from backport.git import Repository
from backport.git.refs import RefStore
from backport.history.commit_range import CommitRange
from backport.model import CommitId
from backport.releases.release import Release
from backport.releases.tags import Tag, parse_tag, tags_on
from backport.releases.versions import line_of


@dataclass(frozen=True)
class Span:
    """The commits after `start`, up to `end`."""

    start: CommitId
    start_name: str  # a tag, what the user gave, or "the branch point"
    end: CommitId
    tag: str  # the tag that this version has, or will get

    @property
    def version(self) -> str:
        parsed = parse_tag(self.tag)
        return parsed.version if parsed else self.tag


class SpanFinder:
    """Finds the span for one release, from the tags of `remote`."""

    def __init__(self, release: Release, remote: RefStore, source_name: str) -> None:
        self._release = release
        self._repo: Repository = release.repo
        self._remote = remote
        self._source_name = source_name

    def find(self, start: str | None, end: str | None, tag: str | None) -> Span:
        """The span that --from, --to and --tag give. By default, from the previous release tag to the tip."""
        release = self._release
        end_sha = self._remote.find_commit(end, "--to") if end else release.tip
        branch_point = CommitRange(self._repo, release.source.tip, end_sha).branch_point
        if not branch_point:
            hint = "Name the branch that it was cut from with --source."
            raise UsageError(f"{end or release.branch} shares no history with {self._source_name}.", hint)
        tags = self._own_tags(end_sha, branch_point)

        version = parse_tag(tag or end or "")
        if not version and line_of(release.name):
            version = parse_tag(release.name)
        existing = [each for each in tags if version and each.rank == version.rank]
        at_end = [each for each in tags if each.commit == end_sha]
        if existing:
            version = existing[0]
            if not end and not tag and not release.has_own_branch:
                end_sha = version.commit  # that patch release is out, and its branch has moved on
        elif not version and at_end and end_sha != branch_point:
            version = at_end[-1]

        previous = _previous(tags, version)
        name = tag or self._tag_name(version, previous)
        if start:
            return Span(self._remote.find_commit(start, "--from"), start, end_sha, name)
        if previous:
            return Span(previous.commit, previous.name, end_sha, name)
        return Span(branch_point, "the branch point", end_sha, name)

    def _own_tags(self, end: CommitId, branch_point: CommitId) -> list[Tag]:
        """The tags from the branch point on, and the line's older ones if the source was merged in since."""
        all_tags = self._remote.tags
        since_cut = {branch_point, *self._repo.reachable([end], exclude=branch_point)}
        tags = tags_on(all_tags, since_cut)
        line = parse_tag(self._release.name)
        if line:
            for tag in tags_on(all_tags, set(all_tags.values()) - since_cut):
                if _same_line(tag, line) and self._repo.is_ancestor(tag.commit, branch_point):
                    tags.append(tag)
        return sorted(tags)

    def _tag_name(self, version: Tag | None, previous: Tag | None) -> str:
        """The version's tag, spelled like the project's others. An untagged tip is the next patch release."""
        if version and version.commit:
            return version.name
        all_tags = self._remote.tags
        model = previous or max(tags_on(all_tags, set(all_tags.values())), default=None)
        prefix = model.prefix if model else "v"
        if version:
            return prefix + version.version
        line = parse_tag(self._release.name)
        if not line:
            return self._release.name
        patch = previous.number[2] + 1 if previous and _same_line(previous, line) else 0
        return f"{prefix}{line.number[0]}.{line.number[1]}.{patch}"


def _previous(tags: list[Tag], version: Tag | None) -> Tag | None:
    """The highest tag below a version. Pre-releases count only when the version is one itself."""
    is_pre_release = version is not None and not version.final
    earlier = [tag for tag in tags if not version or tag.rank < version.rank]
    candidates = [tag for tag in earlier if tag.final or is_pre_release]
    return candidates[-1] if candidates else None


def _same_line(one: Tag, other: Tag) -> bool:
    return one.number[:2] == other.number[:2]
