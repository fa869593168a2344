"""Checks on the stand-in: check runs, commit statuses and runs of GitHub Actions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from backport.demo.graphql import connection
from backport.model import Json


@dataclass
class Suite:
    """One app's check runs on a commit. With `workflow`, a run of GitHub Actions."""

    id: int
    app: str
    created: str
    workflow: str = ""
    event: str = "pull_request"
    outcome: str | None = None  # a conclusion that does not follow from its runs
    runs: list["Attempt"] = field(default_factory=list)

    @property
    def latest(self) -> list["Attempt"]:
        return list({run.name: run for run in self.runs}.values())

    @property
    def conclusion(self) -> str | None:
        found = {run.conclusion for run in self.latest}
        return self.outcome or (None if None in found or not found else min(found - {None}, key=str))

    @property
    def updated(self) -> str:
        return max([self.created, *(run.ended or run.started for run in self.runs)])


@dataclass
class Attempt:
    """A check run, or one update of a commit status. No conclusion means that it is running."""

    id: int
    name: str
    started: str
    conclusion: str | None = None
    ended: str | None = None
    creator: str = ""


class Checks:
    def __init__(self, now: Callable[[], str], next_id: Callable[[], int]) -> None:
        self._now, self._next_id = now, next_id
        self.suites: dict[str, list[Suite]] = {}
        self.statuses: dict[str, list[Attempt]] = {}
        self.required: list[str] = []  # by classic branch protection
        self.auto_merge_refusal = ""

    def suite(self, sha: str, app: str, workflow: str = "") -> Suite:
        suites = self.suites.setdefault(sha, [])
        if not (found := [suite for suite in suites if (suite.app, suite.workflow) == (app, workflow)]):
            suites.append(Suite(self._next_id(), app, self._now(), workflow))
        return (found or suites)[-1]

    def start(self, suite: Suite, name: str) -> Attempt:
        suite.runs.append(run := Attempt(self._next_id(), name, self._now()))
        return run

    def end(self, run: Attempt, conclusion: str) -> None:
        run.conclusion, run.ended = conclusion, self._now()

    def set_status(self, sha: str, name: str, state: str, creator: str) -> None:
        self.statuses.setdefault(sha, []).append(
            Attempt(self._next_id(), name, self._now(), state, None, creator)
        )

    def of_commit(self, sha: str) -> Json:
        """The fields of a GraphQL `Commit`."""
        suites = self.suites.get(sha, [])
        statuses = {status.name: status for status in self.statuses.get(sha, [])}.values()
        contexts = [self._run(suite, run) for suite in suites for run in suite.latest]
        contexts += map(self._status, statuses)
        return {
            "statusCheckRollup": {"contexts": partial(connection, contexts)} if contexts else None,
            "checkSuites": partial(connection, [partial(self._suite, suite) for suite in suites]),
        }

    def _suite(self, suite: Suite) -> Json:
        def runs(filterBy: Json, **page: Any) -> Json:
            found = [run for run in suite.runs if run.conclusion in filterBy["conclusions"]]
            return connection([self._run(suite, run) for run in found], **page)

        workflow = {
            "databaseId": suite.id,
            "url": link(suite.id),
            "event": suite.event,
            "updatedAt": suite.updated,
        }
        return {
            "status": "COMPLETED" if suite.conclusion else "IN_PROGRESS",
            "conclusion": suite.conclusion,
            "createdAt": suite.created,
            "app": {"slug": suite.app},
            "workflowRun": {**workflow, "workflow": {"name": suite.workflow}} if suite.workflow else None,
            "checkRuns": runs,
        }

    def _run(self, suite: Suite, run: Attempt) -> Json:
        return {
            "__typename": "CheckRun",
            "id": f"CR_{run.id}",
            "name": run.name,
            "status": "COMPLETED" if run.conclusion else "IN_PROGRESS",
            "conclusion": run.conclusion,
            "startedAt": run.started,
            "completedAt": run.ended,
            "detailsUrl": link(run.id),
            "isRequired": run.name in self.required,
            "checkSuite": partial(self._suite, suite),
        }

    def _status(self, status: Attempt) -> Json:
        return {
            "__typename": "StatusContext",
            "id": f"SC_{status.id}",
            "context": status.name,
            "state": status.conclusion,
            "createdAt": status.started,
            "targetUrl": link(status.id),
            "creator": {"login": status.creator},
            "isRequired": status.name in self.required,
        }


def link(number: int) -> str:
    return f"https://ci.example/{number}"
