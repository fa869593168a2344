"""Where changes stand with a release, for the commands that only report. Conflicts are not looked into."""

from backport.model import Evidence, Item, Pull
from backport.picking.engine import Engine
from backport.picking.lanes import Lanes
from backport.picking.screen import Screen, pending
from backport.releases.release import Release


def survey(release: Release, items: list[Item]) -> list[Item]:
    """Set each item's status as `plan` would. Those that stay `clean` are still to be picked."""
    repo, screen = release.workspace.repo, Screen(release, Lanes(release))
    screen.against_whole_release(items)
    content = release.ledger.content
    if doubtful := [item for item in pending(items) if not content.lacks(item.commit or "", release.tip)]:
        engine = Engine(repo.scratch, repo.commit(release.tip).tree)
        for item in doubtful:
            alone = engine.fork(done=screen.in_release)
            if not alone.take(item) and not alone.steps:
                item.status, item.evidence = "present", Evidence("empty", release.tip)
    screen.against_other_pulls(items, [])
    screen.against_rules(items)
    return items


def open_backports(release: Release) -> list[Pull]:
    """Our open PRs against the release, and finished ones by people who may push. Oldest first, fetched."""
    lanes = Lanes(release)
    found = [
        pull
        for pull in reversed(release.pulls("OPEN"))
        if lanes.is_ours(pull) or (not pull.draft and lanes.may_push(pull))
    ]
    release.workspace.remote.fetch(commits=[pull.head_sha for pull in found])
    return found
