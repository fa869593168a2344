"""`backport where`: which release branches and tags have a change."""

import logging
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile

from backport.commands.workspace.find_targets import fetch_targets, require_targets
from backport.commands.workspace.load import Workspace, open_workspace
from backport.commands.workspace.load_release import load_release, tag_family
from backport.commands.workspace.wiring import make_selector
from backport.errors import Exit, UsageError
from backport.history.carrying import Carried
from backport.history.landings import CommitRange
from backport.history.presence import Extent, State
from backport.history.releases.branches import Target
from backport.history.releases.release import Release
from backport.history.releases.tag_family import TagFamily
from backport.history.timeline import Timeline
from backport.model import CommitId, Evidence, Item, Json
from backport.options import Options
from backport.picking.plan.decision import Candidate, Decision
from backport.picking.plan.standing import classify
from backport.picking.report import to_item
from backport.tags import Tag

log = logging.getLogger(__name__)


@dataclass
class Place:
    """Where a change stands on one release branch."""

    release: str
    branch: str
    status: str = "absent"  # or present, partial, reverted, queued, conflict
    evidence: Evidence | None = None
    reverted_by: CommitId | None = None
    backport_pr: int | None = None
    tag: str | None = None  # the first that shipped it
    final_tag: str | None = None  # the first that is not a pre-release

    def to_json(self) -> Json:
        commit = self.evidence and self.evidence.commit
        return {**vars(self), "commit": commit, "evidence": self.evidence and self.evidence.to_json()}


@dataclass
class WhereReport:
    """A change, and its place on each release branch, oldest first."""

    item: Item
    places: list[Place]
    exit_code: Exit = Exit.DONE

    def to_json(self) -> Json:
        change = {"pr": self.item.pr, "commit": self.item.commit, "title": self.item.title}
        return {**change, "reason": self.item.reason, "releases": [place.to_json() for place in self.places]}


def where(options: Options, ref: str) -> WhereReport:
    """Look for one change on the named releases, or else on every release branch."""
    with open_workspace(options) as workspace:
        oldest, *newer = _targets(workspace)
        release = load_release(workspace, oldest)
        candidate, *others = make_selector(workspace, release).named([ref])
        if others:
            raise UsageError(f"{ref} names {len(others) + 1} changes.", "Name one pull request or commit.")
        report = WhereReport(to_item(Decision.initial(candidate)), [])
        if candidate.commits or candidate.original:
            releases = [release, *(load_release(workspace, target) for target in newer)]
            report.places = [_find_place(workspace, each, candidate) for each in releases]
        return report


def _targets(workspace: Workspace) -> list[Target]:
    if workspace.options.releases or workspace.options.branch:
        return require_targets(workspace)
    names = [name for name in workspace.release_branches.all() if name != workspace.source.name]
    if not names:
        hint = 'Name one with --branch, or set a template such as branch = "rel-{release}" in the config.'
        raise UsageError("No branch is named like a release.", hint)
    return fetch_targets(workspace, list(map(workspace.target_of, names)))


def _find_place(workspace: Workspace, release: Release, candidate: Candidate) -> Place:
    """A change's status on one release branch, with the first tags that have it."""
    place = Place(release.name, release.branch)
    if candidate.commits and release.presence.ended_before(candidate) and not release.pulls.open:
        return place
    log.info("Searching %s", release.branch)
    [decision] = classify(release, workspace.remote, [candidate])
    if decision.status in ("queued", "conflict"):
        return Place(
            release.name, release.branch, decision.status, decision.evidence, backport_pr=decision.backport_pr
        )
    verdict = release.presence.check([candidate])[candidate]
    if decision.status == "present" and decision.evidence:
        place.status = "partial" if decision.evidence.partial else "present"
        place.evidence = decision.evidence
    elif verdict.state is not State.ABSENT:
        is_gone = verdict.removal and verdict.removal.extent is not Extent.PARTLY_UNDONE
        place.status = "reverted" if is_gone else "partial"
        place.evidence = verdict.evidence
        place.reverted_by = verdict.removal.commit if verdict.removal else None
    if place.evidence and place.evidence.kind != "empty":
        family = tag_family(workspace, release.name, release.tip)
        tags = _tags_with(release, family, place.evidence.commit, place.reverted_by)
        if not place.reverted_by:
            tags = list(dropwhile(partial(_is_out_at, release, place.evidence.commit), tags))
        place.tag = next((tag.name for tag in tags if tag.ships), None)
        place.final_tag = next((tag.name for tag in tags if tag.final), None)
    return place


def _is_out_at(release: Release, sha: CommitId, tag: Tag) -> bool:
    """A change that the branch has now may have been reverted before a tag, and made again after it."""
    parents = release.repo.commit(sha).parents
    if not parents:
        return False
    commits = CommitRange(release.repo, tag.commit, parents[0], release.source.project)
    timeline = Timeline(commits, commits, release.presence.diffs)
    removal = timeline.removal(sha, Carried(Evidence("ancestry", sha)))
    return removal is not None and not removal.is_unclear


def _tags_with(
    release: Release, family: TagFamily, commit: CommitId, reverted_by: CommitId | None
) -> list[Tag]:
    """The branch's release tags that have a commit and not its revert, lowest first."""
    repo = release.repo
    commits = repo.descendants(commit, release.tip)
    if reverted_by:
        commits -= repo.descendants(reverted_by, release.tip)
    return [tag for tag in family.tags if tag.commit in commits]
