"""Release names, which are version numbers such as `1.24` or `1.24.3`, or else code names."""

import re

NUMBER = r"\d{1,9}(?:\.\d{1,9}){0,3}"
JOINED_NUMBER = r"\d{1,4}(?:-\d{1,4}){1,2}|\d{1,4}(?:_\d{1,4}){1,2}"  # 8-0, 1_24
_SPELLED = re.compile(rf"[vV]?({NUMBER}|{JOINED_NUMBER})(?:[._-][xX])?")
_STARTS_WITH_NUMBER = re.compile(r"\d{1,9}(?:\.\d{1,9}|$)")
_PATCH_RELEASE = re.compile(r"(\d+(?:\.\d+)+)\.\d+(?:[-.]?(?:alpha|a|beta|b|pre|rc)\.?\d*)?", re.I)


def normalize(release: str) -> str:
    """The plain name of a release: `v1.24`, `1_24` and `1.24.x` are `1.24`."""
    release = release.strip()
    if release.startswith(("v", "V")) and _PATCH_RELEASE.fullmatch(release[1:]):
        return release[1:]
    match = _SPELLED.fullmatch(release)
    return re.sub("[-_]", ".", match[1]) if match else release


def without_stage(release: str) -> str:
    """The release that a pre-release leads to: `1.24.0` for `1.24.0-rc.1`. Any other name stays."""
    number = re.match(r"\d+(?:\.\d+)*", release)
    return number[0] if number and _PATCH_RELEASE.fullmatch(release) else release


def version_key(release: str) -> tuple[int, ...]:
    """The numbers in a name, for sorting."""
    return tuple(int(digits[:18]) for digits in re.findall(r"\d+", release, re.A))


def line_of(release: str) -> str | None:
    """The release line of a patch release: `1.24` for `1.24.3` or `1.24.0rc1`. None for any other name."""
    match = _PATCH_RELEASE.fullmatch(release)
    return match[1] if match else None


def line_numbers(release: str) -> tuple[int, ...]:
    """The numbers of a release's line: (1, 24) for `1.24` and `1.24.3`. Empty for a code name."""
    match = _STARTS_WITH_NUMBER.match(release)
    return version_key(match[0])[:2] if match else ()
