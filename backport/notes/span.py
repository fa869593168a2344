"""Which commits the notes cover, and which version they are for."""

from dataclasses import dataclass

from backport.errors import UsageError
from backport.history.commit_range import CommitRange
from backport.releases.tags import Tag, parse_tag, tags_on
from backport.releases.targets import Target
from backport.releases.versions import line_of
from backport.workspace.load import Workspace


@dataclass(frozen=True)
class Span:
    start: str
    start_name: str  # a tag, what the user gave, or "the branch point"
    end: str
    tag: str  # the tag that this version has, or will get

    @property
    def version(self) -> str:
        parsed = parse_tag(self.tag)
        return parsed.version if parsed else self.tag


def find_span(
    workspace: Workspace, target: Target, start: str | None, end: str | None, tag: str | None
) -> Span:
    end_sha = _commit(workspace, end, "--to") if end else target.tip
    cut = CommitRange(workspace.repo, workspace.source.tip, end_sha).cut
    if not cut:
        hint = "Name the branch that it was cut from with --source."
        raise UsageError(f"{end or target.branch} shares no history with {workspace.source.name}.", hint)
    tags = _own_tags(workspace, target, end_sha, cut)
    named = parse_tag(tag or end or "") or (parse_tag(target.release) if line_of(target.release) else None)
    existing = next((each for each in tags if named and each.rank == named.rank), None)
    if existing and not end and not tag and workspace.naming.of_branch(target.branch) != target.release:
        end_sha = existing.commit  # that patch release is out, and its branch has moved on
    at_end = [each for each in tags if each.commit == end_sha]
    this = existing or named or (at_end[-1] if at_end and end_sha != cut else None)
    earlier = [
        each
        for each in tags
        if (not this or each.rank < this.rank) and (each.final or (this and not this.final))
    ]
    previous = earlier[-1] if earlier else None
    name = tag or _name(workspace, target, this, previous)
    if start:
        return Span(_commit(workspace, start, "--from"), start, end_sha, name)
    if previous:
        return Span(previous.commit, previous.name, end_sha, name)
    return Span(cut, "the branch point", end_sha, name)


def _own_tags(workspace: Workspace, target: Target, end: str, cut: str) -> list[Tag]:
    """Those from the branch point on, and the release line's older ones if the source was merged in since."""
    since_cut = {cut, *workspace.repo.reachable([end], cut)}
    tags = tags_on(workspace.remote.tags, since_cut)
    if line := parse_tag(target.release):
        others = tags_on(workspace.remote.tags, set(workspace.remote.tags.values()) - since_cut)
        alike = (tag for tag in others if tag.number[:2] == line.number[:2])
        tags += [tag for tag in alike if workspace.repo.is_ancestor(tag.commit, cut)]
    return sorted(tags)


def _name(workspace: Workspace, target: Target, this: Tag | None, previous: Tag | None) -> str:
    """An untagged tip is the next patch release."""
    if this and this.commit:
        return this.name
    latest = previous or max(
        tags_on(workspace.remote.tags, set(workspace.remote.tags.values())), default=None
    )
    prefix, line = latest.prefix if latest else "v", parse_tag(target.release)
    if this or not line:
        return prefix + this.version if this else target.release
    patch = previous.number[2] + 1 if previous and previous.number[:2] == line.number[:2] else 0
    return f"{prefix}{line.number[0]}.{line.number[1]}.{patch}"


def _commit(workspace: Workspace, text: str, flag: str) -> str:
    if workspace.connection and text in workspace.remote.branches:
        workspace.remote.fetch([text])
        return workspace.remote.branches[text]
    if sha := workspace.remote.tags.get(text):
        if workspace.connection:
            workspace.remote.fetch([], commits=[sha])
        return sha
    if sha := workspace.repo.resolve(text) or workspace.remote.branches.get(text):
        return sha
    raise UsageError(f"{flag} {text}: there is no such revision.", "Give a tag, a branch or a commit.")
