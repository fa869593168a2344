"""Reads a repository's habits, as settings for its config."""

import re
from collections import Counter
from collections.abc import Iterable

from backport.config.root import Config
from backport.github import pulls
from backport.model import Json
from backport.releases.naming import Naming
from backport.releases.versions import version_key
from backport.workspace.load import Workspace

_VERSION = re.compile(r"\d+(?:\.\d+)+")
_TITLE_PREFIX = re.compile(r"\[[^\[\]{}]{0,30}\d\.\d[^\[\]{}]{0,30}\] ")
_BOT_FILES = {
    "azp": ("azure-pipelines.yml", ".azure-pipelines.yml", ".azure-pipelines", ".pipelines"),
    "bot": (".github/workflows/blossom-ci.yml",),
    "prow": (".prow.yaml", ".prow", "OWNERS_ALIASES"),
}


def survey(workspace: Workspace) -> tuple[Json, list[str]]:
    """The settings, and a line for how each was found."""
    usual, settings, notes = Naming(Config()), Json(), []
    branches = [name for name in workspace.remote.branches if usual.of_branch(name)]
    branches = branches or [
        name
        for name in workspace.remote.branches
        if re.fullmatch(rf"[A-Za-z]+[-_/]v?{_VERSION.pattern}", name)
    ]
    if found := _commonest_spelling(branches):
        settings["branch"], branches = found
        notes.append(f"Release branches are named like {branches[-1]} ({len(branches)} of them).")
    else:
        notes.append("No branch is named like a release. Set `branch` once there is one.")
    labels = workspace.connection.source_overview.read_all_labels() if workspace.connection else []
    if found := _commonest_spelling(
        name for name in labels if (label := usual.parse_label(name)) and not label.is_bare
    ):
        settings["label"] = found[0]
        notes.append(f"Request labels are named like {found[1][-1]}.")
    if prefix := _title_prefix(workspace, branches[-3:]):
        titles = {
            "title": prefix + "Cherry-picks, round {round}",
            "each_title": f"{{type}}{prefix}{{title}} ({{pr}})",
        }
        settings["pull_request"] = titles
        notes.append(f"Backports have titles that start with {prefix.strip()}.")
    if bots := _bots(workspace):
        settings["ci"] = {"providers": [*bots, "actions"], "start_on_push": False}
        notes.append(f"CI bots: {', '.join(bots)}. Set `start_on_push = true` to have `pick` start them.")
    return settings, notes


def _commonest_spelling(names: Iterable[str]) -> tuple[str, list[str]] | None:
    """The template that most of the newest names follow, and all that follow it, oldest first."""
    spelled = [
        (re.sub(r"\d+(?:\.\d+)*", "{release}", name, count=1), name)
        for name in sorted(names, key=version_key)
    ]
    if not (counts := Counter(template for template, _ in reversed(spelled[-5:]))):
        return None
    [(best, _)] = counts.most_common(1)
    return best, [name for template, name in spelled if template == best]


def _title_prefix(workspace: Workspace, branches: list[str]) -> str | None:
    workspace.remote.fetch(branches)
    prefixes: Counter[str] = Counter()
    for branch in branches:
        for commit in workspace.repo.log(
            workspace.remote.branches[branch], exclude=[workspace.source.tip], first_parent=True, limit=50
        ):
            lines = (
                commit.subject,
                commit.message.partition("\n")[2].lstrip(),
            )  # a merge has the title second
            if prefix := next(filter(None, map(_TITLE_PREFIX.match, lines)), None):
                prefixes[_VERSION.sub("{release}", prefix[0].replace(branch, "{branch}"))] += 1
    return next((prefix for prefix, count in prefixes.most_common(1) if count >= 3), None)


def _bots(workspace: Workspace) -> list[str]:
    """Online, the bots that people call in recent PRs. From git alone, those that have files here."""
    if workspace.connection:
        said = [
            comment.body.lstrip()
            for comment in pulls.recent_comments(workspace.connection.github)
            if comment.trusted
        ]
        calls = {
            "azp": ("/azp run", "/AzurePipelines run"),
            "bot": ("/bot run",),
            "prow": ("/retest", "/test ", "/ok-to-test"),
        }
        return [name for name, starts in calls.items() if any(text.startswith(starts) for text in said)]
    tree = workspace.repo.commit(workspace.source.tip).tree
    return [
        name
        for name, paths in _BOT_FILES.items()
        if any(workspace.repo.objects.entry(tree, path) for path in paths)
    ]
