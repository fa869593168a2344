"""Reads the commands that people write in comments, such as `/backport 1.24`."""

import re
from collections.abc import Callable
from itertools import takewhile
from typing import Literal, NamedTuple

from backport.text.files import MAX_LINE_LENGTH
from backport.versions import normalize

Verb = Literal["request", "add", "drop", "rebuild"]

# The command, and the rest of the comment's first line.
_COMMAND = re.compile(r"/(backport(?:-to)?|cherry-?pick)(?::[ \t]*|[ \t]+|(?=[\r\n])|$)([^\r\n]*)", re.I)
_STEERING: dict[str, Verb] = {"add": "add", "drop": "drop", "rebuild": "rebuild"}
_FILLERS = ("", "to", "and", "&", "this")
_PUNCTUATION = "`'\".,:;!?()"
_RELEASE_NAME = re.compile(r"\w[\w./-]{0,49}")
_NUMBERED_RELEASE = re.compile(r"\S*\d[._-][\dx]\S*")
_PULL = re.compile(r"#?(\d{1,9})|https?://\S+/pull/(\d{1,9})\S*")
_MAX_ARGUMENTS = 20  # releases or PRs in one comment, since each costs requests


class Refused(Exception):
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
        raise Refused(f"That was not understood. {usage}")
    return rest._replace(taken=[normalize(word) for word in (words[0], *rest.taken)])


def read_pulls(command: Command) -> Arguments:
    arguments = _split(command.words, lambda word: bool(_PULL.fullmatch(word)))
    if not 0 < len(arguments.taken) <= _MAX_ARGUMENTS:
        example = f"`/backport {command.verb} #12`"
        raise Refused(f"That was not understood. Name up to {_MAX_ARGUMENTS} PRs, as in: {example}")
    return arguments


def pull_numbers(command: Command) -> set[int]:
    """The numbers of the pull requests that a command takes."""
    matches = takewhile(bool, map(_PULL.fullmatch, command.words))
    return {int(match[1] or match[2]) for match in matches if match}


def _split(words: list[str], fits: Callable[[str], bool]) -> Arguments:
    """Text such as `but not` may change what the later words mean, so those are not taken."""
    end = next((index for index, word in enumerate(words) if not fits(word)), len(words))
    return Arguments(words[:end], list(filter(fits, words[end:])))
