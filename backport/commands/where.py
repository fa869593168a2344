"""`backport where`: which release branches and tags hold a change."""

import logging
from dataclasses import dataclass, replace

from backport.errors import Exit, UsageError
from backport.history.search import HEAD_START, written
from backport.model import Evidence, Item, Json
from backport.options import Options
from backport.picking.screen import own_commits
from backport.picking.select import Selector
from backport.picking.survey import survey
from backport.releases.release import Release
from backport.releases.tags import Tag, tags_on
from backport.releases.targets import Target, find_targets, release_branches
from backport.workspace.session import Workspace

_log = logging.getLogger(__name__)


@dataclass
class Place:
    release: str
    branch: str
    status: str = "absent"  # or present, partial, reverted, queued
    evidence: Evidence | None = None
    reverted_by: str | None = None
    backport_pr: int | None = None
    tag: str | None = None  # the first that shipped it
    final_tag: str | None = None  # the first that is no pre-release

    def to_json(self) -> Json:
        commit = self.evidence and self.evidence.commit
        return {**vars(self), "commit": commit, "evidence": self.evidence and self.evidence.to_json()}


@dataclass
class WhereReport:
    item: Item
    places: list[Place]
    exit_code: Exit = Exit.DONE

    def to_json(self) -> Json:
        change = {"pr": self.item.pr, "commit": self.item.commit, "title": self.item.title}
        return {**change, "reason": self.item.reason, "releases": [place.to_json() for place in self.places]}


def where(options: Options, ref: str) -> WhereReport:
    with Workspace(options) as workspace:
        releases = [Release(workspace, target) for target in _targets(workspace)]
        first, *others = Selector(releases[0]).named([ref])
        if others:
            raise UsageError(f"{ref} is {len(others) + 1} changes.", "Name one pull request or commit.")
        if not first.commits:
            return WhereReport(first, [])
        return WhereReport(first, [_place(release, first) for release in releases])


def _targets(workspace: Workspace) -> list[Target]:
    """Oldest first."""
    if workspace.options.releases or workspace.options.branch:
        targets = find_targets(workspace)
        if failed := next((target.error for target in targets if target.error), None):
            raise failed
        return targets
    known = {
        name: release
        for name, release in release_branches(workspace).items()
        if name != workspace.source_name
    }
    if not known:
        hint = 'Name one with --branch, or set a template such as branch = "rel-{release}" in the config.'
        raise UsageError("No branch is named like a release.", hint)
    workspace.fetch(known)
    return [Target(release, name, workspace.branches[name]) for name, release in known.items()]


def _place(release: Release, asked: Item) -> Place:
    repo, place, commits = release.workspace.repo, Place(release.name, release.branch), own_commits(asked)
    ended = repo.commit(release.tip).time + HEAD_START < min(written(repo.commit(sha)) for sha in commits)
    if ended and not release.pulls("OPEN"):
        return place
    _log.info("Searching %s", release.branch)
    [item] = survey(release, [replace(asked, warnings=[], named=True)])
    holdings = [each for _, each in sorted(release.ledger.find(commits).items())]
    if item.status == "present" and item.evidence:
        place.status, place.evidence = "partial" if item.evidence.partial else "present", item.evidence
    elif item.status == "queued":
        place.status, place.evidence, place.backport_pr = "queued", item.evidence, item.backport_pr
        return place
    elif holdings:
        place.evidence = holdings[0].evidence
        place.reverted_by = next(filter(None, (holding.reverted_by for holding in holdings)), None)
        place.status = "reverted" if place.reverted_by else "partial"
    if place.evidence and place.evidence.kind != "empty":
        tags = _tags_with(release, place.evidence.commit, place.reverted_by)
        place.tag = next((tag.name for tag in tags if tag.ships), None)
        place.final_tag = next((tag.name for tag in tags if tag.final), None)
    return place


def _tags_with(release: Release, commit: str, reverted_by: str | None) -> list[Tag]:
    def since(start: str) -> set[str]:
        return release.workspace.repo.descendants(start, release.tip)

    return tags_on(release.workspace.tags, since(commit) - (since(reverted_by) if reverted_by else set()))
