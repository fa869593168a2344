"""Finds out whether another bot answers `/cherry-pick` comments, so that ours must not."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from backport.model import Comment

_COMMAND = re.compile(rb"/cherry-?pick\b|cherry-pick-(?:action|bot)", re.I)
_BOT_CONFIG = ".github/cherry-pick-bot.yml"


def find_other_bot(root: Path | None, ci_bots: Collection[str], comments: Iterable[Comment]) -> str | None:
    """Why we think that there is one, or None."""
    if "prow" in ci_bots:
        return "Prow may answer it"
    if root and (root / _BOT_CONFIG).exists():
        return f"{_BOT_CONFIG} sets up a bot for it"
    for path in sorted(root.glob(".github/workflows/*.y*ml")) if root else ():
        if path.is_file() and path.name != "backport-comment.yml" and _COMMAND.search(path.read_bytes()):
            return f"the workflow {path.name} seems to answer it"
    if any(comment.trusted and re.match(r"\s*/cherry-?pick\b", comment.body, re.I) for comment in comments):
        return "maintainers already write it, so something answers it"
    return None
