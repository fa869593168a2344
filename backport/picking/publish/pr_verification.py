"""What a backport PR's description says about `--verify`. It holds only for the tree that was built."""

from typing import NamedTuple

from backport import marks
from backport.errors import redact
from backport.picking.publish import pr_body
from backport.picking.publish.commits import CommittedBranch
from backport.views.text import markdown

_COMMAND_WIDTH = 200
_NOTES = {
    "passed": "- Verified: {command} passes on commit {commit}.",
    "failed": "- Not verified: {command} fails on commit {commit}.",
    "base-failed": "- Not verified: {command} fails on commit {commit}, and also without the picks.",
}


class VerificationLines(NamedTuple):
    """The note for people, and the mark for later runs."""

    notes: list[str]
    marks: list[str]


def describe_verification(committed: CommittedBranch, old_body: str) -> VerificationLines:
    """This run's result. Without one, what `old_body` says stays for as long as the tree is the same."""
    tree = committed.plan.state.tree
    verification = committed.plan.verification
    if verification:
        command = markdown.code(redact(verification.command), _COMMAND_WIDTH)
        note = _NOTES[verification.state].format(command=command, commit=committed.tip[:10])
        return VerificationLines(
            [note], [marks.verified_mark(tree, verification.command, verification.state)]
        )
    for values in marks.read(old_body, "verified"):
        if values[:1] == [tree[: marks.VERIFIED_TREE_LENGTH]]:
            ours = pr_body.split_body(old_body).ours
            notes = [line for line in ours if line.startswith(("- Verified: ", "- Not verified: "))]
            return VerificationLines(notes, [marks.mark("verified", *values)])
    return VerificationLines([], [])
