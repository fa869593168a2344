"""Fills in the config's templates for a backport PR: its title, and the quotes in its description.

Text from the source PRs is untrusted, and a squash merge copies it into a commit message. So it mentions
nobody, closes nothing, and has no mark, trailer, command or reference.
"""

import hashlib
import re
from collections.abc import Callable, Sequence

from backport.config.patterns import fill, pattern
from backport.git.repository import RECENT_COMMITS
from backport.history.landings import CommitRange, title_of
from backport.history.messages.titles import PICK_WORD
from backport.history.releases.naming import Naming
from backport.model import Pull
from backport.picking.plan.decision import BranchPlan
from backport.picking.publish.publication import Publication
from backport.picking.work_branch import BranchKind
from backport.text import markdown, marks
from backport.text.document import take_what_fits
from backport.text.files import MAX_LINE_LENGTH
from backport.text.table import PLAIN_HEAD

TITLE_LIMIT = 256  # GitHub's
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

# A quote takes only a part of the description, so that the table has room.
_MAX_BODIES = 20_000  # characters
_MAX_RELEASE_NOTES = 8_000

_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_RELEASE_NOTE = re.compile(r"^[ \t]*```release-notes?[ \t]*\n(.*?)```", re.S | re.M)
_NO_NOTE = re.compile(r"\W*(?:none|n/?a)?\W*", re.I)


# The title


def new_title(run: Publication, plan: BranchPlan) -> str:
    """For a single change, a title that is too long is cut in the part that comes from the source PR."""
    config = run.job.config.pull_request
    release = run.release
    links = run.committer.links
    if plan.branch.kind is BranchKind.ROUND:
        origin = release.work_branch_names.origin
        way = f"{origin} to " if origin else ""
        title = fill(
            config.title, round=plan.branch.round, release=way + release.name, branch=way + release.branch
        )
        return markdown.inert(title, TITLE_LIMIT)
    requested = [decision for decision in plan.decisions if not decision.needed_for]
    change = requested[0].candidate if requested else plan.decisions[-1].candidate
    title = markdown.inert(links.rewrite(without_release_tags(change.title, config.each_title, run.naming)))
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
    title = title[:MAX_LINE_LENGTH]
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
    recent = source.repo.log(source.tip, first_parent=True, limit=RECENT_COMMITS)
    conventional = [commit for commit in recent if _CONVENTIONAL.match(title_of(commit))]
    return 2 * len(conventional) >= len(recent)


# The description


def new_body(run: Publication) -> str:
    """The description of a new PR, with an empty table and empty quotes."""
    names = {"release": markdown.text(run.release.name), "branch": markdown.text(run.release.branch)}
    quotes = {name: f"\n{_between_marks(name, '')}\n" for name in _QUOTERS}
    return fill(
        run.job.config.pull_request.body, table="\n" + "\n".join(PLAIN_HEAD) + "\n", **quotes, **names
    )


def with_quotes(body: str, sources: Sequence[Pull]) -> str:
    """Fill in each of our quotes in a description. One that a person has edited stays as it is."""

    def refill(match: re.Match[str]) -> str:
        text = match["text"].replace("\r\n", "\n").strip("\n")
        quote = _QUOTERS.get(match["name"])
        if not quote or match["checksum"] != _checksum(text):
            return match[0]
        new = quote(sources)
        return match[0] if new == text else _between_marks(match["name"], new)

    return marks.QUOTE.sub(refill, body)


def quote_bodies(sources: Sequence[Pull]) -> str:
    """The descriptions as block quotes. If there are several, each starts with its title."""
    lines = []
    for pull in sources:
        text = _visible_text(pull)
        if text and len(sources) > 1:
            text = f"{pull.title}\n\n{text}"
        if text:
            lines += [_quoted(line) for line in text.split("\n")]
            lines.append("")
    return "\n".join(_what_fits(lines, _MAX_BODIES)).strip("\n")


def release_note(sources: Sequence[Pull]) -> str:
    """One `release-note` block with the notes of all the PRs, or with `NONE`."""
    notes = []
    for pull in sources:
        notes += [note.strip() for note in _RELEASE_NOTE.findall(_visible_text(pull))]
    text = "\n".join(note for note in dict.fromkeys(notes) if not _NO_NOTE.fullmatch(note)) or "NONE"
    lines = [markdown.fenced(line, MAX_LINE_LENGTH) for line in text.split("\n")]
    return "\n".join(["```release-note", *_what_fits(lines, _MAX_RELEASE_NOTES), "```"])


_QUOTERS: dict[str, Callable[[Sequence[Pull]], str]] = {
    "source_body": quote_bodies,
    "release_note": release_note,
}


def _visible_text(pull: Pull) -> str:
    """A description without its HTML comments, such as the hints of a template."""
    return _HTML_COMMENT.sub("", pull.body.replace("\r\n", "\n")).strip()


def _quoted(line: str) -> str:
    return f"> {markdown.text(markdown.unlinked(line, MAX_LINE_LENGTH))}".rstrip()


def _what_fits(lines: Sequence[str], room: int) -> list[str]:
    shown, rest = take_what_fits(lines, room)
    return [*shown, "(The rest is left out.)"] if rest else shown


def _between_marks(name: str, text: str) -> str:
    """The value of a placeholder, between the marks by which it is found again."""
    parts = [marks.mark("quote", name, _checksum(text)), text, marks.mark("unquote")]
    return "\n\n".join(filter(None, parts))


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6] if text else "0"
