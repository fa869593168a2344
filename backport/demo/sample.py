"""The demo's project: a small program, a release branch, a week of pull requests, and a scripted CI bot."""

from collections.abc import Mapping, Sequence

from backport.demo.project import Attempt, Note, Project, Request

BROKEN_FIX = "Tell plugins about time-outs"

_CACHE = '''"""A small cache."""

import time


def lookup(store, key):
    entry = store.get(key)
    return entry and entry.value


def insert(store, key, entry):
    entry.created = time.time()
    store[key] = entry
'''
_CHANGELOG = "# Changelog\n\n## 1.24.0 (2026-01-15)\n\n* Add a cache.\n"
_PARSER = "def parse(text):\n    return [line.split() for line in text.splitlines()]\n"

APP = "azure-pipelines"
_COMMAND = "/azp run "


def fill(project: Project) -> None:
    """Give an empty project the sample's history and pull requests."""
    code = {"cache.py": _CACHE, "parser.py": _PARSER, "net.py": "TIMEOUT = 5\n"}
    project.commit("main", "Start", {**code, "VERSION": "1.23.0\n"})
    project.tag("v1.23.0", "main")
    project.commit("main", "Release 1.24.0", {"VERSION": "1.24.0\n", "CHANGELOG.md": _CHANGELOG})
    project.branch("rel-1.24")
    project.tag("v1.24.0", "rel-1.24")

    skip_blank = _edit(project, "parser.py", "splitlines()", "splitlines() if line")
    project.land("Skip blank lines in the parser", skip_blank)
    project.land("Add a plugin API", {"plugins.py": "PLUGINS = []\n"}, labels=[])

    # The second of these two conflicts without the first, which has no label.
    check_age = "if entry and entry.created + 60 > time.time():\n        return entry.value\n    return None"
    expire = _edit(project, "cache.py", "return entry and entry.value", check_age)
    project.land("Expire cache entries", expire, labels=[])
    boundary = _edit(project, "cache.py", "60 >", "60 >=")
    project.land("Keep entries at the expiry boundary", boundary, author="grace")

    retries = {"net.py": "TIMEOUT = 5\nRETRIES = 3\n"}
    project.land("Retry on time-outs", retries, {"net.md": "Three tries.\n"}, method="rebase", author="alan")
    project.open("Speed up start-up", {"start.py": "LAZY = True\n"}, draft=True)


def land_late_fix(project: Project) -> None:
    """Merge a fix for a picked change, without a release label."""
    fix = _edit(project, "parser.py", "if line", "if line.strip()")
    project.land("Skip lines of spaces too", fix, labels=[], body="Fixes a regression from #1.")


def land_broken_fix(project: Project) -> None:
    """Merge a labelled fix that applies cleanly, but needs the plugin API, and one that works."""
    uses_plugins = _edit(
        project, "net.py", "TIMEOUT", "from plugins import PLUGINS\n\nHOOKS = list(PLUGINS)\nTIMEOUT"
    )
    project.land(BROKEN_FIX, uses_plugins)
    project.land("Describe the cache", _edit(project, "cache.py", "A small cache", "A cache that expires"))


def land_hotfix(project: Project) -> None:
    """Merge a fix into the release branch, which `main` lacks."""
    project.land("Fix the crash on exit", {"shutdown.py": "FLUSH_FIRST = True\n"}, base="rel-1.24", labels=[])


def _edit(project: Project, path: str, old: str, new: str) -> dict[str, str]:
    """A file of `main`, with some text replaced."""
    content = project.read("main", path) or ""
    return {path: content.replace(old, new)}


class Azure:
    """A scripted Azure Pipelines bot, which starts check runs when a comment says `/azp run`."""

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
