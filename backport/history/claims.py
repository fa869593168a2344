"""What a release commit's message, or its pull request's body, says that it holds."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from backport import marks
from backport.history.references import ONE, SEVERAL, Project, may_refer

_PICK = r"(?:cherry[ -]?pick(?:ed|s|ing)?|back-?port(?:ed|s|ing)?|forward[ -]?port(?:ed|s)?)"
_FILLER = r"(?:of|from|for|the|upstream|main|master|commits?|PRs?|pull|requests?|changes?|fix(?:es)?|in)"
_SAYS = re.compile(
    rf"\b(?:{_PICK}|(?:fixes|changes) from|upstream[ -]commit)(?:[\s:(`\[]{{1,6}}{_FILLER}\b){{0,5}}"
    rf"[\s:(`\[]{{1,6}}(?P<named>{SEVERAL})|\ncommit (?P<stable>{ONE}) upstream",
    re.I,
)
# Where `_SAYS` may start. Finding these first is twenty times faster than searching with it.
_FIRST_WORDS = (b"cherry", b"back", b"forward", b"fixes from", b"changes from", b"upstream", b"\ncommit ")
_DENIED = re.compile(
    r"(?:\b(?:cannot|not|never|without|unable|instead|before|after|until|once|needs?|needed|requires?|required"
    r"|will|would|should|could|todo|reverts?|reverted|follow[ -]?up|prepares?|preparation|depends|broken?"
    r"|caused|introduced)\b|n't\b)[^.;:!?()\n]{0,30}$",
    re.I,
)
_GOES_ON = re.compile(r"\s+(?:depends|needs|requires|will|would|is|was|has|broke|breaks|caused|fail\w+)\b")
_PARTIAL = re.compile(r"\b(?:partial(?:ly)?|partly|parts? of)\b[^.\n]{0,20}$", re.I)
_GROUP = re.compile(rf"[(\[]({SEVERAL})(?:\)|/[0-9a-f]{{7,40}} backport\])", re.I)
_MERGED = re.compile(r"Merge pull request (#\d{1,9}) from (\S*)")
_BRANCH = re.compile(rf"(?:{_PICK}|\bbp|\bcp)[/_-](?:[\w./-]{{0,120}}?\bpr[/_-]?)?(\d{{1,9}})(?![.\w])", re.I)

_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[xX]\]\s+)?")
_LEADING = re.compile(rf"[`\[]?({SEVERAL})[`\]]?", re.I)
_CLOSING = re.compile(rf"\(({SEVERAL})\)(?= ?(?:\(#\d+\))?$)", re.I)
_LEFT_OUT = re.compile(
    r"\b(?:not|without|except|exclud\w+|skip\w*|omit\w*|left out|dropped|remaining|pending|depends|related"
    r"|see|follow[ -]?ups?|reverts?|reverted|closes|todo)\b|n't\b",
    re.I,
)
_TAGS = re.compile(
    rf"(?:\[[^\]]{{0,60}}\]:?\s*|{_PICK}(?: (?:from|to) \S{{1,30}})? ?[:-]\s*|v?\d+\.[\dx.]{{1,8}}: )*", re.I
)
_NUMBERS = re.compile(r"(?:\s*\((?:backport )?(?:[\w./-]{0,100}#|GH-)\d{1,9}\)){1,4}$")
_GITS_TRAILER, _GITS_SHA = "\n(cherry picked from commit ", re.compile(r"[0-9a-f]{40}\)")
_SIGNATURES = ("Signed-off-by:", "Co-authored-by:")
_LONGEST_LINE = 1000


class Claim(NamedTuple):
    """One of `sha` (a prefix), `number` and `title` is set."""

    kind: str
    sha: str = ""
    number: int = 0
    title: str = ""
    partial: bool = False


@lru_cache(maxsize=1 << 14)
def title_key(subject: str) -> str:
    """A title without what backporting adds to it: tags before it and PR numbers after it."""
    subject = subject[:300].rstrip()
    if subject.endswith(")"):
        subject = _NUMBERS.sub("", subject)
    tags = _TAGS.match(subject)
    return " ".join(subject[tags.end() if tags else 0 :].casefold().split()).rstrip(".")


def speaks_of_picks(subject: str) -> bool:
    return bool(re.search(_PICK, subject, re.I))


def read_claims(message: str, project: Project) -> list[Claim]:
    """Every claim of a message. They are only claims: the commit's diff must bear them out."""
    if "<!-- backport:" in message:
        message = marks.without_notes(message)
    subject, _, body = message.replace("\r", "").strip().partition("\n")
    reader = _Reader(project)
    before, _, rest = body.partition(_GITS_TRAILER)
    if _GITS_SHA.match(rest) and not may_refer(subject + before + rest[41:]) and "\n* " not in before:
        return [Claim("trailer", rest[:40]), Claim("subject", title=title_key(subject))]  # the usual pick
    return [*reader.sentences(f"{subject}\n{body}"), *reader.subject(subject, body), *reader.lists(body)]


