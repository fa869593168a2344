"""Reads which changes a commit message or a PR description claims to contain."""

import re
from functools import cache
from typing import NamedTuple

from backport.history.messages.references import ONE, SEVERAL, Project, may_refer
from backport.history.messages.titles import PICK_WORD, advisory_title, title_key
from backport.text import marks
from backport.text.files import MAX_LINE_LENGTH

# Patterns that contain `SEVERAL` are slow to compile. They stay strings, and `re` compiles them on first use.

# Sentences, such as "cherry picked from commit 1234abc" or "Backport of #12 and #13".
_FILLER = r"(?:of|from|for|the|upstream|main|master|commits?|PRs?|pull|requests?|changes?|fix(?:es)?|in)"
_SENTENCE = (
    rf"\b(?:{PICK_WORD}|(?:fixes|changes) from|upstream[ -]commit)(?:[\s:(`\[]{{1,6}}{_FILLER}\b){{0,5}}"
    rf"[\s:(`\[]{{1,6}}(?P<named>{SEVERAL})|\ncommit (?P<stable>{ONE}) upstream"
)
# Where `_SENTENCE` may start. Finding these first is twenty times faster than searching with it.
_FIRST_WORDS = (b"cherry", b"back", b"forward", b"fixes from", b"changes from", b"upstream", b"\ncommit ")
_CONTEXT_LENGTH = 60  # characters before a sentence's match that can change its meaning
_NEGATED_BEFORE = re.compile(
    r"(?:\b(?:cannot|not|never|without|unable|instead|before|after|until|once|needs?|needed|requires?|required"
    r"|will|would|should|could|todo|reverts?|reverted|follow[ -]?up|prepares?|preparation|depends|broken?"
    r"|caused|introduced)\b|n't\b)[^.;:!?()\n]{0,30}$",
    re.I,
)
# A plain statement has only these words between the start of its sentence and the word for picking.
_STATEMENT_WORD = re.compile(
    r"""
      an? | the | this | these | it | we | of | and | also | just | following
    | is | are | was | has | have | been | contains | includes
    | changes? | commits? | patch | pr | pull | request | parts?
    | (?: automatic | clean | manual | partial | basic | effective | essential | part ) (?:al)? (?:ly)?
    | adapted | automated | combined | direct | modified | simple | squashed | straight
    """,
    re.X,
)
_SENTENCE_END = re.compile(r"[.!?;]\s|[(\[|]|\n\s*\n|\n\s*[-*+] |\s(?:and|&|\+)\s")
_PREFIX = re.compile(r"(?:\[[^\]]*\]:?\s*|[\w./-]+(?:\([\w./-]+\))?!?: )*")  # of a subject: `[1.24] net: `
_REMINDER = re.compile(r"\b(?:to.?do|fixme|xxx|later|next|future|follow.?up|alternative|maybe|option)", re.I)
_CONDITION_AFTER = re.compile(
    r"\)?\?|[,\s]+(?:later|once|when|if|after|next|instead|eventually|soon)\b", re.I
)
_PARTIAL_BEFORE = re.compile(r"\b(?:partial(?:ly)?|partly|parts? of)\b[^.\n]{0,20}$", re.I)
# In "The backport of #12 broke the build", the reference is only the subject of a remark.
_VERB_AFTER = re.compile(r"\s+(?:depends|needs|requires|will|would|is|was|has|broke|breaks|caused|fail\w+)\b")

# Trailers, such as `Cherry-picked-from: 1234abc`. One word of the key says "origin". The others are neutral.
_TRAILER = re.compile(r"^(?P<key>[A-Za-z][A-Za-z -]{3,40}): *(?P<value>\S.*)$", re.M)
_ORIGIN_WORD = re.compile(
    r"(?:cherry)?pick(?:ed)?|(?:back)?port(?:ed)?|rebased|upstream|(?:git)?origin(?:al)?|main(?:line)?|master|source"
)
_BEFORE_ORIGIN = re.compile(
    r"^(?:(?:upstream|backport|commit)\b[ ,:]*)+|^(?![0-9a-f]{7,})[\w.-]+[@ ](?=[0-9a-f]{7,40}\b)", re.I
)  # `Origin: upstream, 1234abc`, or a branch as in `main@1234abc`
_NEUTRAL_WORD = re.compile(
    r"x|git|cherry|back|forward|of|from|commit|sha|hash|id|rev|revid|pr|pull|request|url|status"
)

# Subjects, such as "Fix it (#12) (#34)" or "Merge pull request #34 from acme/backport-12-to-1.24".
_IN_BRACKETS = rf"[(\[]({SEVERAL})(?:\)|/[0-9a-f]{{7,40}} backport\])"
_MERGE_SUBJECT = re.compile(r"Merge pull request (#\d{1,9}) from (\S*)")
_NUMBER_IN_BRANCH = re.compile(
    rf"(?:{PICK_WORD}|\bbp|\bcp)[/_-](?:[\w./-]{{0,120}}?\bpr[/_-]?)?(\d{{1,9}})(?![.\w])", re.I
)

