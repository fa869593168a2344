"""A scripted Azure Pipelines bot, which answers `/azp run` on the stand-in."""

from collections.abc import Mapping, Sequence

from backport.demo.checks import Attempt
from backport.demo.project import Note, Project, Request

APP = "azure-pipelines"
_COMMAND = "/azp run "


class Azure:
    """Starts check runs when a comment asks for them."""

    def __init__(self, project: Project, scripts: Mapping[str, Sequence[str]]) -> None:
        """`scripts` gives each pipeline's conclusions, one for each run. The last one repeats."""
        self._project = project
        self._scripts = {name: list(script) for name, script in scripts.items()}
        self._running: list[Attempt] = []
        project.listeners.append(self._on_comment)

    def start(self, pull: Request, *names: str) -> None:
        """Start these pipelines on the pull request's head."""
        checks = self._project.checks
        suite = checks.suite(self._project.ends(pull).head, APP)
        self._running += [checks.start(suite, name) for name in names]

    def finish(self) -> None:
        """End each run with the next conclusion in its script."""
        while self._running:
            run = self._running.pop()
            script = self._scripts[run.name]
            conclusion = script.pop(0) if len(script) > 1 else script[0]
            self._project.checks.end(run, conclusion)

    def _on_comment(self, pull: Request, note: Note) -> None:
        if not note.body.startswith(_COMMAND) or note.author.endswith("[bot]"):
            return
        asked = [name.strip() for name in note.body.removeprefix(_COMMAND).split(",")]
        known = [name for name in asked if name in self._scripts]
        if note.author not in self._project.writers:
            text = f"Commenter does not have sufficient privileges for PR {pull.number}"
        elif known:
            self.start(pull, *known)
            text = f"Azure Pipelines successfully started running {len(known)} pipeline(s)."
        else:
            text = "No pipelines are associated with this pull request."
        self._project.comment(pull, f"<samp>\n{text}<br>\n\n</samp>", f"{APP}[bot]")
