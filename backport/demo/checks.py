"""Checks on the stand-in: check runs, commit statuses and runs of GitHub Actions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from backport.demo.graphql import Forbidden, connection
from backport.model import CommitId, Json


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
    workflow_id: int = 0  # the same for all runs of one workflow file
    file: str = ""  # the name of that file
    app_id: int = 1
    app_is_hidden: bool = False  # as an organization's internal app is

    @property
    def latest(self) -> list["Attempt"]:
        """The latest attempt of each check."""
        return _latest(self.runs)

    @property
    def conclusion(self) -> str | None:
        """None while it is running. Otherwise the first in the alphabet, so FAILURE wins over SUCCESS."""
        if self.outcome:
            return self.outcome
        if any(run.conclusion is None for run in self.latest):
            return None
        return min((run.conclusion for run in self.latest if run.conclusion), default=None)

    @property
    def updated(self) -> str:
        changes = [run.ended or run.started for run in self.runs]
        return max([self.created, *changes])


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
    """The checks of all commits of a project."""

    def __init__(self, now: Callable[[], str], next_id: Callable[[], int]) -> None:
        self._now = now
        self._next_id = next_id
        self.suites: dict[CommitId, list[Suite]] = {}
        self.statuses: dict[CommitId, list[Attempt]] = {}
        self._workflow_ids: dict[str, int] = {}
        self.required: list[str] = []  # by classic branch protection
        self.auto_merge_refusal = ""  # if set, enabling auto-merge fails with this message

    def add_suite(self, sha: CommitId, app: str, workflow: str = "", file: str = "") -> Suite:
        """A new suite on a commit. `file` tells apart workflows that have the same name."""
        workflow_id = self._workflow_ids.setdefault(file or workflow, len(self._workflow_ids) + 1)
        created = Suite(self._next_id(), app, self._now(), workflow, workflow_id=workflow_id)
        created.file = file or f"{workflow}.yml"
        self.suites.setdefault(sha, []).append(created)
        return created

    def suite_by_node_id(self, node_id: str) -> Json | None:
        """The GraphQL object of a suite."""
        for suites in self.suites.values():
            for suite in suites:
                if node_id == f"CS_{suite.id}":
                    return self._suite_node(suite)
        return None

    def suite(self, sha: CommitId, app: str, workflow: str = "") -> Suite:
        """An app's suite on a commit. It is created if there is none."""
        suites = self.suites.setdefault(sha, [])
        for suite in reversed(suites):
            if suite.app == app and suite.workflow == workflow:
                return suite
        return self.add_suite(sha, app, workflow)

    def start(self, suite: Suite, name: str) -> Attempt:
        run = Attempt(self._next_id(), name, self._now())
        suite.runs.append(run)
        return run

    def end(self, run: Attempt, conclusion: str) -> None:
        run.conclusion = conclusion
        run.ended = self._now()

    def set_status(self, sha: CommitId, name: str, state: str, creator: str) -> None:
        update = Attempt(self._next_id(), name, self._now(), conclusion=state, creator=creator)
        self.statuses.setdefault(sha, []).append(update)

    def of_commit(self, sha: CommitId) -> Json:
        """The fields of a GraphQL `Commit` that are about checks."""
        suites = self.suites.get(sha, [])
        contexts = []
        for suite in suites:
            contexts += [self._run_node(suite, run) for run in suite.latest]
        contexts += [self._status_node(status) for status in _latest(self.statuses.get(sha, []))]
        return {
            "statusCheckRollup": {"contexts": partial(connection, contexts)} if contexts else None,
            "checkSuites": partial(connection, [partial(self._suite_node, suite) for suite in suites]),
        }

    def _suite_node(self, suite: Suite) -> Json:
        def runs(filterBy: Json, **page: Any) -> Json:
            found = [run for run in suite.runs if run.conclusion in filterBy["conclusions"]]
            return connection([self._run_node(suite, run) for run in found], **page)

        def app() -> Json:
            if suite.app_is_hidden:
                raise Forbidden("Resource not accessible by integration")
            return {"slug": suite.app, "databaseId": suite.app_id}

        workflow_run = {
            "databaseId": suite.id,
            "url": link(suite.id),
            "event": suite.event,
            "updatedAt": suite.updated,
            "workflow": {
                "databaseId": suite.workflow_id,
                "name": suite.workflow,
                "resourcePath": f"/actions/workflows/{suite.file}",
            },
        }
        return {
            "__typename": "CheckSuite",
            "id": f"CS_{suite.id}",
            "databaseId": suite.id,
            "status": "COMPLETED" if suite.conclusion else "IN_PROGRESS",
            "conclusion": suite.conclusion,
            "createdAt": suite.created,
            "app": app,
            "workflowRun": workflow_run if suite.workflow else None,
            "checkRuns": runs,
        }

    def _run_node(self, suite: Suite, run: Attempt) -> Json:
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
            "checkSuite": partial(self._suite_node, suite),
        }

    def _status_node(self, status: Attempt) -> Json:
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


def _latest(attempts: list[Attempt]) -> list[Attempt]:
    by_name = {attempt.name: attempt for attempt in attempts}
    return list(by_name.values())


def link(number: int) -> str:
    """The URL of a run's page."""
    return f"https://ci.example/{number}"