# Lists and tables.
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[xX]\]\s+)?")
_AT_START = rf"[`\[]?({SEVERAL})[`\]]?"
_AT_END = rf"\(({SEVERAL})\)(?= ?(?:\(#\d+\))?$)"
_HEADING_OF_OMISSIONS = re.compile(
    r"\b(?:not|without|except|exclud\w+|skip\w*|omit\w*|left out|dropped|remaining|pending|depends|related"
    r"|see|follow[ -]?ups?|reverts?|reverted|closes|to.?do|later|instead|still|future)\b|n't\b",
    re.I,
)
_SIGNATURES = ("Signed-off-by:", "Co-authored-by:")

_GIT_TRAILER = re.compile(r"\n\(cherry picked from commit ([0-9a-f]{40})\)")


class Claim(NamedTuple):
    """A statement that a commit contains a change. At most one of `sha`, `number` and `title` is set."""

    kind: str  # becomes the kind of the evidence
    sha: str = ""  # may be abbreviated
    number: int = 0
    title: str = ""  # a `title_key`
    partial: bool = False
    is_mention: bool = False  # the sentence speaks of picking the change, but may not say that this is it

    @property
    def is_subject_title(self) -> bool:
        """Whether it says only that the commit has the same title as the change."""
        return self.kind == "subject" and bool(self.title)


@cache
def read_claims(message: str, project: Project) -> list[Claim]:
    """Every claim of a message. A claim is no proof: the commit's diff must confirm it.

    Do not change the result: it is cached.
    """
    if "<!-- backport:" in message:
        message = marks.without_notes(message)
    subject, _, body = message.replace("\r", "").strip().partition("\n")
    subject = advisory_title(subject, message) or subject
    picked_from = _only_trailer(subject, body)
    if picked_from:
        return [Claim("trailer", picked_from), Claim("subject", title=title_key(subject))]
    claims = _in_sentences(f"{subject}\n{body}", project)
    claims += _in_trailers(body, project)
    claims += _in_subject(subject, body, project)
    claims += _in_lists(marks.with_plain_tables(body), project)
    return claims


def read_trailers(message: str, project: Project) -> list[Claim]:
    """The commits that a message says it was picked from."""
    claims = _in_sentences(message, project) + _in_trailers(message, project)
    return [claim for claim in claims if claim.sha and not claim.is_mention]


def _only_trailer(subject: str, body: str) -> str | None:
    """A short cut for the usual pick: the SHA in git's trailer, if the message claims nothing else."""
    trailer = _GIT_TRAILER.search(body)
    if not trailer:
        return None
    before = body[: trailer.start()]
    after = body[trailer.end() :]
    if may_refer(subject + before + after) or "\n* " in before:
        return None
    return trailer[1]


def _claims_of(kind: str, text: str, project: Project) -> list[Claim]:
    """A claim for each reference in a text. In a fork, a plain `#12` is the fork's own PR and is skipped."""
    references = project.references(text, bare=not project.upstream)
    return [Claim(kind, reference.sha, reference.number) for reference in references]


# Sentences


def _in_sentences(text: str, project: Project) -> list[Claim]:
    claims = []
    for start in _sentence_starts(text):
        match = re.compile(_SENTENCE, re.I).match(text, start)
        if not match:
            continue
        before = text[max(0, start - _CONTEXT_LENGTH) : start]
        if before.endswith("\n") and text[start].isupper():  # a new sentence, and not a wrapped one
            before = ""
        if _NEGATED_BEFORE.search(before) or _VERB_AFTER.match(text, match.end()):
            continue
        partial = bool(_PARTIAL_BEFORE.search(before))
        is_mention = not _is_statement(text, start, match.end())
        for claim in _claims_of("number", match["named"] or match["stable"], project):
            kind = "trailer" if claim.sha else "number"
            claims.append(claim._replace(kind=kind, partial=partial, is_mention=is_mention))
    return claims


def _is_statement(text: str, start: int, end: int) -> bool:
    """Whether a sentence plainly says that this is the pick, as in "This is a backport of #12"."""
    if _CONDITION_AFTER.match(text, end):
        return False
    if text[start] == "\n":
        return True
    before = text[max(0, start - MAX_LINE_LENGTH) : start]
    earlier_lines, _, line = before.rpartition("\n")
    previous_line = earlier_lines.rpartition("\n")[2]
    if not earlier_lines:  # the subject
        prefix = _PREFIX.match(before)
        if prefix and not _REMINDER.search(prefix[0]):
            before = before[prefix.end() :]
    elif text[start - len(line)].isupper() and not _REMINDER.search(previous_line):
        before = line  # a line of its own, and not a wrapped one
    *earlier, lead_in = _SENTENCE_END.split(before)
    if earlier and _REMINDER.search(earlier[-1].rpartition("\n")[2]) and not before.rstrip().endswith("."):
        return False
    return all(map(_STATEMENT_WORD.fullmatch, re.findall(r"[a-z]{2,}", lead_in.lower())))


