"""Settles the items that need no pick: present, queued, or kept out."""

from collections.abc import Sequence
from functools import cached_property

from backport import marks
from backport.config.template import fill
from backport.github import pulls
from backport.history.ledger import Ledger, Match
from backport.model import Evidence, Item, Pull
from backport.picking.lanes import Held, Lane, Lanes, read_picks
from backport.picking.rounds import resolved_in_rounds
from backport.releases.release import Release

DROPPED = "it was dropped from this release; name it to pick it again"
MAX_MESSAGE = 4 << 20
_MAX_OTHER_PULLS = 100


def pending(items: Sequence[Item]) -> list[Item]:
    return [item for item in items if item.status == "clean"]


def own_commits(item: Item) -> set[str]:
    """A PR's commits, and the merge commit that stands for them all."""
    return {*item.commits, item.commit or ""} if item.commits else set()


def leave_out(item: Item, reason: str, *, needs_person: bool = False) -> None:
    item.status, item.reason, item.needs_person = "skipped", reason, needs_person


class Screen:
    """`in_release` gathers the commits that the release holds, so that a PR gets only its missing ones."""

    def __init__(self, release: Release, lanes: Lanes) -> None:
        self.release, self.lanes, self.workspace, self.repo = (
            release,
            lanes,
            release.workspace,
            release.workspace.repo,
        )
        self.in_release: set[str] = set()

    def against_whole_release(self, items: Sequence[Item]) -> None:
        """Like `against_release`, but reads the branch's older PRs if anything is left to pick."""
        self.against_release(items)
        if pending(items) and self.release.read_older():
            self.against_release(items)

    def against_release(self, items: Sequence[Item]) -> None:
        holdings = _find(self.release.ledger, pending(items))
        for item in pending(items):
            found = [holdings[sha] for sha in (item.commit, *item.commits) if sha in holdings]
            standing = {sha for sha in own_commits(item) if sha in holdings and not holdings[sha].reverted_by}
            undone = next((each.reverted_by for each in found if each.reverted_by), None)
            if self._complete(item, standing) and not (undone and item.commit not in standing):
                self.in_release |= own_commits(item)
                item.status = "present"
                item.evidence = holdings[
                    item.commit if item.commit in standing else max(standing, key=item.commits.index)
                ].evidence
                if any(each.evidence.partial for each in found):
                    item.warnings.append(f"{item.evidence.commit[:10]} took only a part of it")
            elif undone and not item.named:
                leave_out(
                    item, f"reverted on {self.release.branch} by {undone[:10]}; name it to pick it again"
                )
            elif standing:
                self.in_release |= standing
                item.warnings.append(
                    f"the release already holds {len(standing)} of its {len(item.commits)} commits"
                )
        for item, evidence in resolved_in_rounds(self.lanes, pending(items)).items():
            self.in_release |= own_commits(item)
            item.status, item.evidence, item.warnings = "present", evidence, []

    def _complete(self, item: Item, held: set[str]) -> bool:
        """Whether these commits make up the item. Of a PR's commits, an empty one need not be there."""
        if item.commit in held and item.commit not in item.commits:
            return True
        if not held.intersection(item.commits):
            return False
        lacking = (
            self.repo.commit(sha) for sha in item.commits if sha not in held and sha not in self.in_release
        )
        return all(commit.tree == self.repo.parent_tree(commit) for commit in lacking)

    def is_whole(self, item: Item, lane_sources: set[str]) -> bool:
        """Whether a work branch and the release have all of a PR between them."""
        if not self._complete(item, lane_sources):
            found = _find(self.release.ledger, [item])
            self.in_release |= {sha for sha, holding in found.items() if not holding.reverted_by}
        return self._complete(item, lane_sources)

    def against_lane(self, items: Sequence[Item], lane: Lane, listed: Sequence[Item]) -> None:
        """What the work branch holds is queued, also where a person picked it without a trailer.

        `listed` are changes that its table has, and its trailers do not.
        """
        known = {held.source for held in lane.held}
        lacking = [item for item in pending(items) if not self._complete(item, own_commits(item) & known)]
        if listed or len(lane.commits) > len(lane.held) or any(known & own_commits(i) for i in lacking):
            by_sha = {commit.sha: commit for commit in lane.commits}
            for sha, found in _find(self.release.ledger_of(lane.tip), [*lacking, *listed]).items():
                if found.evidence.commit in by_sha and sha not in known:
                    lane.held.append(Held(sha, by_sha[found.evidence.commit], found.reverted_by))
            order, positions = {sha: n for n, sha in enumerate(by_sha)}, self.release.source.positions
            lane.held.sort(key=lambda held: (order[held.commit.sha], positions.get(held.source, 0)))
        live = {held.source: held for held in lane.live}
        reverted = {held.source for held in lane.held} - live.keys()
        for item in pending(items):
            if self._complete(item, own_commits(item) & live.keys()):
                self.queue(item, lane)
            elif reverted & own_commits(item) and not item.named:
                leave_out(item, DROPPED)

    @staticmethod
    def queue(item: Item, lane: Lane) -> None:
        last = [held for held in lane.live if held.source in own_commits(item)][-1]
        kind = "trailer" if marks.picked_from(last.commit.message) == last.source else "content"
        item.status, item.evidence, item.reason = "queued", Evidence(kind, last.commit.sha), f"in {lane.name}"
        item.backport_pr = lane.pull.number if lane.pull else None

    def against_rules(self, items: Sequence[Item]) -> None:
        """What people decided: skip labels, the approval label, drops, and backport PRs that they closed."""
        approval = self.workspace.config.approval_label
        for item in pending(items):
            if any(len(self.repo.commit(sha).message) > MAX_MESSAGE for sha in own_commits(item)):
                leave_out(item, "its commit message is larger than the limit of 4 MiB", needs_person=True)
            elif item.named:
                continue
            elif own_commits(item) & self._dropped:
                leave_out(item, DROPPED)
            elif item.pull and (labels := self.release.skip_labels(item.pull)):
                leave_out(item, f"it has the label {labels[0]}")
            elif closed := self._closed.get(item.pr or 0) or self._closed.get((item.commit or "")[:10]):
                leave_out(item, f"its backport PR {closed} was closed; name it to try again")
            elif approval and not (item.pull and any(map(item.pull.has_label, self._approvals))):
                leave_out(item, f"it lacks the label {self.release.label(approval)}")

    @property
    def _approvals(self) -> set[str]:
        return {
            fill(self.workspace.config.approval_label, release=name)
            for name in (self.release.name, self.release.line)
        }

    @cached_property
    def _dropped(self) -> set[str]:
        bodies = (pull.body for pull in self.lanes.ours("OPEN", "CLOSED", "MERGED") if pull.trusted)
        return {sha for body in bodies for values in marks.read(body, "skip") for sha in values[:1]}

    @cached_property
    def _closed(self) -> dict[int | str, int]:
        """By PR number and by short SHA, the closed backport PR that had it."""
        closed: dict[int | str, int] = {}
        for pull in (pull for pull in self.lanes.ours("CLOSED") if pull.trusted):
            texts = [pull.body]
            if marks.read(pull.body, "continued") and self.workspace.github:
                texts += [
                    c.body
                    for c in pulls.comments_of(self.workspace.github, [pull.number])[pull.number]
                    if c.trusted
                ]
            for sha, number in marks.table_rows(marks.without_notes("\n".join(texts))):
                closed.setdefault(sha[:10], pull.number)
                closed.setdefault(number or sha[:10], pull.number)
        return closed

    def against_other_pulls(self, items: Sequence[Item], own: Sequence[Lane]) -> None:
        """What another open PR brings is queued: one of ours, or a finished one by someone who may push."""
        github, taken = self.workspace.github, {lane.pull.number for lane in own if lane.pull}
        others = [
            p
            for p in self.release.pulls("OPEN")
            if p.number not in taken and (self.lanes.is_ours(p) or not p.draft)
        ]
        others = sorted(others, key=lambda pull: not pull.trusted)[:_MAX_OTHER_PULLS]
        if not github or not others or not pending(items):
            return
        self.workspace.remote.fetch(commits=[pull.head_sha for pull in others])
        for pull in others:
            found = self._brought_by(pull, pending(items))
            held = [item for item in pending(items) if self._complete(item, own_commits(item) & found.keys())]
            for item in held if held and self.lanes.may_push(pull) else ():
                item.status, item.reason, item.backport_pr = "queued", f"in #{pull.number}", pull.number
                item.evidence = next(found[sha] for sha in (item.commit, *item.commits[::-1]) if sha in found)

    def _brought_by(self, pull: Pull, items: Sequence[Item]) -> dict[str, Evidence]:
        if self.lanes.is_ours(pull):
            picks = read_picks(self.lanes.commits_past_release(pull.head_sha))
            return {
                held.source: Evidence("trailer", held.commit.sha) for held in picks if not held.reverted_by
            }
        found = _find(self.release.ledger_of(pull.head_sha), items)
        return {
            sha: each.evidence
            for sha, each in found.items()
            if not (each.reverted_by or each.evidence.partial)
        }


def _find(ledger: Ledger, items: Sequence[Item]) -> dict[str, Match]:
    shas = [sha for item in items for sha in dict.fromkeys((*item.commits, item.commit)) if sha]
    numbers = {sha: item.pr for item in items if item.pr and item.pull for sha in own_commits(item)}
    return ledger.find(shas, numbers) if shas else {}
