"""Detects a repository's habits and bots, as settings for its config."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from backport.changelog.fragments import find_fragment_tool
from backport.config.ci import CiConfig
from backport.config.root import Config
from backport.git import Repository
from backport.git.refs import RefStore
from backport.git.repository import RECENT_COMMITS
from backport.history.releases.naming import Naming
from backport.model import Comment, Commit, CommitId, Json
from backport.versions import version_key

_VERSION = re.compile(r"\d+(?:\.\d+)+")
_ANY_VERSIONED_BRANCH = re.compile(rf"[A-Za-z]+[-_/]v?{_VERSION.pattern}")
_TITLE_PREFIX = re.compile(r"\[[^\[\]{}]{0,30}\d\.\d[^\[\]{}]{0,30}\] ")  # `[release/1.24] `
_HABIT = 3  # so many examples show a habit: one stray loses, and a changed habit soon wins
# How people call each CI bot, and the files that show that a project has it.
_BOT_COMMANDS = {
    "azp": ("/azp run", "/AzurePipelines run"),
    "bot": ("/bot run",),
    "prow": ("/retest", "/test ", "/ok-to-test"),
}
# Lines that only Prow writes. A quotation of one starts with `>`, and does not match.
_PROW_LINE = re.compile(
    r"^(?:<!-- test report -->|\[APPROVALNOTIFIER\]|Instructions for interacting with me using PR comments)",
    re.M,
)
_BOT_FILES = {
    "azp": ("azure-pipelines.yml", ".azure-pipelines.yml", ".azure-pipelines", ".pipelines"),
    "bot": (".github/workflows/blossom-ci.yml",),
    "prow": (".prow.yaml", ".prow", "OWNERS_ALIASES"),
}

_CHERRY_PICK_COMMAND = re.compile(rb"/cherry-?pick\b|cherry-pick-(?:action|bot)", re.I)
_CHERRY_PICK_BOT_CONFIG = ".github/cherry-pick-bot.yml"


@dataclass
class Detected:
    """Settings for the config, and a line for how each was found."""

    settings: Json = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    other_bot: str | None = None  # why we think that another bot answers `/cherry-pick`
    has_takeover: bool = False  # some of the settings are another tool's


class _Spelling(NamedTuple):
    """A pattern of branch or label names, such as `rel-{release}`."""

    template: str
    names: list[str]  # all that follow it, oldest first


def detect_settings(
    repo: Repository,
    remote: RefStore,
    source_tip: CommitId,
    product: str,
    labels: Sequence[str],
    bots: Sequence[str],
) -> Detected:
    """`product` is as in `Naming`. `labels` are the repository's, and `bots` the CI bots that it uses."""
    found = Detected()
    usual = Naming(Config(), product=product)
    branches = [name for name in remote.branches if usual.of_branch(name)]
    branch = _commonest_spelling(branches or filter(_ANY_VERSIONED_BRANCH.fullmatch, remote.branches))
    if branch:
        found.settings["branch"] = branch.template
        found.notices.append(
            f"Release branches are named like {branch.names[-1]} ({len(branch.names)} of them)."
        )
    else:
        found.notices.append("No branch is named like a release. Set `branch` once there is one.")

    requests = filter(None, map(usual.parse_label, labels))
    label = _commonest_spelling(request.name for request in requests if not request.is_bare)
    if label:
        found.settings["label"] = label.template
        found.notices.append(f"Request labels are named like {label.names[-1]}.")

    prefix = _title_prefix(repo, remote, source_tip, branch.names[-_HABIT:] if branch else [])
    if prefix:
        found.settings["pull_request"] = {
            "title": prefix + "Cherry-picks, round {round}",
            "each_title": "{type}" + prefix + "{title} ({pr})",
        }
        found.notices.append(f"Backports have titles that start with {prefix.strip()}.")

    tree = repo.tree_of(source_tip)
    tool = find_fragment_tool(lambda path: _text(repo.objects.file(tree, path)))
    if tool and tool.command:
        found.settings["prepare"] = {"changelog_command": tool.command}
        found.notices.append(f"The changelog is built by {tool.name}, from {tool.directory}.")

    if bots:
        found.settings["ci"] = {"providers": [*bots, "actions"], "start_on_push": False}
        found.notices.append(
            f"CI bots: {', '.join(bots)}. Set `start_on_push = true` to have `pick` start them."
        )
    return found


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode("utf-8-sig", errors="replace")


