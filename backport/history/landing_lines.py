"""Reads the lines with which a pushed commit names its pull request, such as `PR-URL: <URL>`."""

import re
from typing import NamedTuple

_NAME = r"[\w.-]{1,100}"
_PULL = (
    rf"(?:https?://[^/\s]{{1,100}}/(?P<site>{_NAME}/{_NAME})/pull/|(?P<slug>{_NAME}/{_NAME})?#|gh-)"
    r"(?P<number>[1-9]\d{0,8})/?"
)
# Only merge tools write these. An indented line is a quotation, so each must start in the first column.
_TOOL_WORDS = (
    r"(?:Summary: )?Pull[ -]Request[ -]resolved:|PR-URL:|(?:GitHub-)?Pull-Request:|PR Close|Merges:?"
    r"|COPYBARA_INTEGRATE_REVIEW="
)
# People write these too, for an issue or for a PR that they reject.
_CLOSING_WORDS = r"(?:This )?Close[sd]?:?"
_LINE = re.compile(
    rf"^(?:(?P<tool>{_TOOL_WORDS})|{_CLOSING_WORDS})\s{{0,4}}{_PULL}"
    r"(?:(?P<branch> from [^\s/:]{1,100}[/:]\S{1,300})(?: and squashes .{0,40})?)?\.?[ \t\r]*$",
    re.I | re.M,
)
_FIRST_WORDS = ("close", "pr-url", "pull request resolved", "pull-request", "merges", "copybara")


class LandingLine(NamedTuple):
    """A line that names a pull request."""

    number: int
    repository: str  # `owner/name` in lower case, or nothing for a plain `#12`
    is_certain: bool  # a merge tool wrote it; `Closes #12` alone may mean an issue or a rejected PR
    offset: int  # in the message


def read_landing_lines(message: str) -> list[LandingLine]:
    """The landing lines of a commit message, in order. Those in a code block are left out."""
    lowered = message.lower()
    if not any(word in lowered for word in _FIRST_WORDS):
        return []
    lines = []
    fences = 0
    position = 0
    for match in _LINE.finditer(message):
        fences += message.count("\n```", position, match.start())
        position = match.start()
        if fences % 2 and "\n```" in message[position:]:
            continue
        repository = (match["site"] or match["slug"] or "").lower()
        is_certain = bool(match["tool"] or match["branch"])
        lines.append(LandingLine(int(match["number"]), repository, is_certain, position))
    return lines
