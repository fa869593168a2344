"""Names a new release's branch and label as the project named its earlier ones."""

import re
from collections.abc import Mapping

from backport.releases.versions import line_numbers, line_of, version_key


def in_style_of(existing: Mapping[str, str], version: str) -> tuple[str, str] | None:
    """The name for a version, and the release that it is for. `existing` has the release of each name.

    A project that names only lines gives the name of the version's line. None if there is no example.
    """
    line = line_of(version) or version
    numbered = [name for name in existing if _number_in(name, existing[name])]
    of_same_line = [name for name in numbered if line in (existing[name], line_of(existing[name]))]
    model = max(of_same_line or numbered, key=lambda name: version_key(existing[name]), default=None)
    match = _number_in(model, existing[model]) if model else None
    if not model or not match:
        return None
    length = existing[model].count(".") + 1
    release = ".".join([*version.split("."), "0", "0", "0"][:length])
    separator = re.search(r"\D", match[0])
    spelled = release.replace(".", separator[0]) if separator else release
    return model[: match.start()] + spelled + model[match.end() :], release


def like_other_code_names(existing: Mapping[str, str], code_name: str) -> str:
    """The name for a code name: `stable/kilted` beside `stable/jazzy`. With no example, it is bare."""
    for name, release in existing.items():
        if not line_numbers(release) and release in name:
            before, _, after = name.rpartition(release)
            return before + code_name + after
    return code_name


def _number_in(name: str, release: str) -> re.Match[str] | None:
    """Where a name has a release's numbers, as `7-1-stable` has those of 7.1."""
    parts = release.split(".")
    if not all(map(str.isdigit, parts)):
        return None
    return re.search(rf"(?<!\d){'[._-]'.join(parts)}(?!\d)", name)
