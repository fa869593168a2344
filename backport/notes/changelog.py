"""Puts one version's section into a changelog, and keeps every other byte."""

import codecs
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from backport.errors import UsageError
from backport.releases.tags import Tag, parse_tag

_ATX = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_RULE = re.compile(r"([=~^*+#\"'`-])\1{2,}\s*")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_VERSION = re.compile(
    r"(?<![\w.])v?\d+(?:\.\d+)+(?:[-.]?(?:dev|alpha|a|beta|b|pre|rc|post)\.?\d*)?(?!\.?\w)", re.I
)
_LEADING_VERSION = re.compile(r"(?:version |release )?\W{0,3}v?\d+\.\d", re.I)
_TRAILING = re.compile(r"\s*$|\[[^\]]+\]: |\.\. _.+:|<a (?:name|id)=")  # link targets are not the section's
_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Heading(NamedTuple):
    start: int  # lines
    end: int
    level: int
    rule: str  # the underline's character, doubled when there is an overline too; none for `## Title`
    title: str

    @property
    def version(self) -> Tag | None:
        found = _VERSION.search(self.title)
        return parse_tag(found[0]) if found else None


class Style(NamedTuple):
    """How the headings inside a version's section must look."""

    level: int
    rule: str


def is_rst(path: Path) -> bool:
    return path.suffix.lower() == ".rst"


def updated(path: Path, version: str, body: Callable[[Style], str]) -> bytes:
    """The file's bytes with this version's section in it. An existing heading stays as it is."""
    try:
        data = path.read_bytes() if path.exists() or not path.parent.is_dir() else b""
    except OSError as error:
        raise UsageError(
            f"Cannot read {path}: {error.strerror}.", "Check the name after --changelog."
        ) from None
    bom = next((bom for bom in _BOMS if data.startswith(bom)), b"")
    encoding = _BOMS.get(bom, "utf-8")
    errors = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
    if len(data) % 2 if encoding != "utf-8" else b"\0" in data:
        raise UsageError(f"{path} is not a text file.", "Check the name after --changelog.")
    text = data[len(bom) :].decode(encoding, errors)
    return bom + _with_section(text, version, body, is_rst(path)).encode(encoding, errors)


def write(path: Path, data: bytes) -> None:
    """All or nothing, so that a full disk cannot cost the old text."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.backport")
    try:
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _with_section(text: str, version: str, body: Callable[[Style], str], rst: bool) -> str:
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
    endings = {"\n": text.count("\n") - text.count("\r\n"), "\r\n": text.count("\r\n")}
    newline = "\r" if "\r" in text and "\n" not in text else max(endings, key=endings.__getitem__)
    headings, wanted = _headings([line.rstrip("\r\n") for line in lines], rst), parse_tag(version)
    versions = _versions(headings, version)
    top = min((heading.level for heading in versions), default=2)
    same = next(
        (
            h
            for h in versions
            if h.title == version or (h.version and wanted and h.version.rank == wanted.rank)
        ),
        None,
    )
    model = same or next(iter(versions), None) or Heading(0, 0, top, "-" * rst, "")
    inner = next((h.rule for h in headings if h.level == model.level + 1 and len(h.rule) == 1), "")
    unused = next((rule for rule in "-~^+*" if all(rule != h.rule for h in [*headings, model])), "'")
    content = body(Style(model.level + 1, inner or unused)) or "No changes."
    if same:
        start, end, section = same.end, _section_end(lines, headings, versions, same), f"\n{content}\n"
    else:
        older = next(
            (h for h in versions if not (h.version and wanted) or h.version.rank < wanted.rank), None
        )
        above = (
            older.start
            if older
            else _section_end(lines, headings, versions, versions[-1])
            if versions
            else len(lines)
        )
        start = end = _before_targets(lines, above) if older else above
        section = (
            "\n" * bool(start and lines[start - 1].strip()) + f"{_heading(version, model)}\n\n{content}\n"
        )
    before, after = "".join(lines[:start]), "".join(lines[end:])
    section = "\n" * (not before.endswith(("\n", "\r")) and bool(before)) + section
    section += "\n" * bool(after and lines[end].strip())
    return before + section.replace("\n", newline) + after


def _versions(headings: list[Heading], own: str) -> list[Heading]:
    """The headings of releases. One that only mentions a number, like `Python 3.12`, ranks below them."""
    numbered = [heading for heading in headings if heading.version or heading.title == own]
    levels = {heading.level for heading in numbered if _LEADING_VERSION.match(heading.title)}
    levels = levels or {min((heading.level for heading in numbered), default=0)}
    return [h for h in numbered if h.level == min(levels) or _LEADING_VERSION.match(h.title)]


def _heading(version: str, model: Heading) -> str:
    found = _VERSION.search(model.title)
    title = "v" * bool(found and found[0][0] == "v" and version[0].isdigit()) + version
    if not model.rule:
        return f"{'#' * model.level} {title}"
    rule = model.rule[0] * max(len(title), 4)
    return "\n".join([rule] * (len(model.rule) - 1) + [title, rule])


def _section_end(lines: list[str], headings: list[Heading], versions: list[Heading], own: Heading) -> int:
    """Another version's heading ends it at any level: some changelogs rank patches below minor releases."""
    later = (h for h in headings if h.start > own.start and (h.level <= own.level or h in versions))
    end = next((heading.start for heading in later), len(lines))
    while end > own.end and _TRAILING.match(lines[end - 1]):
        end -= 1
    return end


def _before_targets(lines: list[str], heading: int) -> int:
    """An anchor just above a heading belongs to it."""
    above = [n for n in range(max(heading - 2, 0), heading) if lines[n].startswith((".. _", "<a "))]
    return above[0] if above else heading


def _headings(lines: list[str], rst: bool) -> list[Heading]:
    found: list[Heading] = []
    rules, fence = [] if rst else ["=", "-"], ""
    for n, line in enumerate(lines):
        marker = None if rst else _FENCE.match(line)
        if marker or fence:
            fence = (
                marker[1] if marker and not fence else "" if marker and marker[1].startswith(fence) else fence
            )
        elif atx := None if rst else _ATX.match(line):
            found.append(Heading(n, n + 1, len(atx[1]), "", atx[2].strip()))
        elif n and (rule := _RULE.fullmatch(line)) and (rst or rule[1] in rules) and _is_title(lines[n - 1]):
            over = rst and n > 1 and lines[n - 2] == line and not (found and found[-1].end == n - 1)
            kind = rule[1] * (1 + over)
            rules += [kind] * (kind not in rules)
            found.append(Heading(n - 1 - over, n + 1, rules.index(kind) + 1, kind, lines[n - 1].strip()))
    return found


def _is_title(line: str) -> bool:
    return bool(line.strip()) and not _RULE.fullmatch(line) and not line.startswith(("- ", "* ", "#", "|"))
