"""The title of a backport PR."""

import re

from backport.config.root import PullRequestConfig
from backport.config.template import fill
from backport.history.commit_range import CommitRange, title_of
from backport.picking.plan.release_plan import BranchPlan
from backport.picking.publish.messages import UpstreamLinks
from backport.releases.release import Release
from backport.views.text import markdown

TITLE_LIMIT = 256
_RECENT_COMMITS = 50
# The prefix of a conventional commit, such as `fix(parser)!: `.
_CONVENTIONAL = re.compile(
    r"(?:feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(?:\([^()]{1,50}\))?!?: "
)


def batch_title(config: PullRequestConfig, release: Release, plan: BranchPlan) -> str:
    title = fill(config.title, round=plan.branch.round, release=release.name, branch=release.branch)
    return markdown.inert(title, TITLE_LIMIT)


def single_title(config: PullRequestConfig, release: Release, plan: BranchPlan, links: UpstreamLinks) -> str:
    """The title in `each` mode. When it is too long, the source PR's title is what gets cut."""
    requested = [decision for decision in plan.decisions if not decision.needed_for]
    change = requested[0].candidate if requested else plan.decisions[-1].candidate
    title = markdown.inert(links.rewrite(change.title))
    prefix = ""
    match = _CONVENTIONAL.match(title)
    if match and "{type}" in config.each_title and _uses_conventional_commits(release.source):
        prefix = match[0]
        title = title.removeprefix(prefix)
    values = {
        "type": prefix,
        "pr": links.reference(change.pr) or change.name,
        "release": release.name,
        "branch": release.branch,
    }
    room = TITLE_LIMIT - len(fill(config.each_title, title="", **values))
    title = markdown.inert(title, max(room, 1))
    return markdown.inert(fill(config.each_title, title=title, **values), TITLE_LIMIT)


def _uses_conventional_commits(source: CommitRange) -> bool:
    recent = source.repo.log(source.tip, first_parent=True, limit=_RECENT_COMMITS)
    conventional = [commit for commit in recent if _CONVENTIONAL.match(title_of(commit))]
    return 2 * len(conventional) >= len(recent)