def bots_called_in(comments: Sequence[Comment]) -> list[str]:
    """The CI bots that maintainers call in these comments, and Prow if it wrote one."""
    texts = [comment.body.lstrip() for comment in comments if comment.trusted]
    bots = [bot for bot, starts in _BOT_COMMANDS.items() if any(text.startswith(starts) for text in texts)]
    return [*bots, "prow"] if "prow" not in bots and _prow_accounts_in(comments) else bots


def _prow_accounts_in(comments: Iterable[Comment]) -> list[str]:
    """The accounts that write as Prow. Anyone can paste its text, so a stranger must do so twice."""
    written = [comment for comment in comments if _PROW_LINE.search(comment.body) and not comment.mine]
    counts = Counter(comment.author for comment in written)
    accounts = set()
    for comment in written:
        if comment.by_bot or comment.trusted or counts[comment.author] > 1:
            accounts.add(comment.author)
    return sorted(accounts)


def add_prow_accounts(found: Detected, comments: Sequence[Comment]) -> None:
    """Configure Prow's accounts, unless all of them are built in."""
    accounts = _prow_accounts_in(comments)
    built_in = CiConfig().bots["prow"].accounts
    if not set(accounts).issubset(built_in):
        found.settings["ci"]["provider"] = {"prow": {"account": list(accounts)}}
        found.notices.append(
            f"Prow writes as {', '.join(accounts)}. Check this: `ci` will trust its replies."
        )


def bots_with_files_in(repo: Repository, commit: CommitId) -> list[str]:
    """The CI bots that have a file in this commit."""
    tree = repo.tree_of(commit)
    return [bot for bot, paths in _BOT_FILES.items() if any(repo.objects.entry(tree, path) for path in paths)]


def _commonest_spelling(names: Iterable[str]) -> _Spelling | None:
    """The template that most of the newest names follow. Of two that are as common, the newer."""
    templates = {}
    for name in sorted(names, key=version_key):
        templates[name] = re.sub(r"\d+(?:([-._])\d+(?:\1\d+)*)?", "{release}", name, count=1)
    if not templates:
        return None
    recent = list(templates.values())[-_HABIT:]
    [(best, _)] = Counter(reversed(recent)).most_common(1)
    return _Spelling(best, [name for name, template in templates.items() if template == best])


def _title_prefix(
    repo: Repository, remote: RefStore, source_tip: CommitId, branches: Sequence[str]
) -> str | None:
    """The template of the tag that the titles of backports to these branches start with."""
    remote.fetch(branches)
    templates: Counter[str] = Counter()
    for branch in branches:
        commits = repo.log(
            remote.branches[branch], exclude=[source_tip], first_parent=True, limit=RECENT_COMMITS
        )
        for prefix in filter(None, map(_prefix_of, commits)):
            templates[_VERSION.sub("{release}", prefix.replace(branch, "{branch}"))] += 1
    for template, count in templates.most_common(1):
        if count >= _HABIT:
            return template
    return None


def _prefix_of(commit: Commit) -> str | None:
    """A merge commit has the PR's title below its subject."""
    body = commit.message.partition("\n")[2].lstrip()
    match = _TITLE_PREFIX.match(commit.subject) or _TITLE_PREFIX.match(body)
    return match[0] if match else None


def find_other_bot(root: Path | None, ci_bots: Collection[str], comments: Iterable[Comment]) -> str | None:
    """Why we think that another bot answers `/cherry-pick` comments, so that ours must not. Or None."""
    if "prow" in ci_bots:
        return "Prow may answer it"
    if root and (root / _CHERRY_PICK_BOT_CONFIG).exists():
        return f"{_CHERRY_PICK_BOT_CONFIG} sets up a bot for it"
    for path in sorted(root.glob(".github/workflows/*.y*ml")) if root else ():
        if (
            path.is_file()
            and path.name != "backport-comment.yml"
            and _CHERRY_PICK_COMMAND.search(path.read_bytes())
        ):
            return f"the workflow {path.name} seems to answer it"
    if any(comment.trusted and re.match(r"\s*/cherry-?pick\b", comment.body, re.I) for comment in comments):
        return "maintainers already write it, so something answers it"
    return None
