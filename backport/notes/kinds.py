"""The usual sections of release notes, and the labels, prefixes and words that mean each."""

import re

from backport.history.change_kinds import is_feature, is_tidying, is_version_update

BREAKING = "Breaking changes"
SECURITY = "Security"
FEATURES = "Features"
FIXES = "Fixes"
PERFORMANCE = "Performance"
DOCUMENTATION = "Documentation"
MAINTENANCE = "Maintenance"
OTHER = "Other changes"

# Each section in order, with the labels, prefixes and headings that mean it.
_WORDS = {
    SECURITY: "security, sec, security fix, security update, vulnerability",
    BREAKING: "breaking, breaking change",
    FEATURES: "feat, feature, new feature, enh, enhancement, added, new, improvement",
    FIXES: "fix, fixed, bug, bugfix, bug fix, hotfix, regression",
    PERFORMANCE: "perf, performance, performance improvement",
    DOCUMENTATION: "doc, documentation, improved documentation",
    MAINTENANCE: "maintenance, maint, mnt, build, bld, chore, ci, deps, dependencies, refactor, style, sty, "
    "test, tst, testing, rel, bench, cleanup",
    OTHER: "other, other change, change, changed, misc, miscellaneous",
}
USUAL_SECTIONS = tuple(_WORDS)
_SECTIONS = {word: section for section, words in _WORDS.items() for word in words.split(", ")}

# One prefix of a title: `[BUGFIX] `, `BUG: `, `fix(parser)!: `, `cri,nri: ` or `ABC-123. `.
_PREFIX = re.compile(
    r"\[(?P<tag>[^\]]{0,40})\]:? *|[A-Z]{2,20}-\d{1,9}[.:]? +"
    r"|(?P<word>[\w./*+-]{1,40}(?:(?:, ?| )[\w./*+-]{1,40}){0,2}?)(?:\([^)]{0,80}\))?!?:(?![:/]) *"
)
_LABEL_GROUP = re.compile(r"^(?:kind|type|t|c)[/: -]+", re.I)  # the `kind/` of `kind/bug`
_HAS_VERSION = re.compile(r"\d\.\d")
_FIXES = re.compile(
    r"^(?:avoid|prevent|correct|repair|restore|guard|unbreak|resolve|do ?n.t|do not|never)\b"
    r"|\b(?:(?:hot|bug)?fix(?:e[sd]|ing)?|crash(?:es)?|panics?|leaks?|deadlocks?|races?|segfaults?|regressions?)\b",
    re.I,
)
_ONLY_TESTS = re.compile(r"^(?:add|skip|disable|update|run|rewrite)\w* (?:\S+ ){0,3}test(?:s|case)?\b", re.I)
_ONLY_DOCS = re.compile(
    r"^(?:document\b|(?:add|update|fix|improve)\w* (?:the )?(?:doc|readme|typo)s?\b)", re.I
)
_UPDATES = re.compile(r"^(?:bump|upgrade)\b|^update\b.*\bdependenc", re.I)
_LONGEST_TITLE = 300


def section_named(name: str) -> str | None:
    """The usual section that a label, prefix or heading means, such as `Fixes` for `BUG FIXES:`."""
    if _HAS_VERSION.search(name):  # such as `rel-1.24`
        return None
    words = " ".join(re.findall("[a-z]+", name.lower()))
    for form in (words, words.removesuffix("s"), words.removesuffix("es")):
        if form in _SECTIONS:
            return _SECTIONS[form]
    return None


def section_of_label(label: str) -> str | None:
    """The section for a label such as `bug` or `kind/feature`."""
    section = section_named(_LABEL_GROUP.sub("", label))
    return None if section == OTHER else section


def section_of_prefix(title: str) -> str | None:
    """The section that the first telling prefix of a title names."""
    prefixes, _ = _split_prefixes(title)
    return next(filter(None, map(section_named, prefixes)), None)


def section_of_wording(title: str) -> str | None:
    """The section that a title's sentence suggests, after prefixes such as a component's name."""
    _, sentence = _split_prefixes(title)
    if _ONLY_TESTS.search(sentence):
        return MAINTENANCE
    if _ONLY_DOCS.search(sentence):
        return DOCUMENTATION
    if _FIXES.search(sentence):
        return FIXES
    if _UPDATES.search(sentence) or is_version_update(sentence):
        return MAINTENANCE
    if is_feature(sentence):
        return FEATURES
    if sentence.lower().startswith(("optimi", "speed up")):
        return PERFORMANCE
    return MAINTENANCE if is_tidying(sentence) else None


def _split_prefixes(title: str) -> tuple[list[str], str]:
    """The words in a title's prefixes, and the rest of it."""
    words: list[str] = []
    rest = title[:_LONGEST_TITLE]
    while prefix := _PREFIX.match(rest):
        text = prefix["tag"] or prefix["word"] or ""
        if " " in text and _FIXES.match(text) and not section_named(text):  # `Fix the parser: it hangs`
            break
        words += text.split(",")
        rest = rest[prefix.end() :]
    return words, rest
