"""The title of a backport PR."""

import re

from backport.config.root import PullRequestConfig
from backport.config.template import fill, pattern
from backport.history.commit_range import CommitRange, title_of
from backport.history.titles import PICK_WORD
from backport.picking.plan.release_plan import BranchPlan
from backport.picking.publish.messages import UpstreamLinks
from backport.releases.naming import Naming
from backport.releases.release import Release
from backport.views.text import markdown

TITLE_LIMIT = 256
_LONGEST_SOURCE_TITLE = 2_000  # a commit's subject has no limit
_RECENT_COMMITS = 50
# The prefix of a conventional commit, such as `fix(parser)!: `.
_CONVENTIONAL = re.compile(
    r"(?:feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(?:\([^()]{1,50}\))?!?: "
)
_TYPE = f"(?:{_CONVENTIONAL.pattern})?"
_VERSION = re.compile(r"v?\d+(?:\.(?:\d+|x))+")
# Such as `[1.25] Title`, `[Backport release/1.25] Title` or `fix: [rel-1.25]: Title`.
_TAGGED = re.compile(
    rf"(?P<type>{_TYPE})\[(?i:{PICK_WORD}(?: to)?:? )?(?P<release>[^\s\]]+)\]:? *(?P<title>.+)"
)
_TEMPLATE_PARTS = {"type": _TYPE, "release": r"\S+?", "branch": r"\S+?", "title": ".+", "pr": r"\S+"}


def batch_title(config: PullRequestConfig, release: Release, plan: BranchPlan) -> str:
    title = fill(config.title, round=plan.branch.round, release=release.name, branch=release.branch)
    return markdown.inert(title, TITLE_LIMIT)


def single_title(
    config: PullRequestConfig, release: Release, plan: BranchPlan, links: UpstreamLinks, naming: Naming
) -> str:
    """The title in `each` mode. When it is too long, the source PR's title is what gets cut."""
    requested = [decision for decision in plan.decisions if not decision.needed_for]
    change = requested[0].candidate if requested else plan.decisions[-1].candidate
    title = markdown.inert(links.rewrite(without_release_tags(change.title, config.each_title, naming)))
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


def without_release_tags(title: str, template: str, naming: Naming) -> str:
    """A title without what earlier backports added: a tag such as `[1.25]`, or the text of our `template`."""
    title = title[:_LONGEST_SOURCE_TITLE]
    while True:
        shorter = _without_tag(title, naming) or _without_template(title, template, naming)
        if not shorter or shorter == title:
            return title
        title = shorter


def _without_tag(title: str, naming: Naming) -> str | None:
    match = _TAGGED.fullmatch(title)
    if not match or not _names_release(match["release"], naming):
        return None
    return match["type"] + match["title"]


def _without_template(title: str, template: str, naming: Naming) -> str | None:
    match = pattern(template, _TEMPLATE_PARTS).fullmatch(title)
    values = match.groupdict() if match else {}
    name = values.get("release") or values.get("branch")
    if not name or "title" not in values or not _names_release(name, naming):
        return None
    return f"{values.get('type', '')}{values['title']}"


def _names_release(name: str, naming: Naming) -> bool:
    return bool(_VERSION.fullmatch(name) or naming.of_branch(name))


def _uses_conventional_commits(source: CommitRange) -> bool:
    recent = source.repo.log(source.tip, first_parent=True, limit=_RECENT_COMMITS)
    conventional = [commit for commit in recent if _CONVENTIONAL.match(title_of(commit))]
    return 2 * len(conventional) >= len(recent)
