import time
from types import SimpleNamespace

import pytest

from backport.commands import ci as command


class Stage:
    """An open backport PR, a clock that tests can move, and `backport ci`."""

    def __init__(self, world, monkeypatch):
        self.world, self.checks, self.ahead = world, world.checks, 0
        self.pull = world.open("Picks", {"src/a.txt": "a"}, base="rel-1.24")
        self.between_polls = lambda: None
        real = time.time
        monkeypatch.setattr(time, "time", lambda: real() + self.ahead)
        monkeypatch.setattr(command, "time", SimpleNamespace(monotonic=lambda: self.ahead, sleep=self._sleep))

    def _sleep(self, seconds):
        self.ahead += seconds
        self.between_polls()

    def wait(self, minutes):
        self.ahead += minutes * 60

    @property
    def head(self):
        return self.world.tip(self.pull.head)

    def push(self):
        self.wait(5)
        self.world.commit(self.pull.head, "More", {"more.txt": str(self.ahead)})
        self.checks.suite(self.head, "some-app")

    def report(self, name, conclusion, app="azure-pipelines", workflow="", sha=None):
        run = self.checks.start(self.checks.suite(sha or self.head, app, workflow), name)
        if conclusion:
            self.checks.end(run, conclusion)
        return run

    def job(self, name, conclusion, workflow="CI", **more):
        return self.report(name, conclusion, "github-actions", workflow, **more)

    def say(self, author, body):
        return self.world.comment(self.pull, body, author)

    @property
    def sent(self):
        return [note.body for note in self.pull.comments if note.author == "release-manager"]

    def ci(self, *args, code):
        [report] = self.world.json("ci", self.pull.number, *args, code=code)["pull_requests"]
        report["by_name"] = {check["name"]: check for check in report["checks"]}
        return report

    def text(self, *args, code):
        return self.world.run("ci", self.pull.number, *args, code=code).out


@pytest.fixture
def stage(world, monkeypatch):
    return Stage(world, monkeypatch)
