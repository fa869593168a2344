"""What the tests add to the demo's checks: runs of GitHub Actions, commit statuses and required checks."""

from dataclasses import dataclass

from backport.demo import project
from backport.demo.project import Attempt


@dataclass
class Suite(project.Suite):
    """With `workflow`, a run of GitHub Actions."""

    workflow: str = ""
    event: str = "pull_request"
    outcome: str | None = None  # a conclusion that does not follow from its runs
    workflow_id: int = 0  # the same for all runs of one workflow file
    file: str = ""  # the name of that file
    app_id: int = 1
    app_is_hidden: bool = False  # as an organization's internal app is

    @property
    def conclusion(self):
        return self.outcome or super().conclusion

    @property
    def updated(self) -> str:
        changes = [run.ended or run.started for run in self.runs]
        return max([self.created, *changes])


@dataclass
class Status(Attempt):
    """One update of a commit status."""

    creator: str = ""


class Checks(project.Checks):
    def __init__(self, now, next_id):
        super().__init__(now, next_id)
        self.statuses = {}  # by commit
        self._workflow_ids = {}
        self.required = []  # by classic branch protection
        self.required_apps = {}  # the ids of the apps from which it wants some of those
        self.auto_merge_refusal = ""  # if set, enabling auto-merge fails with this message

    def add_suite(self, sha, app, workflow="", file=""):
        """A new suite on a commit. `file` tells apart workflows that have the same name."""
        suite = Suite(self._next_id(), app, self._now(), workflow=workflow, file=file or f"{workflow}.yml")
        suite.workflow_id = self._workflow_ids.setdefault(file or workflow, len(self._workflow_ids) + 1)
        self.suites.setdefault(sha, []).append(suite)
        return suite

    def suite(self, sha, app, workflow=""):
        for suite in reversed(self.suites.get(sha, [])):
            if suite.app == app and suite.workflow == workflow:
                return suite
        return self.add_suite(sha, app, workflow)

    def all_suites(self):
        return [suite for suites in self.suites.values() for suite in suites]

    def set_status(self, sha, name, state, creator):
        update = Status(self._next_id(), name, self._now(), conclusion=state, creator=creator)
        self.statuses.setdefault(sha, []).append(update)

    def latest_statuses(self, sha):
        return list({status.name: status for status in self.statuses.get(sha, [])}.values())
