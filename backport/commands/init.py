"""`backport init`: writes a config that fits the repository, and workflows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from backport.commands.workspace.load import Workspace, open_workspace
from backport.config.load import OWN_FILE, parse_config
from backport.errors import Exit, UsageError
from backport.github import pulls, trust
from backport.github.client import GitHubClient
from backport.model import Comment, Json
from backport.options import Options
from backport.recorder import WriteRecorder
from backport.setup import detect
from backport.setup.detect import find_other_bot
from backport.setup.files import (
    ACTION_PLACEHOLDER,
    WORKFLOWS,
    config_text,
    for_source,
    with_auto_merge,
    with_verify,
    without_cherry_pick,
    workflow_files,
)
from backport.setup.mergify import take_over_mergify
from backport.setup.takeover import BACKPORTRC, take_over_action, take_over_backportrc
from backport.text import files as textfile
from backport.text.command_line import backport_command

__all__ = ["WORKFLOWS", "InitReport", "init"]


@dataclass
class InitReport:
    """The settings that were detected, and what became of each file."""

    settings: Json
    notices: list[str]
    dry_run: bool
    files: dict[str, str] = field(default_factory=dict)  # written, or with --dry-run, only listed
    kept: list[str] = field(default_factory=list)  # these existed
    exit_code: Exit = Exit.DONE
    next_command: str = ""

    def to_json(self) -> Json:
        files = [{"path": path, "content": content} for path, content in self.files.items()]
        return {"config": self.settings, "files": files, "kept": self.kept, "notices": self.notices}


def init(options: Options, workflows: Sequence[str] = ("schedule",), action: str | None = None) -> InitReport:
    """Write a config that fits the repository, and workflows. No file is overwritten."""
    files = workflow_files(workflows, action)
    recorder = WriteRecorder(dry_run=options.dry_run)
    with open_workspace(options) as workspace:
        root = workspace.repo.work_tree
        if not root and not recorder.dry_run:
            raise UsageError(
                "A bare repository has nowhere to put files.", "Run in a checkout, or with --dry-run."
            )
        files = {path: for_source(text, workspace.source.name) for path, text in files.items()}
        detected = _detect(workspace)
        report = InitReport(detected.settings, detected.notices, recorder.dry_run)
        report.next_command = _next_command(options, workflows, action)
        if detected.other_bot and any(text != without_cherry_pick(text) for text in files.values()):
            files = {path: without_cherry_pick(text) for path, text in files.items()}
            report.notices.append(f"`/cherry-pick` stays off, because {detected.other_bot}.")
        config = workspace.config
        if workspace.config_name:
            report.kept.append(workspace.config_name)
            if detected.has_takeover:
                report.notices.append(
                    f"None of that was written, because {workspace.config_name} exists. "
                    "To see the settings, move it away and run `backport init --dry-run`."
                )
        else:
            files = {OWN_FILE: config_text(report.settings), **files}
            config = parse_config(files[OWN_FILE], "The new config")  # never write one that would not open
        if config.pull_request.auto_merge:
            files = {path: with_auto_merge(text) for path, text in files.items()}
        if config.verify.command:
            files = {path: with_verify(text) for path, text in files.items()}
    for path, content in files.items():
        if root and ((root / path).exists() or (root / path).is_symlink()):
            report.kept.append(path)
            continue
        report.files[path] = content
        if root:
            recorder.write(f"create {path}", partial(_create, root / path, content))
    if any(ACTION_PLACEHOLDER in content for content in report.files.values()):
        report.notices.append(
            f"In the workflows, replace {ACTION_PLACEHOLDER} with this tool's repository, or give --action."
        )
    return report


def _next_command(options: Options, workflows: Sequence[str], action: str | None) -> str:
    if not options.dry_run:
        return backport_command("doctor", options=options)
    named = None if list(workflows) == ["schedule"] else list(workflows)
    flags = {"--workflow": named, "--action": action}
    return backport_command("init", options=replace(options, dry_run=False), flags=flags)


def _detect(workspace: Workspace) -> detect.Detected:
    repo = workspace.repo
    connection = workspace.connection
    if connection:
        labels = connection.source_overview.read_all_labels()
        comments = _recent_comments(connection.github)
        bots = detect.bots_called_in(comments)
    else:
        labels = []
        comments = []
        bots = detect.bots_with_files_in(repo, workspace.source.tip)
    detected = detect.detect_settings(
        repo, workspace.remote, workspace.source.tip, workspace.naming.product, labels, bots
    )
    detect.add_prow_accounts(detected, comments)
    takeover_notices = []
    if repo.work_tree and (repo.work_tree / BACKPORTRC).is_file():
        text = textfile.read_text(repo.work_tree / BACKPORTRC)
        takeover_notices += take_over_backportrc(text, detected.settings, labels, workspace.source.name)
    if repo.work_tree:
        takeover_notices += take_over_action(repo.work_tree, detected.settings)
        takeover_notices += take_over_mergify(repo.work_tree, detected.settings, workspace.source.name)
    detected.notices += takeover_notices
    detected.has_takeover = bool(takeover_notices)
    detected.other_bot = find_other_bot(repo.work_tree, bots, comments)
    if workspace.options.source:
        detected.settings["source"] = workspace.source.name
    return detected


def _recent_comments(github: GitHubClient) -> list[Comment]:
    """Recent comments. A command to a bot counts only if it is by a maintainer, who may be private."""
    comments = []
    for comment in pulls.recent_comments(github):
        is_command = comment.body.lstrip().startswith("/")
        comments.append(trust.checked_comment(github, comment) if is_command else comment)
    return comments


def _create(path: Path, content: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, "utf-8", newline="\n")
