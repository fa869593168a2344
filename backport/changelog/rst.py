"""Converts a section from reStructuredText to Markdown, as far as release notes use that markup."""

import re
import textwrap

from backport.changelog.headings import rst_headings

# `.. code-block:: python` or a paragraph's closing `::`, and the lines that are indented below it.
_CODE_BLOCK = re.compile(
    r"^(?P<indent> *)(?:\.\. (?:code|code-block|sourcecode)::(?P<language>.*)|(?P<text>(?!\.\. )\S.*?:|:):)\n"
    r"(?: +:\w.*\n)*\n(?P<code>(?:(?P=indent)  +.*\n|\n(?=\n*(?P=indent)  ))+)",
    re.M,
)
_ADMONITION = re.compile(r"^( *)\.\. (note|warning|important|caution|attention|danger|tip|hint)::", re.M)
_TARGET = re.compile(r"^ *\.\. _`?([^`:]+)`?: +([^\s\\]+)$", re.M)
_TARGET_OR_COMMENT = re.compile(r"^ *\.\. (?![\w-]+::).*\n", re.M)
_LINK = re.compile(r"`([^`<]+?)\s*<([^`>]+)>`__?")
_ROLE = re.compile(r":(?P<role>[\w:+-]+):`[~!]?(?P<text>[^`]+?)(?:\s*<[^`>]+>)?`")
_LITERAL = re.compile(r"(?<!`)``([^`]+)``(?!`)")
_NUMBERED_ROLES = ("issue", "pr", "pull", "gh")
_PROSE_ROLES = ("ref", "doc", "term", "user")


def as_markdown(text: str) -> str:
    lines = text.split("\n")
    for heading in reversed(rst_headings(lines)):
        lines[heading.start : heading.end] = [f"{'#' * (heading.level + 1)} {heading.title}"]
    text = _CODE_BLOCK.sub(_fenced, "\n".join([*lines, ""]))
    text = _ADMONITION.sub(lambda match: f"{match[1]}**{match[2].title()}:**", text)
    for name, address in _TARGET.findall(text):
        text = re.sub(rf"(?i)(`?)({re.escape(name)})\1_(?!\w)", rf"`\2 <{address}>`_", text)
    text = _TARGET_OR_COMMENT.sub("", text)
    text = _LINK.sub(r"[\1](\2)", _ROLE.sub(_role, text))
    return _LITERAL.sub(r"`\1`", text).strip("\n")


def _fenced(block: re.Match[str]) -> str:
    lead = f"{block['text']}\n\n" if block["text"] not in (None, ":") else ""
    fenced = f"```{(block['language'] or '').strip()}\n{textwrap.dedent(block['code'])}```\n"
    return textwrap.indent(lead + fenced, block["indent"])


def _role(match: re.Match[str]) -> str:
    if match["role"] in _NUMBERED_ROLES and match["text"].isdigit():
        return f"#{match['text']}"
    return match["text"] if match["role"] in _PROSE_ROLES else f"`{match['text']}`"
