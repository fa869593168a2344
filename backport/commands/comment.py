"""`backport comment`: turns a `/backport 1.24` comment into a label, which any later run settles."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from backport import marks
from backport.config.template import fill
from backport.errors import Exit, UsageError
from backport.github import pulls, writes
from backport.github.client import GitHubClient
from backport.model import Json
from backport.options import Options
from backport.releases.naming import plain
from backport.releases.targets import NoLabel, find_branch, request_labels
from backport.views.text import markdown
from backport.workspace.session import Workspace

_COMMAND = re.compile(r"/backport(?:[ \t]+([^\r\n]*))?(?![^\r\n])")
_USAGE = "Write `/backport` and one or more releases on the first line, as in: `/backport 1.24`"
_MAX_RELEASES = 20


@dataclass
class CommentReport:
    labels: list[str] = field(default_factory=list)
    answer: str | None = None  # why it was refused
    exit_code: Exit = Exit.DONE

    def to_json(self) -> Json:
        return {"labels": self.labels, "answer": self.answer}


class _Refused(Exception):
    pass


def comment(options: Options, event: Path) -> CommentReport:
    """`event` is the file with an `issue_comment` event. A refusal is answered, once, and is no failure."""
    try:
        payload = json.loads(event.read_bytes())
        said, issue = payload["comment"], payload["issue"]
        number, key, login, text = (
            int(issue["number"]),
            int(said["id"]),
            said["user"]["login"],
            said["body"].strip(),
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise UsageError(
            f"{event} is not an issue_comment event.", "Run this from a workflow with `on: issue_comment`."
        ) from None
    if not (found := _COMMAND.match(text)):
        return CommentReport()
    with Workspace(options) as workspace:
        github = workspace.online
        try:
            if "pull_request" not in issue:
                raise _Refused("Only a pull request can be backported.")
            if not pulls.can_write(github, login):
                raise _Refused("Only people with write access can ask for a backport.")
            report = CommentReport(_labels(workspace, found[1] or ""))
        except _Refused as refusal:
            report = CommentReport(answer=str(refusal))
        if report.labels and not options.dry_run:
            writes.add_labels(github, number, report.labels)
        elif report.answer and not options.dry_run:
            _answer(github, number, key, report.answer, is_pull="pull_request" in issue)
        return report


def _labels(workspace: Workspace, words: str) -> list[str]:
    releases = [plain(word) for word in re.split(r"[\s,]+", words[:1000]) if word not in ("", "to", "and")]
    if not 0 < len(releases) <= _MAX_RELEASES or not all(
        re.fullmatch(r"\w[\w./-]{0,49}", r) for r in releases
    ):
        raise _Refused(f"That was not understood. {_USAGE}")
    labels = []
    for release in (workspace.naming.of_branch(release) or release for release in releases):
        try:
            target = find_branch(workspace, release)
            if workspace.naming.retired(target.release) or not workspace.naming.of_branch(target.branch):
                raise _Refused(f"{markdown.code(release)} is not a release that takes backports.")
            labels.append(request_labels(workspace, target)[0])
        except NoLabel:
            labels.append(fill(workspace.config.label or "release:{release}", release=target.release))
        except UsageError as error:
            raise _Refused(markdown.text(f"{error.message} {error.hint}")) from None
    return list(dict.fromkeys(labels))


def _answer(github: GitHubClient, number: int, key: int, text: str, *, is_pull: bool) -> None:
    body = f"{marks.mark('answer', key)}\n{text}"

    def answered() -> bool:
        comments = pulls.comments_of(github, [number], "pullRequest" if is_pull else "issue")[number]
        return any(each.mine and [str(key)] in marks.read(each.body, "answer") for each in comments)

    if not answered():
        github.write("POST", f"issues/{number}/comments", {"body": body}, f"answer on #{number}", answered)
