"""Puts one version's section into a changelog, and keeps every other byte."""

import codecs
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from backport.errors import UsageError
from backport.releases.headings import VERSION, Heading, markdown_headings, rst_headings
from backport.releases.tags import parse_tag

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_STARTS_WITH_VERSION = re.compile(r"(?:version |release )?\W{0,3}v?\d+\.\d", re.I)
# Empty lines and link targets at the end of a section, which are not part of it.
_TRAILING = re.compile(r"\s*$|\[[^\]]+\]: |\.\. _.+:|<a (?:name|id)=")
# The file is written back byte for byte, so its encoding is taken from its mark and never guessed.
_ENCODINGS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_USUAL_LEVEL = 2
_RST_RULES = "-~^+*"
_HINT = "Check the name after --changelog."


class Style(NamedTuple):
    """How the headings inside a version's section must look."""

    level: int
    rule: str


def is_rst(path: Path) -> bool:
    return path.suffix.lower() == ".rst"


def updated(path: Path, version: str, body: Callable[[Style], str]) -> bytes:
    """The file's bytes with this version's section in it. An existing heading stays as it is."""
    data = _read(path)
    bom = next((bom for bom in _ENCODINGS if data.startswith(bom)), b"")
    encoding = _ENCODINGS.get(bom, "utf-8")
    if encoding == "utf-8":
        errors, is_text = "surrogateescape", b"\0" not in data
    else:
        errors, is_text = "surrogatepass", len(data) % 2 == 0
    if not is_text:
        raise UsageError(f"{path} is not a text file.", _HINT)
    changelog = _Changelog(data[len(bom) :].decode(encoding, errors), version, rst=is_rst(path))
    return bom + changelog.with_section(body).encode(encoding, errors)


def write(path: Path, data: bytes) -> None:
    """Replace the file in one step, so that a full disk cannot cost the old text."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.backport")
    try:
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _read(path: Path) -> bytes:
    """A file that does not exist yet is empty, provided that its directory exists."""
    if not path.exists() and path.parent.is_dir():
        return b""
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", _HINT) from None


class _Changelog:
    """The text of a changelog, and the place in it for `version`."""

    def __init__(self, text: str, version: str, *, rst: bool) -> None:
        self._version = version
        self._tag = parse_tag(version)
        self._rst = rst
        self._newline = _usual_line_end(text)
        self._lines: list[str] = _LINE.findall(text)
        bare_lines = [line.rstrip("\r\n") for line in self._lines]
        self._headings = rst_headings(bare_lines) if rst else markdown_headings(bare_lines)
        self._releases = self._release_headings()

    def with_section(self, body: Callable[[Style], str]) -> str:
        existing = next(filter(self._is_this_version, self._releases), None)
        model = existing or self._model_heading()
        content = body(self._inner_style(model)) or "No changes."
        if existing:
            return self._splice(existing.end, self._section_end(existing), f"\n{content}\n")
        start = self._place_for_new_section()
        section = f"{self._new_heading(model)}\n\n{content}\n"
        if start and self._lines[start - 1].strip():
            section = "\n" + section
        return self._splice(start, start, section)

    def _splice(self, start: int, end: int, section: str) -> str:
        """The text with these lines replaced."""
        before = "".join(self._lines[:start])
        after = "".join(self._lines[end:])
        if before and not before.endswith(("\n", "\r")):
            section = "\n" + section
        if after and self._lines[end].strip():
            section += "\n"
        return before + section.replace("\n", self._newline) + after

    def _release_headings(self) -> list[Heading]:
        """The headings of releases. One that only mentions a number, like `Python 3.12`, ranks below them."""
        numbered = [
            heading for heading in self._headings if heading.version or heading.title == self._version
        ]
        certain = [heading for heading in numbered if _STARTS_WITH_VERSION.match(heading.title)]
        level = min((heading.level for heading in certain or numbered), default=0)
        return [heading for heading in numbered if heading.level == level or heading in certain]

    def _is_this_version(self, heading: Heading) -> bool:
        if heading.title == self._version:
            return True
        return bool(heading.version and self._tag and heading.version.rank == self._tag.rank)

    def _model_heading(self) -> Heading:
        """The heading whose look a new one copies."""
        if self._releases:
            return self._releases[0]
        return Heading(0, 0, _USUAL_LEVEL, "-" if self._rst else "", "")

    def _inner_style(self, model: Heading) -> Style:
        """The rule that the file already uses one level down, or else one that it does not use at all."""
        level = model.level + 1
        for heading in self._headings:
            if heading.level == level and len(heading.rule) == 1:
                return Style(level, heading.rule)
        used = {heading.rule for heading in (*self._headings, model)}
        return Style(level, next((rule for rule in _RST_RULES if rule not in used), "'"))

    def _new_heading(self, model: Heading) -> str:
        title = self._version
        spelling = VERSION.search(model.title)
        if spelling and spelling[0].startswith("v") and title[0].isdigit():
            title = f"v{title}"
        if not model.rule:
            return f"{'#' * model.level} {title}"
        rule = model.rule[0] * max(len(title), 4)
        has_overline = len(model.rule) > 1
        return f"{rule}\n{title}\n{rule}" if has_overline else f"{title}\n{rule}"

    def _place_for_new_section(self) -> int:
        """The line above the first older release, or else after the last release."""
        for heading in self._releases:
            if not heading.version or not self._tag or heading.version.rank < self._tag.rank:
                return self._start_with_anchor(heading)
        if self._releases:
            return self._section_end(self._releases[-1])
        return len(self._lines)

    def _start_with_anchor(self, heading: Heading) -> int:
        """An anchor just above a heading belongs to it."""
        for index in range(max(heading.start - 2, 0), heading.start):
            if self._lines[index].startswith((".. _", "<a ")):
                return index
        return heading.start

    def _section_end(self, own: Heading) -> int:
        """Another release's heading ends it at any level: some changelogs nest patch releases."""
        end = len(self._lines)
        for heading in self._headings:
            if heading.start > own.start and (heading.level <= own.level or heading in self._releases):
                end = heading.start
                break
        while end > own.end and _TRAILING.match(self._lines[end - 1]):
            end -= 1
        return end


def _usual_line_end(text: str) -> str:
    if "\r" in text and "\n" not in text:
        return "\r"
    windows = text.count("\r\n")
    return "\r\n" if windows > text.count("\n") - windows else "\n"
