"""Finds the source branch's fixes and reverts of changes that the release has."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from backport.history.landings import Landing
from backport.history.links import Link, LinkKind, Links
from backport.history.presence import Presence
from backport.kinds import Kind, kind, mentions_fix
from backport.model import Change, CommitId, Finding, Pull


class MissedFixes:
    """Follows the source's links to what the release has. `pulls` are the source's merged PRs."""

    def __init__(self, presence: Presence, pulls: Mapping[int, Pull]) -> None:
        self._presence = presence
        self._source = presence.source
        self._links = Links(presence.source, presence.diffs, pulls)

    def stated(self) -> list[Finding]:
        """The `missed-fix` and `reverted` findings, oldest first. The fix of a missed fix is one too."""
        links = self._links.stated()
        self._presence.find(sha for link in links for sha in self._commits_of(link.earlier))
        by_commit: dict[CommitId, list[Link]] = {}
        for link in links:
            by_commit.setdefault(link.later, []).append(link)
        found: dict[CommitId, Finding] = {}
        for sha, own_links in by_commit.items():
            finding = next(self._findings(own_links, found), None)
            if finding and self._is_needed(sha):
                found[sha] = finding
        by_change: dict[CommitId, Finding] = {}
        for finding in map(self._for_whole_change, found.values()):
            by_change.setdefault(finding.change.commit, finding)
        return list(by_change.values())

    def follow_ups(self) -> list[Finding]:
        """A `follow-up` for each change that may repair a backported one without saying so."""
        presence = self._presence
        taken: set[CommitId] = set()
        for sha in presence.own.ordinary_commits:
            taken.update(presence.claims.named_by(sha))
        links = self._links.rewrites(taken)
        present = presence.find_present(link.earlier for link in links)
        advice: dict[CommitId, Finding] = {}
        for link in links:
            whole = self._whole(link.later)
            if link.earlier in present and whole.commit not in advice and self._is_needed(link.later):
                about = self._whole(link.earlier)
                reason = f"rewrites lines that {about.name} added to {link.detail}"
                advice[whole.commit] = Finding("follow-up", whole, reason, about)
        return list(advice.values())

    def _findings(self, links: Sequence[Link], found: Mapping[CommitId, Finding]) -> Iterator[Finding]:
        """What one commit's links mean for the release, the most telling first."""
        change = self._links.change(links[0].later)
        for link in links:
            for present in filter(
                self._presence.counts, self._presence.find_present(self._commits_of(link.earlier))
            ):
                about = self._links.change(present)
                if not self._links.stands(link):
                    break
                if link.kind is LinkKind.BLAMES:
                    yield Finding("missed-fix", change, f'fixes {about.name}: "{link.detail}"', about)
                else:
                    yield Finding("reverted", change, f'reverts {about.name}: "{link.detail}"', about)
        for link in links:
            for sha in filter(found.__contains__, self._commits_of(link.earlier)):
                if link.kind is LinkKind.BLAMES and self._links.stands(link):
                    reason = f'fixes {found[sha].change.name}, which the release needs too: "{link.detail}"'
                    yield Finding(
                        "missed-fix", change, reason, found[sha].about, repairs=self._whole(sha).commit
                    )

    def _is_needed(self, sha: CommitId) -> bool:
        """False if the release has it or made the same repair, or if the source reverted it later."""
        if self._presence.find([sha]) or self._links.final_revert(sha):
            return False
        return not self._presence.check_by_picking(Landing(pr=None, commit=sha, title="", commits=(sha,)))

    def _for_whole_change(self, finding: Finding) -> Finding:
        """A finding about one commit, as one about its PR: the commit alone may do harm.

        Inside a feature, or inside other work in the case of a revert, it is only advice.
        """
        whole = self._source.whole(finding.change.commit)
        if whole.commit == finding.change.commit:
            return finding
        is_untitled = whole.title == self._source.change(whole.commits[0]).title  # git has no title for it
        title = finding.change.title if is_untitled else whole.title
        finding = replace(finding, change=replace(whole.summary(), title=title))
        if len(whole.commits) == 1:
            return finding
        finding = replace(finding, reason=f"has a commit that {finding.reason}")
        is_about_the_repair = mentions_fix(whole.title) or "revert" in whole.title.lower()
        if kind(whole.title) is Kind.FEATURE or (finding.kind == "reverted" and not is_about_the_repair):
            return replace(finding, kind="follow-up")
        return finding

    def _whole(self, sha: CommitId) -> Change:
        return self._source.whole(sha).summary()

    def _commits_of(self, sha: CommitId) -> list[CommitId]:
        """A commit, followed for a merge by the commits that it brought in, newest first."""
        return self._source.brought_by(sha)[::-1]
