"""Works out why a push failed, from what git and the refuser printed."""

import re
from enum import Enum, unique

from backport.errors import GitError, excerpt
from backport.git.process import FATAL

_WORKFLOW_TOKEN = (
    "Use a token that may change workflows: the `workflow` scope (`gh auth refresh -s workflow`), or the "
    "Workflows permission. A workflow's GITHUB_TOKEN never may."
)


@unique
class Cause(Enum):
    """Why a push was refused. Its value is the hint."""

    BRANCH_MOVED = "Someone else changed the branch. Run the command again."
    WORKFLOW_PERMISSION = (
        f"{_WORKFLOW_TOKEN} GitHub can require this even if no pick changes a "
        "workflow, when the branch's workflows differ from the default branch's."
    )
    WORKFLOW_TIMEOUT = (
        "GitHub timed out while it checked the push for workflow changes. Run the "
        f"command again. If the timeout repeats: {_WORKFLOW_TOKEN}"
    )
    SIGNATURES = (
        "The branch requires signed commits. Set commit.gpgSign and user.signingKey, with a "
        "key that is registered for the committer. If the pull request is open, then run `pick --rebuild`."
    )
    LARGE_FILE = "A file is larger than GitHub allows. Leave that change out, or store the file in Git LFS."
    LFS = (
        "Git LFS could not complete the push. Install git-lfs, run `git lfs install` and "
        "`git lfs fetch --all`, and check the repository's LFS quota."
    )
    SECRET = (
        "Push protection found a secret in a pick. Follow the link in the message, or leave that change out."
    )
    PRIVATE_EMAIL = (
        "The commits would publish a private email address. Set user.email to your no-reply address."
    )
    PROTECTION = (
        "Branch protection or a ruleset covers the work branch. Exclude the work branches "
        "from it, or give them another name with `branch` or `each_branch` in [backport.pull_request]."
    )
    PROTECTED_NAME = (
        "Branch protection or a ruleset covers a branch of this name. Let this account bypass the rule, "
        "or use the token of one that may."
    )
    PROTECTED_TAG = (
        "A ruleset covers this tag: let this account bypass it, or use the token of one that may. If an "
        "immutable release once had the tag, GitHub never accepts it, so choose a new version."
    )
    SERVER_HOOK = "A hook on the server refused the push. Follow its message, or ask an administrator."
    LOCAL_HOOK = (
        "Your local pre-push hook refused the push. Fix what it reports, or run in a clone without that hook."
    )
    ARCHIVED = "The repository is archived. Unarchive it, or choose another with --remote."
    ACCESS = (
        "The token or key needs write access; in a workflow, `contents: write`. Without write "
        "access, `pick` can use --fork."
    )
    CONNECTION = "Check the network and the remote's URL. Running the command again is safe."
    UNKNOWN = (
        "Fix the cause that git names, and run the command again. `backport doctor` checks "
        "permissions and rules."
    )


