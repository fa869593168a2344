"""Finds the source commits that say they fix or revert an earlier commit."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from backport.audit.fix_references import Tone, read_blame
from backport.history.commit_range import CommitRange
from backport.history.references import Project, Reference, may_refer
from backport.history.reverts import may_revert, reverted_references, reverted_title
from backport.history.titles import title_key
from backport.model import Change, CommitId, Pull

_SYNC_TITLE = re.compile(
    r"(?:\w+: )?(?:merge|sync)\b(?! pull request| #).*\b(?:main|master|trunk|release)\b", re.I
)


class Link(NamedTuple):
    """An earlier commit, and the words in which a later one points at it."""

    target: CommitId
    quote: str
    tone: Tone = Tone.BLAMES


class LinkFinder:
    """Reads the source's messages. `pulls` are its merged PRs, whose descriptions may say more."""

    def __init__(self, source: CommitRange, project: Project, pulls: Mapping[int, Pull]) -> None:
        self._source = source
        self._project = project
        self._pulls = pulls
        self._pulls_by_commit = {pull.merge_commit: pull for pull in pulls.values()}

    def reverts(self) -> dict[CommitId, list[Link]]:
        """What each revert says that it reverts."""
        links = {}
        for sha, text in self._texts.items():
            if not may_revert(text):
                continue
            title = self.change(sha).title
            named = [self._resolve(each, before=sha) for each in reverted_references(text, self._project)]
            targets = list(filter(None, named)) or self._quoted_in(title, before=sha)
            if targets:
                links[sha] = [Link(target, title) for target in targets]
        return links

    def fixes(self) -> dict[CommitId, list[Link]]:
        """What each commit may blame."""
        links: dict[CommitId, list[Link]] = {}
        for sha, text in self._texts.items():
            if not may_refer(text):
                continue
            for blame in read_blame(text, self._project):
                target = self._resolve(blame.target, before=sha)
                if not target or self._is_sync_merge(target):
                    continue
                if self._source.landing(target) != self._source.landing(sha):
                    links.setdefault(sha, []).append(Link(target, blame.quote, blame.tone))
        return links

    def change(self, sha: CommitId) -> Change:
        """A commit as reports name it, with its PR's number and title if GitHub gave them."""
        pull = self._pulls_by_commit.get(sha)
        if pull:
            return Change(pull.number, sha, pull.title)
        return self._source.change(sha)

    def _is_sync_merge(self, sha: CommitId) -> bool:
        """Whether a commit merges one branch into another. What it brought shows no single cause."""
        is_merge = self._source.repo.commit(sha).is_merge
        return is_merge and bool(_SYNC_TITLE.match(self.change(sha).title))

    @cached_property
    def _texts(self) -> dict[CommitId, str]:
        """Each commit's message, followed by its PR's title and description."""
        texts = {}
        for sha, commit in self._source.commits.items():
            text = commit.message
            if commit.is_merge:  # its subject is only "Merge pull request ..."
                text = text.partition("\n")[2]
            pull = self._pulls_by_commit.get(sha)
            if pull:
                text += f"\n\n{pull.title}\n\n{pull.body}"
            texts[sha] = text
        return texts

    def _resolve(self, reference: Reference, *, before: CommitId) -> CommitId | None:
        """The commit that a reference names, if it is older than `before`."""
        repo = self._source.repo
        if reference.sha:
            target = self._source.expand(reference.sha) or repo.resolve(reference.sha)
        elif reference.number in self._pulls and self._pulls[reference.number].merge_commit:
            merge_commit = self._pulls[reference.number].merge_commit
            target = repo.resolve(merge_commit) if merge_commit else None
        else:
            target = self._source.find_pull(reference.number)
        if target and self._source.position(target) < self._source.position(before):
            return target
        return None

    def _quoted_in(self, revert_title: str, *, before: CommitId) -> list[CommitId]:
        """For `Revert "Title"`, the last commit with that title, if there is one."""
        title = reverted_title(revert_title)
        if not title:
            return []
        longest_word = max(title.split(), key=len)  # a quick test, since this may read all of history
        for sha, subject in self._subjects_before(before):
            if longest_word in subject.casefold() and title_key(subject) == title:
                return [sha]
        return []

    def _subjects_before(self, sha: CommitId) -> Iterator[tuple[CommitId, str]]:
        """The commits before this one, newest first."""
        earlier = list(self._source.commits.values())[: self._source.position(sha)]
        for commit in reversed(earlier):
            yield commit.sha, commit.subject
        yield from self._source.older_subjects.items()
