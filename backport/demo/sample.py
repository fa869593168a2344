"""The demo's repository: a small program, a release branch, and a week of pull requests."""

from pathlib import Path

from backport.demo.project import Project

_CACHE = '''"""A small cache."""

import time


def lookup(store, key):
    entry = store.get(key)
    return entry and entry.value


def insert(store, key, entry):
    entry.created = time.time()
    store[key] = entry
'''
_PARSER = "def parse(text):\n    return [line.split() for line in text.splitlines()]\n"


def build(path: Path) -> Project:
    project = Project(path)
    project.commit("main", "Start", {"cache.py": _CACHE, "parser.py": _PARSER, "net.py": "TIMEOUT = 5\n"})
    project.branch("rel-1.24")
    project.tag("v1.24.0", "rel-1.24")

    def edit(name: str, old: str, new: str) -> dict[str, str]:
        return {name: (project.read("main", name) or "").replace(old, new)}

    project.land("Skip blank lines in the parser", edit("parser.py", "splitlines()", "splitlines() if line"))
    project.land("Add a plugin API", {"plugins.py": "PLUGINS = []\n"}, labels=[])
    expiry = "if entry and entry.created + 60 > time.time():\n        return entry.value\n    return None"
    project.land("Expire cache entries", edit("cache.py", "return entry and entry.value", expiry), labels=[])
    project.land("Keep entries at the expiry boundary", edit("cache.py", "60 >", "60 >="), author="grace")
    retries = {"net.py": "TIMEOUT = 5\nRETRIES = 3\n"}
    project.land("Retry on time-outs", retries, {"net.md": "Three tries.\n"}, method="rebase", author="alan")
    project.open("Speed up start-up", {"start.py": "LAZY = True\n"}, draft=True)
    return project


def land_late_fix(project: Project) -> None:
    """A fix for a picked change, which nobody labels."""
    fix = {"parser.py": (project.read("main", "parser.py") or "").replace("if line", "if line.strip()")}
    project.land("Skip lines of spaces too", fix, labels=[], body="Fixes a regression from #1.")
