"""The writes of `ci` that are no comments."""

from backport.errors import HubError, NeedsPerson
from backport.github.checks import Workflow, seconds
from backport.github.client import GitHubClient
from backport.model import Pull

MERGE_METHODS = ("squash", "merge", "rebase")
_AUTO_MERGE_REFUSALS = {
    "is in clean status": "Nothing is left to wait for. Merge it yourself.",
    "is in unstable status": "No required check or review is left to wait for. Merge it yourself once green.",
    "protected branch rules not configured": "Require a check or a review on the branch, or merge by hand.",
    "auto merge is not allowed": "Turn on Settings > General > 'Allow auto-merge'.",
    "not allowed": "Choose a merge method that the repository allows, as in --auto-merge merge.",
}


def rerun_failed_jobs(github: GitHubClient, run: Workflow) -> None:
    def restarted() -> bool:
        now = github.get(f"actions/runs/{run.id}", f"show the run of {run.name}")
        return bool(now["status"] != "completed" or seconds(now["updated_at"]) > run.changed)

    try:
        github.write("POST", f"actions/runs/{run.id}/rerun-failed-jobs", {}, f"rerun {run.name}", restarted)
    except HubError as error:
        if error.status != 403:
            raise
        if not restarted():  # else someone was quicker
            hint = "The token needs `actions: write`, and a run can be rerun for 30 days, 50 times."
            raise HubError(error.message, hint, error.status) from None


def allowed_method(github: GitHubClient) -> str:
    keys = {"squash": "squashMergeAllowed", "merge": "mergeCommitAllowed", "rebase": "rebaseMergeAllowed"}
    allowed = github.repository(" ".join(keys.values()))
    return next((method for method in MERGE_METHODS if allowed[keys[method]]), "merge")


def enable_auto_merge(github: GitHubClient, pull: Pull, method: str) -> None:
    """For this head only. GitHub refuses when it could merge at once, and we never do that instead."""
    given = f'pullRequestId: "{pull.id}", mergeMethod: {method.upper()}, expectedHeadOid: "{pull.head_sha}"'
    mutation = f"mutation {{ enablePullRequestAutoMerge(input: {{{given}}}) {{ clientMutationId }} }}"
    try:
        github.query(mutation, f"turn on auto-merge for #{pull.number}")
    except HubError as error:
        for words, hint in _AUTO_MERGE_REFUSALS.items():
            if words in error.message.lower():
                raise NeedsPerson(error.message, hint) from None
        raise