def _sentence_starts(text: str) -> list[int]:
    lowered = text.encode("ascii", "replace").lower()  # one byte for each character, so offsets agree
    starts = []
    for word in _FIRST_WORDS:
        start = lowered.find(word)
        while start >= 0:
            starts.append(start)
            start = lowered.find(word, start + 1)
    return sorted(starts)


# Trailers


def _in_trailers(body: str, project: Project) -> list[Claim]:
    claims = []
    for key, value in _TRAILER.findall(body):
        if key == marks.FORWARD_TRAILER:  # it names the tip that a merge took, and no original
            continue
        words = [word for word in re.findall("[a-z]+", key.lower()) if not _NEUTRAL_WORD.fullmatch(word)]
        if all(map(_ORIGIN_WORD.fullmatch, words)) and (words or key.lower() == "git-commit"):
            named = _leading_references(_BEFORE_ORIGIN.sub("", value), is_bullet=True)
            claims += _claims_of("trailer", named, project)
    return [claim if claim.sha else claim._replace(kind="number") for claim in claims]


# Subjects


def _in_subject(subject: str, body: str, project: Project) -> list[Claim]:
    claims = []
    subject = subject[:MAX_LINE_LENGTH]
    merge = _MERGE_SUBJECT.match(subject)
    if merge:
        number, branch = merge.groups()
        claims += _claims_of("subject", number, project)
        for digits in _NUMBER_IN_BRANCH.findall(branch):
            claims.append(Claim("branch-name", number=int(digits)))
        subject = body.strip().partition("\n")[0][:MAX_LINE_LENGTH]  # the PR's title
    title = title_key(subject)
    if title:
        claims.append(Claim("subject", title=title))
    if not title.startswith("revert"):
        for references in re.findall(_IN_BRACKETS, subject, re.I):
            claims += _claims_of("subject", references, project)
    return claims


# Lists and tables


def _in_lists(body: str, project: Project) -> list[Claim]:
    """The claims of table rows and list items, except below a heading such as "Left out:"."""
    claims = []
    below_omissions = False
    after_prose = False
    for raw_line in body.split("\n"):
        line = raw_line[:MAX_LINE_LENGTH].strip()
        if line.startswith("|"):
            found = _in_table_row(line, project)
        else:
            found = _in_list_item(line, project, after_prose=after_prose)
        if not below_omissions:
            claims += found
        is_heading = not found and _looks_like_heading(line)
        if is_heading:
            below_omissions = bool(_HEADING_OF_OMISSIONS.search(line))
        after_prose = bool(line) and not found and not is_heading
    return claims


def _looks_like_heading(line: str) -> bool:
    return line.rstrip("*_").endswith(":") or line.startswith(("# ", "##"))


def _in_table_row(row: str, project: Project) -> list[Claim]:
    """The claims of the cells that are only a reference, or a link to one."""
    claims = []
    for padded_cell in row.split("|"):
        cell = padded_cell.strip()
        match = re.match(_AT_START, cell, re.I)
        if match and (match.end() == len(cell) or cell[match.end()] == "("):
            claims += _claims_of("table", match[1], project)
    return claims


def _in_list_item(line: str, project: Project, *, after_prose: bool) -> list[Claim]:
    """The claims of a bullet, or of a line that starts with a reference or ends like a subject."""
    if not line or line.startswith(_SIGNATURES) or (line[0].isalpha() and not may_refer(line)):
        return []
    claims = []
    text = line
    bullet = _BULLET.match(line)
    if bullet:
        text = line[bullet.end() :]
        claims.append(Claim("list", title=title_key(text)))
    # After prose, a line that starts with a reference may only continue the sentence.
    if bullet or not after_prose:
        claims += _claims_of("list", _leading_references(text, is_bullet=bool(bullet)), project)
    if text.endswith(")") and not text.startswith(("Revert", "Fixes:")):
        for references in re.findall(_AT_END, text, re.I):
            claims += _claims_of("list", references, project)
    return claims


def _leading_references(text: str, *, is_bullet: bool) -> str:
    """The references at the start of a list item, unless they start a sentence."""
    match = re.match(_AT_START, text, re.I)
    if not match:
        return ""
    rest = text[match.end() :]
    if _VERB_AFTER.match(rest):
        return ""
    stands_alone = rest[:2].strip() in ("", ":", "-")
    if is_bullet or stands_alone or "#" not in text:
        return match[1]
    return ""
