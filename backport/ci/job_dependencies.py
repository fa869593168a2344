"""Finds the jobs of GitHub Actions that may keep another job from running.

GitHub does not show a job's `needs`. A job is listed once those have ended, and is skipped if one failed.
"""

from collections.abc import Sequence

from backport.ci.report import Check

_CLOCK_TOLERANCE = 60  # seconds


def may_block_a_job(job: Check, counted: Sequence[Check], *, all_jobs_count: bool) -> bool:
    """Whether a job that must pass may be skipped, or not listed yet, because this one has not passed."""
    workflow = job.workflow
    if not workflow or not job.runs or job.state == "passed":
        return False
    skipped = [check for check in counted if check.workflow == workflow and check.skipped]
    if workflow.state == "running" and not workflow.needs_approval:
        return all_jobs_count or bool(skipped)
    failures = [run.changed for run in job.runs if run.state == "failed"]
    if not failures:
        return False
    return any(check.runs[-1].changed + _CLOCK_TOLERANCE >= min(failures) for check in skipped)