def read_trailers(message: str, project: Project) -> list[Claim]:
    """The commits that a message says it is a copy of."""
    return [claim for claim in _Reader(project).sentences(message) if claim.sha]


def _occurrences(text: bytes, word: bytes) -> Iterator[int]:
    at = text.find(word)
    while at >= 0:
        yield at
        at = text.find(word, at + 1)


class _Reader:
    def __init__(self, project: Project) -> None:
        self.project = project

    def named(self, kind: str, text: str) -> list[Claim]:
        # In a fork, a plain number is one of the fork's own pull requests.
        found = self.project.references(text, bare=not self.project.upstream)
        return [Claim(kind, *reference) for reference in found]

    def sentences(self, text: str) -> Iterator[Claim]:
        lowered = text.encode("ascii", "replace").lower()
        starts = sorted(at for word in _FIRST_WORDS for at in _occurrences(lowered, word))
        for match in filter(None, (_SAYS.match(text, start) for start in starts)):
            before = text[max(0, match.start() - 60) : match.start()]
            if _DENIED.search(before) or _GOES_ON.match(text, match.end()):
                continue
            for claim in self.named("number", match["named"] or match["stable"]):
                kind = "trailer" if claim.sha else claim.kind
                yield claim._replace(kind=kind, partial=bool(_PARTIAL.search(before)))

    def subject(self, subject: str, body: str) -> Iterator[Claim]:
        subject = subject[:_LONGEST_LINE]
        if merged := _MERGED.match(subject):
            yield from self.named("subject", merged[1])
            yield from (Claim("branch-name", number=int(number)) for number in _BRANCH.findall(merged[2]))
            subject = body.strip().partition("\n")[0][:_LONGEST_LINE]
        if title := title_key(subject):
            yield Claim("subject", title=title)
        if not title.startswith("revert"):
            for group in _GROUP.findall(subject):
                yield from self.named("subject", group)

    def lists(self, body: str) -> Iterator[Claim]:
        """Table rows, bullets, and lines that are a reference or end like a subject."""
        left_out, may_start = False, True
        for line in body.split("\n"):
            line = line[:_LONGEST_LINE].strip()
            found = self._entry(line, may_start) if line else []
            if found and not left_out:
                yield from found
            heading = not found and (line.rstrip("*_").endswith(":") or line.startswith(("# ", "##")))
            if heading:
                left_out = bool(_LEFT_OUT.search(line))
            may_start = heading or bool(found) or not line

    def _entry(self, line: str, may_start: bool) -> list[Claim]:
        """`may_start` is false after a line of prose, which this one may only continue."""
        if line.startswith("|"):
            cells = (_LEADING.match(cell.strip()) for cell in line.split("|")[1:6])
            whole = (cell for cell in cells if cell and cell.string[cell.end() :][:1] in ("", "("))
            return [claim for cell in whole for claim in self.named("table", cell[1])]
        if line[0].isalpha() and (line.startswith(_SIGNATURES) or not may_refer(line)):
            return []
        bullet = _BULLET.match(line)
        text = line[bullet.end() :] if bullet else line
        found = [Claim("list", title=title_key(text))] if bullet else []
        if (bullet or may_start) and (leading := _LEADING.match(text)):
            rest = text[leading.end() :]
            if not _GOES_ON.match(rest) and (bullet or rest[:2].strip() in ("", ":", "-") or "#" not in text):
                found += self.named("list", leading[1])
        if text.endswith(")") and not text.startswith(("Revert", "Fixes:")):
            found += [claim for group in _CLOSING.findall(text) for claim in self.named("list", group)]
        return found
