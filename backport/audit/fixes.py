"""Finds the source branch's fixes and reverts of changes that the release has."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from backport.audit.blame_evidence import is_repair_of
from backport.audit.finding import Finding
from backport.audit.fix_references import Tone
from backport.audit.links import Link, LinkFinder
from backport.history.change import SourceChange
from backport.history.change_kinds import is_feature, is_fix
from backport.history.presence import Presence
from backport.model import CommitId, Pull


def find_missed_fixes(presence: Presence, pulls: Mapping[int, Pull]) -> list[Finding]:
    """The `missed-fix` and `reverted` findings, and advice, in the source's order. `pulls` are merged PRs."""
    return _MissedFixes(presence, LinkFinder(presence.source, presence.project, pulls)).find()


class _MissedFixes:
    """Goes through the linked commits, oldest first, so that the fix of a missed fix is found too."""

    def __init__(self, presence: Presence, links: LinkFinder) -> None:
        self._presence = presence
        self._source = presence.source
        self._links = links
        self._found: dict[CommitId, Finding] = {}

    def find(self) -> list[Finding]:
        reverts = self._links.reverts()
        fixes = self._confirmed(self._links.fixes())
        linked = sorted(reverts.keys() | fixes.keys(), key=self._source.position)
        targets = []
        for sha in linked:
            for link in (*reverts.get(sha, ()), *fixes.get(sha, ())):
                targets += self._with_its_commits(link.target)
        self._presence.prepare([*linked, *targets])
        taken = self._presence.find(linked)
        for sha in linked:
            if sha in taken:
                continue
            finding = self._as_revert(sha, reverts.get(sha, ())) or self._as_fix(sha, fixes.get(sha, ()))
            if finding and self._is_needed(sha):
                self._found[sha] = finding
        by_change: dict[CommitId, Finding] = {}
        for sha, finding in self._found.items():
            whole = self._for_whole_change(sha, finding)
            by_change.setdefault(whole.change.commit, whole)
        return list(by_change.values())

    def _for_whole_change(self, sha: CommitId, finding: Finding) -> Finding:
        """A finding about one commit, as one about its PR: the commit alone may do harm.

        Inside a feature, or inside other work in the case of a revert, it is only advice.
        """
        whole = self._source.whole_change(sha)
        if whole.commit == sha:
            return finding
        if len(self._source.parts(whole.commit)) == 1:
            return replace(finding, change=whole)
        finding = replace(finding, change=whole, reason=f"has a commit that {finding.reason}")
        is_about_the_repair = is_fix(whole.title) or "revert" in whole.title.lower()
        if is_feature(whole.title) or (finding.kind == "reverted" and not is_about_the_repair):
            return replace(finding, kind="follow-up")
        return finding

    def _as_revert(self, sha: CommitId, links: Sequence[Link]) -> Finding | None:
        history = self._presence.source_reverts
        for link in links:
            present = self._present_part(link.target)
            if present and history.undoes(sha, present) and not history.is_reapplied(present, sha):
                about = self._links.change(present)
                reason = f'reverts {about.name}: "{link.quote}"'
                return Finding("reverted", self._links.change(sha), reason, about)
        return None

    def _as_fix(self, sha: CommitId, links: Sequence[Link]) -> Finding | None:
        for link in links:
            present = self._present_part(link.target)
            if present:
                about = self._links.change(present)
                reason = f'fixes {about.name}: "{link.quote}"'
                return Finding("missed-fix", self._links.change(sha), reason, about)
        for link in links:
            for part in self._with_its_commits(link.target):
                earlier = self._found.get(part)
                if earlier:
                    reason = f'fixes {earlier.change.name}, which the release needs too: "{link.quote}"'
                    change = self._links.change(sha)
                    repairs = self._source.whole_change(part).commit
                    return Finding("missed-fix", change, reason, earlier.about, repairs=repairs)
        return None

    def _confirmed(self, fixes: Mapping[CommitId, Sequence[Link]]) -> dict[CommitId, list[Link]]:
        """The links that the words or the diffs show to be blame."""
        diffs = self._presence.diffs
        pairs = [(sha, link) for sha in fixes for link in fixes[sha]]
        doubtful = []
        for sha, link in pairs:
            if link.tone is not Tone.BLAMES:
                doubtful += [sha, *self._with_its_commits(link.target)]
        diffs.load(doubtful)
        confirmed: dict[CommitId, list[Link]] = {}
        for sha, link in pairs:
            if is_repair_of(diffs, sha, link.tone, self._with_its_commits(link.target)):
                confirmed.setdefault(sha, []).append(link)
        return confirmed

    def _is_needed(self, sha: CommitId) -> bool:
        """False if the source reverted it later, or the release has made the same repair in other commits."""
        if self._presence.source_reverts.final_revert(sha):
            return False
        change = SourceChange(pr=None, commit=sha, title="", commits=(sha,))
        return not self._presence.check_by_picking(change)

    def _present_part(self, target: CommitId) -> CommitId | None:
        """The commit itself, or else the newest commit of its PR, if the release has it."""
        present = self._presence.find_present(self._with_its_commits(target))
        return next(iter(present), None)

    def _with_its_commits(self, sha: CommitId) -> list[CommitId]:
        """A commit, followed for a merge by the commits that it brought in, newest first."""
        return self._source.brought_by(sha)[::-1]
