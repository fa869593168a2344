"""The usual sections of release notes."""

from backport.kinds import Kind, kind_named

SECTIONS = {
    Kind.SECURITY: "Security",
    Kind.BREAKING: "Breaking changes",
    Kind.FEATURE: "Features",
    Kind.FIX: "Fixes",
    Kind.PERFORMANCE: "Performance",
    Kind.DOCS: "Documentation",
    Kind.CHORE: "Maintenance",
    Kind.UNKNOWN: "Other changes",
}
SECURITY, BREAKING, FEATURES, FIXES, PERFORMANCE, DOCUMENTATION, MAINTENANCE, OTHER = SECTIONS.values()
USUAL_SECTIONS = tuple(SECTIONS.values())


def section_named(name: str) -> str | None:
    """The usual section that a heading means, such as `Fixes` for `BUG FIXES:`."""
    named = kind_named(name)
    return SECTIONS[named] if named else None
