"""`backport comment`: turns a `/backport 1.24` comment into a label, which any later run acts on."""

import json
import re
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from backport import marks
from backport.errors import Exit, HubError, UsageError
from backport.github import trust
from backport.github.writer import GitHubWriter
from backport.model import Json
from backport.options import Options
from backport.recorder import WriteRecorder
from backport.releases.versions import normalize
from backport.views.text import markdown
from backport.workspace.load import Workspace, open_workspace
from backport.workspace.load_release import request_label

# `/backport`, and the rest of the comment's first line.
_COMMAND = re.compile(r"/backport(?:[ \t]+([^\r\n]*))?(?![^\r\n])")
_RELEASE_NAME = re.compile(r"\w[\w./-]{0,49}")
_USAGE = "Write `/backport` and one or more releases on the first line, as in: `/backport 1.24`"
_MAX_RELEASES = 20


@dataclass
class CommentReport:
    """The labels that were added for a comment, and why the rest of it was refused."""

    labels: list[str] = field(default_factory=list)
    answer: str | None = None
    exit_code: Exit = Exit.DONE

    def to_json(self) -> Json:
        return {"labels": self.labels, "answer": self.answer}


class _Event(NamedTuple):
    """What we need of an `issue_comment` event."""

    number: int
    is_pull: bool
    comment_id: int
    login: str
    text: str


class _Refused(Exception):
    """Its text is the answer to the comment."""


def comment(options: Options, event: Path) -> CommentReport:
    """`event` is the file with an `issue_comment` event. A refusal is answered once, and is not a failure."""
    said = _read_event(event)
    command = _COMMAND.match(said.text)
    if not command:
        return CommentReport()
    with open_workspace(options, needs_history=False) as workspace:
        github = workspace.require_connection().github
        writer = GitHubWriter(github, WriteRecorder(dry_run=options.dry_run))
        try:
            if not said.is_pull:
                raise _Refused("Only a pull request can be backported.")
            if not trust.can_write(github, said.login):
                raise _Refused("Only people with write access can ask for a backport.")
            labels = [_label_for(workspace, release) for release in _parse_releases(command[1] or "")]
            report = _add_labels(writer, said.number, list(dict.fromkeys(labels)))
        except _Refused as refusal:
            report = CommentReport(answer=str(refusal))
        if report.answer:
            body = f"{marks.mark('answer', said.comment_id)}\n{report.answer}"
            writer.post_comment_once(said.number, body, is_pull=said.is_pull)
        return report


def _add_labels(writer: GitHubWriter, number: int, labels: list[str]) -> CommentReport:
    """Add the labels one by one, so that a refusal of one does not stop the others."""
    report = CommentReport()
    answers = []
    for label in labels:
        try:
            writer.add_labels(number, [label])
            report.labels.append(label)
        except HubError as error:
            if not error.final:
                raise
            answers.append(_explain_refused_label(label, error))
    report.answer = "\n\n".join(answers) or None
    return report


def _explain_refused_label(label: str, error: HubError) -> str:
    problem = f"The label {markdown.code(label)} could not be added."
    if error.status != HTTPStatus.FORBIDDEN:
        return f"{problem} {markdown.text(error.message)}"
    return (
        f"{problem} If it does not exist yet, create it, or give the workflow `issues: write`. "
        "Then comment again."
    )


def _read_event(path: Path) -> _Event:
    try:
        payload = json.loads(path.read_bytes())
        return _Event(
            number=int(payload["issue"]["number"]),
            is_pull="pull_request" in payload["issue"],
            comment_id=int(payload["comment"]["id"]),
            login=payload["comment"]["user"]["login"],
            text=payload["comment"]["body"].strip(),
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        hint = "Run this from a workflow with `on: issue_comment`."
        raise UsageError(f"{path} is not an issue_comment event.", hint) from None


def _parse_releases(text: str) -> list[str]:
    words = re.split(r"[\s,]+", text[:1000])
    releases = [normalize(word) for word in words if word not in ("", "to", "and")]
    if not 0 < len(releases) <= _MAX_RELEASES or not all(map(_RELEASE_NAME.fullmatch, releases)):
        raise _Refused(f"That was not understood. {_USAGE}")
    return releases


def _label_for(workspace: Workspace, name: str) -> str:
    """The request label of a release, which may be named by its branch. The label need not exist yet."""
    naming = workspace.naming
    release = naming.of_branch(name) or name
    try:
        target = workspace.release_branches.find(release)
        if naming.is_retired(target.release) or not naming.of_branch(target.branch):
            raise _Refused(f"{markdown.code(release)} is not a release that takes backports.")
        return request_label(workspace, target.release)
    except UsageError as error:
        raise _Refused(markdown.text(f"{error.message} {error.hint}")) from None
