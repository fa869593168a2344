"""The advice in the description of a conflict draft.

Like all notes, it has no `#12`, SHA or URL: after a squash, tools would read those as picked.
"""

from collections.abc import Callable, Iterable

from backport.model import Change
from backport.picking.plan.decision import ConflictDetails
from backport.picking.plan.drafts import NewDraft
from backport.views.text import markdown, terminal

_MAX_LISTED = 20
_WIDTH = 200

# Names some changes in a way that links to them, and claims none.
NameChanges = Callable[[Iterable[Change]], str]


def advice(draft: NewDraft, branch: str, name_changes: NameChanges) -> list[str]:
    """What conflicts, how to finish the draft, and what else might resolve the conflict."""
    conflicts = [f"{markdown.code(each.path, _WIDTH)} ({each.kind})" for each in draft.pick.conflicts]
    paths = terminal.short_list(conflicts, _MAX_LISTED)
    lines = [
        f"- This change conflicts with {markdown.code(branch)} in {paths}.",
        "- To finish it, edit the files on this branch: keep the right lines, and remove the conflict "
        "markers. Then mark the pull request ready for review.",
    ]
    if draft.pick.checklist:
        lines.append(
            "- Some conflicts have no markers. A new file at the top of the repository, whose name starts "
            "with `BACKPORT-CONFLICT`, lists them. Check those paths, and then delete that file."
        )
    if draft.decision.conflict:
        lines += _remedies(draft.decision.conflict, name_changes)
    lines.append("- If you close this draft, no other is opened for the change.")
    return lines


def _remedies(details: ConflictDetails, name_changes: NameChanges) -> list[str]:
    lines = []
    if details.whole_prerequisites:
        verdict = "Recommended: pick" if details.remedy == "prerequisites" else "It applies cleanly after"
        names = name_changes(details.whole_prerequisites.changes)
        lines.append(f"- {verdict} its prerequisites, which `--with-prerequisites` takes: {names}.")
    elif details.prerequisites or details.suspects:
        names = name_changes(details.prerequisites or details.suspects)
        lines.append(f"- These changes edited the conflicting lines: {names}.")
    if details.proposal:
        verdict = "Recommended: start from the" if details.remedy == "proposal" else "There is a"
        rules = [markdown.code(rule, _WIDTH) for rule in dict.fromkeys(details.proposal.rules.values())]
        lines.append(
            f"- {verdict} proposal with {details.proposal.confidence} confidence, which "
            f"`resolve --use-proposal` shows: {terminal.short_list(rules, _MAX_LISTED)}."
        )
    return lines
