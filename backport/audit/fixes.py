"""Fixes and reverts that the source branch made to changes which the release holds."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice

from backport.audit.blame import read_blame
from backport.audit.finding import Finding
from backport.audit.sequels import Sequels
from backport.history.claims import title_key
from backport.history.ledger import Ledger
from backport.history.references import Reference, may_refer
from backport.history.reverts import may_revert, reverted_references, reverted_title
from backport.model import Change, Pull


class Fixes:
    """`pulls` are the source branch's merged PRs, whose bodies may say what their commits do not."""

    def __init__(self, ledger: Ledger, pulls: Mapping[int, Pull]) -> None:
        self._ledger, self._source, self._repo = ledger, ledger.source, ledger.repo
        self._pulls, self._sequels = pulls, Sequels(ledger)
        self._by_commit = {pull.merge_commit: pull for pull in pulls.values()}

    def findings(self) -> list[Finding]:
        reverts, fixes = dict(self._reverts()), dict(self._fixes())
        links = {sha: [*reverts.get(sha, ()), *fixes.get(sha, ())] for sha in reverts.keys() | fixes.keys()}
        targets = {target for named in links.values() for target, _ in named}
        ledger = self._ledger
        known = ledger.find([*links, *(part for target in targets for part in self._family(target))])
        found: dict[str, Finding] = {}
        for sha in sorted(links.keys() - known.keys(), key=self._source.positions.__getitem__):
            finding = self._of_revert(sha, reverts.get(sha, [])) or self._of_fix(
                sha, fixes.get(sha, []), found
            )
            if finding and not self._sequels.standing_revert(sha) and not self._needless(sha):
                found[sha] = finding
        # A PR's body and one of its commits may say the same.
        landings = {self._source.landing(sha) for sha in found if self._source.landing(sha) != sha}
        return [finding for sha, finding in found.items() if sha not in landings]

    @cached_property
    def _texts(self) -> dict[str, str]:
        texts = {}
        for sha, commit in self._source.commits.items():
            pull = self._by_commit.get(sha)
            message = commit.message.partition("\n")[2] if len(commit.parents) > 1 else commit.message
            texts[sha] = f"{message}\n\n{pull.title}\n\n{pull.body}" if pull else message
        return texts

    def _reverts(self) -> Iterator[tuple[str, list[tuple[str, str]]]]:
        for sha, text in self._texts.items():
            if may_revert(text):
                named = [self._resolve(ref, sha) for ref in reverted_references(text, self._ledger.project)]
                title = reverted_title(self._change(sha).title)
                if targets := list(filter(None, named)) or (self._titled(title, sha) if title else []):
                    yield sha, [(target, self._change(sha).title) for target in targets]

    def _fixes(self) -> Iterator[tuple[str, list[tuple[str, str]]]]:
        for sha, text in self._texts.items():
            if may_refer(text):
                named = (
                    (self._resolve(ref, sha), quote) for ref, quote in read_blame(text, self._ledger.project)
                )
                if blamed := [(target, quote) for target, quote in named if target]:
                    yield sha, blamed

    def _resolve(self, reference: Reference, by: str) -> str | None:
        """The earlier commit that a reference in `by` names."""
        if reference.sha:
            target = self._source.expand(reference.sha) or self._repo.resolve(reference.sha)
        elif pull := self._pulls.get(reference.number):
            target = pull.merge_commit and self._repo.resolve(pull.merge_commit)
        else:
            target = self._source.find_pull(reference.number)
        positions = self._source.positions
        return target if target and positions.get(target, -1) < positions[by] else None

    def _titled(self, title: str, by: str) -> list[str]:
        """The last commit before `by` that has this title."""
        word = max(title.split(), key=len)
        alike = (
            sha
            for sha, subject in self._before(by)
            if word in subject.casefold() and title_key(subject) == title
        )
        return list(islice(alike, 1))

    def _before(self, sha: str) -> Iterator[tuple[str, str]]:
        for commit in reversed(list(self._source.commits.values())[: self._source.positions[sha]]):
            yield commit.sha, commit.subject
        yield from self._source.older_subjects.items()

    def _family(self, sha: str) -> list[str]:
        return self._source.brought_by(sha)[::-1]

    def _held(self, target: str) -> str | None:
        """The change, or else one of the commits of its PR, if the release holds it."""
        return next(iter(self._ledger.held(self._family(target))), None)

    def _of_revert(self, sha: str, named: list[tuple[str, str]]) -> Finding | None:
        for target, quote in named:
            held = self._held(target)
            if held and self._sequels.undoes(sha, held) and not self._sequels.reapplied(held, sha):
                about = self._change(held)
                return Finding("reverted", self._change(sha), f'reverts {about.name}: "{quote}"', about)
        return None

    def _of_fix(self, sha: str, named: list[tuple[str, str]], found: dict[str, Finding]) -> Finding | None:
        for target, quote in named:
            if held := self._held(target):
                about = self._change(held)
                return Finding("missed-fix", self._change(sha), f'fixes {about.name}: "{quote}"', about)
        for target, quote in named:
            for earlier in filter(None, map(found.get, self._family(target))):
                reason = f'fixes {earlier.change.name}, which the release needs too: "{quote}"'
                return Finding("missed-fix", self._change(sha), reason, earlier.about)
        return None

    def _needless(self, sha: str) -> bool:
        """Whether picking it would change nothing, as when the release made the same repair in steps."""
        content, tip = self._ledger.content, self._ledger.tip
        return not content.lacks(sha, tip) and bool(content.is_in(sha, tip))

    def _change(self, sha: str) -> Change:
        pull = self._by_commit.get(sha)
        return Change(pull.number, sha, pull.title) if pull else self._source.change(sha)
