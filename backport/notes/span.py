"""Which commits the notes cover, and which version they are for."""

from dataclasses import dataclass

from backport.errors import UsageError
from backport.history.source import Source
from backport.history.tags import Tag, parse_tag, tags_on
from backport.workspace.naming import line_of
from backport.workspace.session import Workspace
from backport.workspace.targets import Target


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


def find_span(space: Workspace, target: Target, start: str | None, end: str | None, tag: str | None) -> Span:
    end_sha = _commit(space, end, "--to") if end else target.tip
    cut = Source(space.repo, space.source_tip, end_sha).cut
    if not cut:
        hint = "Name the branch that it was cut from with --source."
        raise UsageError(f"{end or target.branch} shares no history with {space.source_name}.", hint)
    tags = _own_tags(space, target, end_sha, cut)
    named = parse_tag(tag or end or "") or (parse_tag(target.release) if line_of(target.release) else None)
    existing = next((each for each in tags if named and each.rank == named.rank), None)
    if existing and not end and not tag and space.naming.of_branch(target.branch) != target.release:
        end_sha = existing.commit  # that patch release is out, and its branch has moved on
    at_end = [each for each in tags if each.commit == end_sha]
    this = existing or named or (at_end[-1] if at_end and end_sha != cut else None)
    earlier = [
        each
        for each in tags
        if (not this or each.rank < this.rank) and (each.final or (this and not this.final))
    ]
    previous = earlier[-1] if earlier else None
    name = tag or _name(space, target, this, previous)
    if start:
        return Span(_commit(space, start, "--from"), start, end_sha, name)
    if previous:
        return Span(previous.commit, previous.name, end_sha, name)
    return Span(cut, "the branch point", end_sha, name)


def _own_tags(space: Workspace, target: Target, end: str, cut: str) -> list[Tag]:
    """Those from the branch point on, and the release line's older ones if the source was merged in since."""
    since_cut = {cut, *space.repo.text("rev-list", end, f"^{cut}", "--").split()}
    tags = tags_on(space.tags, since_cut)
    if line := parse_tag(target.release):
        others = tags_on(space.tags, set(space.tags.values()) - since_cut)
        alike = (tag for tag in others if tag.number[:2] == line.number[:2])
        tags += [tag for tag in alike if space.repo.is_ancestor(tag.commit, cut)]
    return sorted(tags)


def _name(space: Workspace, target: Target, this: Tag | None, previous: Tag | None) -> str:
    """An untagged tip is the next patch release."""
    if this and this.commit:
        return this.name
    latest = previous or max(tags_on(space.tags, set(space.tags.values())), default=None)
    prefix, line = latest.prefix if latest else "v", parse_tag(target.release)
    if this or not line:
        return prefix + this.version if this else target.release
    patch = previous.number[2] + 1 if previous and previous.number[:2] == line.number[:2] else 0
    return f"{prefix}{line.number[0]}.{line.number[1]}.{patch}"


def _commit(space: Workspace, text: str, flag: str) -> str:
    if space.hub and text in space.branches:
        space.fetch([text])
        return space.branches[text]
    if sha := space.tags.get(text):
        if space.hub:
            space.remote.fetch([], commits=[sha])
        return sha
    if sha := space.repo.resolve(text) or space.branches.get(text):
        return sha
    raise UsageError(f"{flag} {text}: there is no such revision.", "Give a tag, a branch or a commit.")
