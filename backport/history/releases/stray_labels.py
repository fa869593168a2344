"""Finds the labels that look like a request for a backport, and that no release answers to."""

import re
from collections.abc import Collection, Iterable

from backport.config.root import Config
from backport.history.releases.naming import Naming

ADVICE = "Rename such a label, or set `label`, `label_pattern` or `code_names` in the config."

_REQUEST = re.compile(
    r"(?:(?:needs?|kind|status|type)[-_ :/]{1,2})?(?:back-?ports?|cherry[- ]?picks?)"
    r"[-_ :/]{1,3}(?P<preposition>(?:to|for)[-_ :/]{1,3})?(?P<target>.+)",
    re.I,
)
_FORWARD_PORT = re.compile(
    r"(?:needs?[-_ :/]{1,2})?forward[- ]?port(?:[-_ :/]{1,3}(?:to[-_ :/]{1,3})?(?P<target>.+))?", re.I
)
_HAS_VERSION = re.compile(r"\d[._-][\dx]|(?<![a-z])v\d|^\d+$", re.I)
# Such a label records an outcome, and asks for nothing.
_OUTCOME = re.compile(
    r"\b(?:done|merged|picked|completed?|skip|no|not|failed|conflicts?|declined|rejected|approved)\b", re.I
)


def stray_labels(labels: Iterable[str], naming: Naming, branches: Collection[str], source: str) -> list[str]:
    """Those of the labels whose PRs no run would pick. `source` is the name of the source branch."""
    usual = Naming(Config())
    strays = []
    for name in labels:
        if naming.is_backport_label(name) or asks_for_source(name, naming, source):
            continue
        common = usual.parse_label(name)  # a form that the config's template rules out
        if common and not common.is_bare:
            if not naming.is_retired(common.release):
                strays.append(name)
        elif _names_a_target(name, branches):
            strays.append(name)
    return strays


def asks_for_source(label: str, naming: Naming, source: str) -> bool:
    """Whether a label asks for a forward-port, as `backport main` and `needs-forward-port` do."""
    request = _REQUEST.fullmatch(label.strip())
    forward = _FORWARD_PORT.fullmatch(label.strip())
    targets = [
        naming.of_label(label),
        request and request["target"],
        forward and (forward["target"] or source),
    ]
    return bool(source) and source in targets


def describe(strays: list[str]) -> str:
    """One sentence about these labels."""
    shown = ", ".join(strays[-10:])
    if len(strays) == 1:
        return f"The label {shown} looks like a request for a backport, but matches no release."
    return f"{len(strays)} labels look like requests for a backport, but match no release: {shown}."


def _names_a_target(label: str, branches: Collection[str]) -> bool:
    match = _REQUEST.fullmatch(label.strip())
    if not match or _OUTCOME.search(match["target"]):
        return False
    return bool(match["preposition"] or match["target"] in branches or _HAS_VERSION.search(match["target"]))
