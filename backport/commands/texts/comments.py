"""The commands that people write in comments, such as `/backport 1.24`, and our answers to them.

An answer also says why a label will not get a PR picked, so that no request waits in silence.
"""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from backport.history.releases.branches import Target
from backport.history.releases.labels import StatusLabels
from backport.model import Item, Pull
from backport.options import Options
from backport.picking.report import ReleaseReport
from backport.text import markdown
from backport.text.command_line import backport_command
from backport.text.files import MAX_LINE_LENGTH
from backport.text.terminal import short_list
from backport.versions import normalize

Verb = Literal["request", "add", "drop", "rebuild"]

# The command, and the rest of the comment's first line.
_COMMAND = re.compile(r"/(backport(?:-to)?|cherry-?pick)(?::[ \t]*|[ \t]+|(?=[\r\n])|$)([^\r\n]*)", re.I)
_STEERING: dict[str, Verb] = {"add": "add", "drop": "drop", "rebuild": "rebuild"}
_FILLERS = ("", "to", "and", "&", "this")
_PUNCTUATION = "`'\".,:;!?()"
_RELEASE_NAME = re.compile(r"\w[\w./-]{0,49}")
_NUMBERED_RELEASE = re.compile(r"\S*\d[._-][\dx]\S*")
_PULL = re.compile(r"#?(\d{1,9})|https?://\S+/pull/\d{1,9}\S*")
_MAX_ARGUMENTS = 20  # releases or PRs in one comment, since each costs requests

IGNORED_LINES = "Nothing was done about the commands on later lines. Write another comment for each."


class NotUnderstood(Exception):
    """Its text is the answer to the comment."""


class Command(NamedTuple):
    """What a comment asks for."""

    verb: Verb
    words: list[str]  # the rest of the line


class Arguments(NamedTuple):
    """The first words of a command that have the expected form, and any such words after other text."""

    taken: list[str]
    ignored: list[str]


class LaterLines(NamedTuple):
    """The requests that directly follow a first one, and whether any other line is a command."""

    requests: list[Command]
    has_ignored: bool


def parse_command(comment: str) -> Command | None:
    """The command that a comment starts with, if it has one."""
    match = _COMMAND.match(comment)
    if not match:
        return None
    words = [word.strip(_PUNCTUATION) for word in re.split(r"[\s,]+", match[2][:MAX_LINE_LENGTH])]
    words = [word for word in words if word.lower() not in _FILLERS]
    if words and match[1].lower() == "backport" and words[0].lower() in _STEERING:
        return Command(_STEERING[words[0].lower()], words[1:])
    return Command("request", words)


def read_later_lines(comment: str) -> LaterLines:
    """The commands below the first line of a comment that starts with one."""
    lines = [line.strip() for line in comment.splitlines() if line.strip()]
    commands = [parse_command(line) for line in lines]
    requests = []
    for command in commands[:_MAX_ARGUMENTS]:
        if not command or command.verb != "request":
            break
        requests.append(command)
    rest = commands[max(len(requests), 1) :]
    return LaterLines(requests[1:], has_ignored=any(rest))


def read_releases(words: list[str], is_release: Callable[[str], bool]) -> Arguments:
    """The first word must be a release. `is_release` tells a further code name from other text."""

    def fits(word: str) -> bool:
        return bool(_RELEASE_NAME.fullmatch(word) and (_NUMBERED_RELEASE.fullmatch(word) or is_release(word)))

    rest = _split(words[1:], fits)
    if not words or not _RELEASE_NAME.fullmatch(words[0]) or len(rest.taken) >= _MAX_ARGUMENTS:
        usage = "Write `/backport` and one or more releases on the first line, as in: `/backport 1.24`"
        raise NotUnderstood(f"That was not understood. {usage}")
    return rest._replace(taken=[normalize(word) for word in (words[0], *rest.taken)])


def read_pulls(command: Command) -> Arguments:
    arguments = _split(command.words, lambda word: bool(_PULL.fullmatch(word)))
    if not 0 < len(arguments.taken) <= _MAX_ARGUMENTS:
        example = f"`/backport {command.verb} #12`"
        raise NotUnderstood(f"That was not understood. Name up to {_MAX_ARGUMENTS} PRs, as in: {example}")
    return arguments


def _split(words: list[str], fits: Callable[[str], bool]) -> Arguments:
    """Text such as `but not` may change what the later words mean, so those are not taken."""
    end = next((index for index, word in enumerate(words) if not fits(word)), len(words))
    return Arguments(words[:end], list(filter(fits, words[end:])))


def describe_run(report: ReleaseReport, *, is_rebuild: bool) -> str:
    """A line for each change that the comment named, or that needs a person."""
    if report.error:
        return markdown.text(f"{report.error.message} {report.error.hint}")
    lines = []
    if is_rebuild:
        lines.append("Rebuilt on the release's tip." if report.writes else "There was nothing to rebuild.")
    for item in report.items:
        if item.named or (is_rebuild and item.status == "conflict"):
            lines.append(f"- {item.name}: {_outcome(item, report.branch)}")
    return "\n\n".join(["\n".join(lines), *map(markdown.text, report.notices)])


def describe_ignored(words: Sequence[str]) -> str:
    listed = ", ".join(map(markdown.code, words))
    return f"Nothing was done about {listed}, since other words come first. Write another comment for that."


def _outcome(item: Item, branch: str | None) -> str:
    if item.status == "conflict":
        paths = short_list([markdown.code(each.path) for each in item.conflicts])
        if item.backport_pr:
            return f"conflicts in {paths}. Remove the markers in #{item.backport_pr}."
        resolve = backport_command("resolve", [item.ref], options=Options(branch=branch))
        return f"conflicts in {paths}. Run {markdown.code(resolve)}."
    if item.needs_person and item.warnings:
        return markdown.text("; ".join(item.warnings)) + "."
    if item.status == "clean":
        return "added."
    if item.status == "present":
        return "the release already has it."
    return markdown.text(item.reason or item.status) + "."


def describe_wrong_base(pull: Pull, source: str) -> str:
    """For a request on a PR against a release branch, such as a backport."""
    return (
        f"This pull request is against {markdown.code(pull.base)}, but changes are picked from "
        f"{markdown.code(source)}. Write the comment on the original pull request."
    )


def find_obstacle(pull: Pull, target: Target, labels: StatusLabels, milestones: Sequence[str]) -> str | None:
    """`milestones` are the titles of those that select the release's PRs, in place of its label."""
    release = markdown.code(target.release)
    skip_labels = labels.skip_labels_on(pull)
    if skip_labels:
        pick = backport_command("pick", [pull.number], options=Options(releases=[target.release]))
        return (
            f"The label {markdown.code(skip_labels[0])} keeps this pull request out of {release}. "
            f"To take it anyway, run {markdown.code(pick)}."
        )
    if milestones and not (pull.milestone and pull.milestone[1] in milestones):
        return (
            f"Milestones select the changes for {release}. Set the milestone {markdown.code(milestones[0])}."
        )
    if not labels.approves(pull):
        return f"It is picked for {release} once it has the label {markdown.code(labels.approval)}."
    return None
