"""Links: what a later source change does to an earlier one. `audit`, `suggest` and `plan` all ask here.

REVERTS   it says so, and its diff takes lines of the earlier one out
BLAMES    it names the earlier one as the cause of a fault; a vaguer mention needs the diffs to agree
REWRITES  it names nothing, but replaces lines that the earlier one added, as a fix or soon after
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from backport.git.diffs import FileChange
from backport.history.carrying import SUBSTANTIAL, Carried
from backport.history.landings import DAY, CommitRange, is_branch_merge
from backport.history.lines import Diffs, main_files, new_entry
from backport.history.messages.blame import Tone, read_blame
from backport.history.messages.references import Reference, may_refer
from backport.history.messages.reverts import may_revert, reverted_references, reverted_title
from backport.history.messages.titles import title_key, title_of
from backport.history.timeline import Timeline
from backport.history.undoing import undone_share
from backport.kinds import Kind, Role, is_dependency_file, is_upkeep, kind, mentions_fix, role
from backport.model import Change, CommitId, Evidence, Pull

_SOON = 7 * DAY  # a change to new lines within this time is most often a repair, whatever its title
_MAX_FILES = 20  # a larger change rewrites many people's lines, and repairs none of them in particular
# The start of a SHA, or a number after `#`, `/`, `PR` or `GH-`. A quick test before a message is parsed.
_POSSIBLE_KEY = re.compile(r"\b[0-9a-f]{7}|(?<=[#/ R-])\d+\b")


class LinkKind(Enum):
    """The most telling is first."""

    REVERTS = auto()
    BLAMES = auto()
    REWRITES = auto()


class Link(NamedTuple):
    """Two source commits. `detail` has the words of the later one, or the file whose lines it rewrites."""

    later: CommitId
    earlier: CommitId
    kind: LinkKind
    detail: str


class Links:
    """The links among the source's commits. `pulls` are its merged PRs, whose descriptions may say more."""

    def __init__(self, source: CommitRange, diffs: Diffs, pulls: Mapping[int, Pull] | None = None) -> None:
        self._source = source
        self._repo = source.repo
        self._project = source.project
        self._diffs = diffs
        self._pulls = pulls or {}
        self._pulls_by_commit = {pull.merge_commit: pull for pull in self._pulls.values()}
        self._timeline = Timeline(source, source, diffs)

    def change(self, sha: CommitId) -> Change:
        """A commit as reports name it, with its PR's number and title if GitHub gave them."""
        pull = self._pulls_by_commit.get(sha)
        return Change(pull.number, sha, pull.title) if pull else self._source.change(sha)

    def final_revert(self, sha: CommitId) -> CommitId | None:
        """The source commit that says it reverts this one, unless the change has been made again since."""
        if not self._timeline.says_reverted(sha):
            return None
        removal = self._timeline.removal(sha, Carried(Evidence("ancestry", sha)))
        return removal.commit if removal and not removal.is_unclear else None

    def stands(self, link: Link) -> bool:
        """False once the source has undone a fix, or has made any of a reverted change again."""
        removal = self._timeline.removal(link.later, Carried(Evidence("ancestry", link.later)))
        return not removal or (link.kind is not LinkKind.REVERTS and removal.is_unclear)

    def stated(self, about: Collection[CommitId] | None = None) -> list[Link]:
        """The reverts and blames, oldest first. With `about`, only those of these commits."""
        shas = list(self._source.commits) if about is None else self._mentioning(about)
        found = [each for sha in shas for each in self._read(sha)]
        unproven = [link for link, tone in found if tone is not Tone.BLAMES]
        self._diffs.load(sha for link in unproven for sha in (link.later, link.earlier))
        return [link for link, tone in found if tone is Tone.BLAMES or self._diffs_agree(link, tone)]

    def rewrites(self, earlier: Collection[CommitId]) -> list[Link]:
        """The changes that rewrite lines which these commits added, oldest first."""
        source = self._source
        writers: dict[str, list[CommitId]] = {}
        known = sorted(filter(source.commits.__contains__, earlier), key=source.position, reverse=True)
        self._diffs.load(known)
        for sha in known:
            for file in self._code_files(sha):
                writers.setdefault(file.path, []).append(sha)
        later = self.may_rewrite(known)
        self._diffs.load(later)
        files = [(sha, file) for sha in later for file in self._code_files(sha) if file.path in writers]
        files = [(sha, file) for sha, file in files if len(self._diffs.files(sha)) <= _MAX_FILES]
        self._diffs.load_deltas(file for _, file in files)
        return [link for sha, file in files for link in self._rewrites_in(sha, file, writers[file.path])]

    def may_rewrite(self, earlier: Collection[CommitId]) -> list[CommitId]:
        """The commits whose files `rewrites` has to read: fixes, and those that came soon after."""
        source = self._source
        later = []
        last_time = None
        for sha in source.ordinary_commits:
            if sha in earlier:
                last_time = source.landed_at(sha)
            elif last_time and (source.landed_at(sha) - last_time <= _SOON or self._is_fix(sha)):
                later.append(sha)
        return later

    # What messages say

    def _mentioning(self, about: Collection[CommitId]) -> list[CommitId]:
        source = self._source
        keys = {key for sha in about for key in (sha[:7], source.landing(sha)[:7], str(source.number(sha)))}
        oldest = min(map(source.position, about), default=len(source.commits))
        later = list(source.commits.values())[oldest + 1 :]
        return [
            commit.sha
            for commit in later
            if may_revert(commit.subject) or not keys.isdisjoint(_POSSIBLE_KEY.findall(commit.message))
        ]

    def _read(self, sha: CommitId) -> Iterator[tuple[Link, Tone | None]]:
        commit = self._source.commits[sha]
        text = commit.message.partition("\n")[2] if commit.is_merge else commit.message
        if pull := self._pulls_by_commit.get(sha):
            text += f"\n\n{pull.title}\n\n{pull.body}"
        undone: list[CommitId] = []
        if may_revert(text):
            title = self.change(sha).title
            named = [self._resolve(each, sha) for each in reverted_references(text, self._project)]
            undone = list(filter(None, named)) or self._quoted_in(title, sha)
            for reverted in undone:
                yield Link(sha, reverted, LinkKind.REVERTS, title), None
        for blame in read_blame(text, self._project) if may_refer(text) else ():
            target = self._resolve(blame.target, sha)
            if target in undone and blame.tone is not Tone.BLAMES:
                continue
            if target and not is_branch_merge(self._repo.commit(target)):  # that shows no single cause
                yield Link(sha, target, LinkKind.BLAMES, blame.quote), blame.tone

    def _resolve(self, reference: Reference, later: CommitId) -> CommitId | None:
        """The commit that a reference names, if it landed before `later`."""
        source = self._source
        pull = self._pulls.get(reference.number)
        if reference.sha:
            target = source.expand(reference.sha) or self._repo.resolve(reference.sha)
        elif pull and pull.merge_commit:
            target = self._repo.resolve(pull.merge_commit)
        elif reference.number != source.number(later):
            target = source.find_pull(reference.number)
        else:
            return None
        is_earlier = target and source.position(source.landing(target)) < source.position(later)
        return target if is_earlier else None

    def _quoted_in(self, revert_title: str, revert: CommitId) -> list[CommitId]:
        """For `Revert "Title"`, the last commit before it with that title."""
        title = reverted_title(revert_title)
        if not title:
            return []
        position = self._source.position(revert)
        earlier = [sha for sha in self._source.titles.get(title, ()) if self._source.position(sha) < position]
        if earlier:
            return earlier[-1:]
        word = max(title.split(), key=len)  # a quick test, since this reads all of history
        older = self._source.older_subjects.items()
        return [sha for sha, subject in older if word in subject.casefold() and title_key(subject) == title][
            :1
        ]

    def _diffs_agree(self, link: Link, tone: Tone | None) -> bool:
        later = list(self._diffs.files(link.later).values())
        if link.kind is LinkKind.REVERTS:
            made, undoing = (self._lines_of_pull(sha) for sha in (link.earlier, link.later))
            is_same_file = undone_share(self._diffs, self._diffs.main_files(link.earlier), later) > 0
            return is_same_file or any((line, not is_added) in undoing for line, is_added in made)
        title = self._source.change(link.later).title
        if kind(title) is Kind.FEATURE or len(later) > _MAX_FILES:
            return False
        files = [file for file in later if role(file.path) not in (Role.NOTE, Role.LOCK, Role.VENDOR)]
        shared = [file for file in files if file.path in self._diffs.files(link.earlier)]
        if shared and tone is Tone.TROUBLE and mentions_fix(title):
            return True
        return any(self._rewritten_lines(link.earlier, file) for file in shared)

    # What diffs say

    def _lines_of_pull(self, sha: CommitId) -> set[tuple[bytes, bool]]:
        """The lines of a commit, in whatever file. GitHub names a rebased PR by its last commit."""
        shas = self._source.landed_with(sha) if sha in self._pulls_by_commit else [sha]
        return self._diffs.texts(main_files(self._diffs.net_files(shas)))

    def _rewrites_in(self, sha: CommitId, file: FileChange, writers: Sequence[CommitId]) -> Iterator[Link]:
        """`writers` changed the file too, newest first. A line belongs to the last that added it."""
        source = self._source
        unexplained = self._removed(file)
        for earlier in writers:
            if not unexplained:
                return
            if source.position(source.landing(earlier)) >= source.position(sha):
                continue
            lines = self._rewritten_lines(earlier, file) & unexplained
            unexplained -= lines
            if lines and (self._is_fix(sha) or self._is_quick_follow_up(sha, earlier, lines)):
                yield Link(sha, earlier, LinkKind.REWRITES, file.path)

    def _is_quick_follow_up(self, sha: CommitId, earlier: CommitId, lines: Collection[bytes]) -> bool:
        """Whether a change comes soon after another, and is largely about these lines of it."""
        title = self._source.whole(sha).title
        is_soon = self._source.landed_at(sha) - self._source.landed_at(earlier) <= _SOON
        if not is_soon or kind(title) is Kind.FEATURE or is_upkeep(title):
            return False
        return len(lines) >= SUBSTANTIAL * sum(len(self._removed(file)) for file in self._code_files(sha))

    def _rewritten_lines(self, earlier: CommitId, file: FileChange) -> set[bytes]:
        """The lines that `earlier` added to a file, and that a later change of it removes."""
        written = self._diffs.files(earlier)[file.path]
        added = self._diffs.delta(written)
        lines = {line for line in self._removed(file) if added.get(line, 0) > 0}
        # A line that occurs twice does not show where it came from.
        return {line for line in lines if self._diffs.count(new_entry(written))[line] == 1}

    def _removed(self, file: FileChange) -> set[bytes]:
        return {line for line, count in self._diffs.delta(file).items() if count < 0}

    def _code_files(self, sha: CommitId) -> list[FileChange]:
        return [file for file in self._diffs.main_files(sha) if not is_dependency_file(file.path)]

    def _is_fix(self, sha: CommitId) -> bool:
        title = self._titles.get(self._source.landing(sha)) or self._source.commits[sha].subject
        return mentions_fix(title) and kind(title) in (Kind.FIX, Kind.SECURITY, Kind.UNKNOWN)

    @cached_property
    def _titles(self) -> dict[CommitId, str]:
        """The title of each PR with a merge commit. It says more than the title of one of its commits."""
        merges = [commit for commit in self._source.commits.values() if commit.is_merge]
        titles = {commit.sha: title_of(commit) for commit in merges}
        return {commit.sha: titles[commit.sha] for commit in merges if titles[commit.sha] != commit.subject}
