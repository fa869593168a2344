"""Finds workflows that an earlier `init` wrote, and that GitHub may no longer run."""

import re
from pathlib import Path

from backport.setup.doctor_results import Check

_BLOCKED_TRIGGER = re.compile(r"^[^#\n]*\bpull_request_target\b", re.M)
_PUSH_TRIGGER = re.compile(r"^\s+push:", re.M)
_OTHER_TOOL = re.compile(r"uses: *[\"']?(?:korthout|zeebe-io|sorenlouv|sqren|tibdex)/backport", re.I)


def check_triggers(work_tree: Path | None) -> list[Check]:
    """A warning for each of our workflows that needs `pull_request_target` to pick after a merge."""
    if not work_tree:
        return []
    warnings = []
    for path in sorted(work_tree.glob(".github/workflows/backport*.y*ml")):
        if not path.is_file():
            continue
        text = path.read_text("utf-8", errors="replace")
        if _OTHER_TOOL.search(text):
            continue
        if _BLOCKED_TRIGGER.search(text) and not _PUSH_TRIGGER.search(text):
            message = (
                f"{path.name} runs on `pull_request_target`, which public repositories block by default."
            )
            fix = (
                "Delete the file and run `backport init --workflow merge`, "
                "or allow the trigger in Settings > Actions > Policies."
            )
            warnings.append(Check("workflow", "warning", message, fix))
    return warnings