# Git's own summary of a rejected ref, when someone else pushed first.
_BRANCH_MOVED = re.compile(
    "fetch first|non-fast-forward|stale info|cannot lock ref|failed to update ref|already exists"
    "|incorrect old value"
)
# What the server says. The first that matches counts: GH006 and GH013 head many kinds of violation.
_SERVER_MESSAGES = {
    Cause.WORKFLOW_TIMEOUT: r"unable to determine if workflow can be created or updated",
    Cause.WORKFLOW_PERMISSION: r"refusing to allow .* workflow",
    Cause.SIGNATURES: r"(verified|valid) signatures?|(must|to) be signed|signed commits|unsigned commit",
    Cause.LARGE_FILE: r"\bGH001\b|exceeds GitHub's file size limit",
    Cause.LFS: r"\bGH008\b|Git LFS|LFS objects?\b",
    Cause.SECRET: r"\bGH009\b|push protection|cannot contain secrets",
    Cause.PRIVATE_EMAIL: r"\bGH007\b|email privacy",
    Cause.PROTECTION: r"\bGH0(03|06|13)\b|protected (branch|ref)|rule violations",
    Cause.ARCHIVED: r"was archived",
    Cause.ACCESS: r"permission denied|permission to \S+ denied|write access .* not granted",
    Cause.SERVER_HOOK: r"hook declined",
    Cause.CONNECTION: r"internal server error",
}
# What git says when it cannot start or finish the transfer.
_TRANSPORT_MESSAGES = {
    Cause.ARCHIVED: r"was archived",
    Cause.ACCESS: r"permission denied|permission to \S+ denied|write access|returned error: 40[134]"
    r"|authentication failed|could not read (username|password)|repository .*not found|read.only",
    Cause.CONNECTION: r"unable to access|RPC failed|hung up|could not read from remote|timed out",
}
_TRANSFER_FAILED = re.compile(r"^(error: RPC failed|fatal: the remote end hung up)", re.M | re.I)
# Git LFS uploads from a pre-push hook. Its progress line is no sign of a failure.
_LFS_FAILED = re.compile(
    r"git-lfs|git lfs|LFS upload|^batch (response|request):|missing or corrupt local objects", re.M | re.I
)
_REF_STATUS = re.compile(r"!\t[^\t]*\t(.*)")
_PORCELAIN_FRAME = re.compile(r"To \S+|Done")


class PushRefused(GitError):
    """A push was not accepted."""

    def __init__(self, message: str, cause: Cause) -> None:
        super().__init__(message, cause.value)
        self.cause = cause

    @property
    def branch_moved(self) -> bool:
        """Whether someone else pushed first."""
        return self.cause is Cause.BRANCH_MOVED

    @property
    def changes_workflow(self) -> bool:
        """Whether GitHub refused because the token may not change a workflow file."""
        return self.cause is Cause.WORKFLOW_PERMISSION


def push_refusal(action: str, code: int, output: str, errors: str) -> PushRefused:
    """The error for a failed `git push --porcelain`. `action` completes the sentence "Cannot ...".

    A pre-push hook shares git's stdout and stderr, and the server's lines start with `remote:`.
    """
    statuses = []
    printed = []
    for line in output.splitlines():
        status = _REF_STATUS.fullmatch(line)
        if status:
            statuses.append(status[1])
        elif not _PORCELAIN_FRAME.fullmatch(line):
            printed.append(line)
    printed += errors.splitlines()
    if statuses:
        cause = _cause_of_rejection(statuses, printed)
    else:
        cause = _cause_without_status(code, "\n".join(printed))
    if cause is Cause.BRANCH_MOVED:  # git's advice to pull does not apply to a work branch
        printed = [line for line in printed if not line.startswith("hint:")]
    lines = [line.strip() for line in [*statuses, *printed]]
    text = " ".join(line for line in lines if line not in ("", "remote:"))
    return PushRefused(f"Cannot {action}: {excerpt(text)}", cause)


def _cause_of_rejection(statuses: list[str], printed: list[str]) -> Cause:
    """The cause when the ref itself was rejected. Any local hook has passed, so its output is ignored."""
    summary = "\n".join(statuses)
    if _BRANCH_MOVED.search(summary):
        return Cause.BRANCH_MOVED
    from_server = [line for line in printed if line.startswith("remote:") and "warning:" not in line]
    return _first_match(_SERVER_MESSAGES, "\n".join([*from_server, summary]))


def _cause_without_status(code: int, text: str) -> Cause:
    """The cause when the push ended before the server judged the ref."""
    if code == FATAL or _TRANSFER_FAILED.search(text):
        return _first_match(_TRANSPORT_MESSAGES, text)
    if _LFS_FAILED.search(text):
        return Cause.LFS
    if "error: failed to push some refs" in text and "error: src refspec" not in text:
        return Cause.LOCAL_HOOK  # git has no message of its own for this
    return Cause.UNKNOWN


def _first_match(patterns: dict[Cause, str], text: str) -> Cause:
    for cause, pattern in patterns.items():
        if re.search(pattern, text, re.I):
            return cause
    return Cause.UNKNOWN
