"""The usual sections of release notes, and the words with which projects name them."""

import re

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


def section_named(name: str) -> str | None:
    """The usual section that a label, prefix or heading means, such as `Fixes` for `BUG FIXES:`."""
    words = " ".join(re.findall("[a-z]+", name.lower()))
    for form in (words, words.removesuffix("s"), words.removesuffix("es")):
        if form in _SECTIONS:
            return _SECTIONS[form]
    return None
