"""A scripted Azure Pipelines, which answers `/azp run` on the stand-in."""

from collections.abc import Mapping, Sequence

from backport.demo.checks import Attempt
from backport.demo.project import Note, Project, Request

APP = "azure-pipelines"


class Azure:
    """`scripts` gives each pipeline's conclusions, run by run. The last one repeats."""

    def __init__(self, project: Project, scripts: Mapping[str, Sequence[str]]) -> None:
        self._project, self._scripts = project, {name: list(script) for name, script in scripts.items()}
        self._running: list[Attempt] = []
        project.listeners.append(self._hear)

    def start(self, pull: Request, *names: str) -> None:
        checks = self._project.checks
        suite = checks.suite(self._project.ends(pull)[1], APP)
        self._running += [checks.start(suite, name) for name in names]

    def finish(self) -> None:
        """End all runs, as time would."""
        while self._running:
            run = self._running.pop()
            script = self._scripts[run.name]
            self._project.checks.end(run, script.pop(0) if script[1:] else script[0])

    def _hear(self, pull: Request, note: Note) -> None:
        if not note.body.startswith("/azp run ") or note.author.endswith("[bot]"):
            return
        asked = [name.strip() for name in note.body.removeprefix("/azp run ").split(",")]
        known = [name for name in asked if name in self._scripts]
        if note.author not in self._project.writers:
            text = f"Commenter does not have sufficient privileges for PR {pull.number}"
        elif known:
            self.start(pull, *known)
            text = f"Azure Pipelines successfully started running {len(known)} pipeline(s)."
        else:
            text = "No pipelines are associated with this pull request."
        self._project.comment(pull, f"<samp>\n{text}<br>\n\n</samp>", f"{APP}[bot]")
