"""Warns about each pick that the source later fixed or reverted, unless that is requested too."""

from collections.abc import Iterator, Sequence

from backport.history.links import LinkKind, Links
from backport.history.presence import Presence
from backport.model import CommitId
from backport.picking.plan.decision import Decision, by_commit, commits_of


def with_follow_up_warnings(presence: Presence, decisions: Sequence[Decision]) -> list[Decision]:
    source = presence.source
    picks = by_commit(each for each in decisions if each.status in ("clean", "queued", "conflict"))
    requested = commits_of(each.candidate for each in decisions if each.status != "skipped")
    found = list(_follow_ups(Links(source, presence.diffs), list(picks)))
    found = [each for each in found if requested.isdisjoint([each[1], source.landing(each[1])])]
    taken = presence.find(later for _, later, _ in found)
    warnings: dict[Decision, dict[str, str]] = {}
    for earlier, later, verb in found:
        candidate = picks[earlier].candidate
        name = source.change(later).name
        lack = "not among the picks" if candidate.named else "not labelled"
        if later not in taken:
            warning = f"{candidate.name} was {verb} by {name}, which is {lack}"
            warnings.setdefault(picks[earlier], {}).setdefault(name, warning)
    return [decision.with_warnings(*warnings.get(decision, {}).values()) for decision in decisions]


def _follow_ups(links: Links, picks: Sequence[CommitId]) -> Iterator[tuple[CommitId, CommitId, str]]:
    """Each pick with a later commit, and what that did to it. The most telling come first."""
    for sha in picks:
        if revert := links.final_revert(sha):
            yield sha, revert, "reverted"
    blames = [link for link in links.stated(about=picks) if link.kind is LinkKind.BLAMES]
    for link in (*blames, *links.rewrites(set(picks))):
        if link.earlier in picks and not links.final_revert(link.later):
            yield link.earlier, link.later, "fixed" if link.kind is LinkKind.BLAMES else "partly rewritten"
