"""A seeded repository: many files, a busy main branch, and labelled PRs that apply to the release."""

import random
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from backport.demo.project import Project, Request
from backport.git.process import Runner

RELEASE, BRANCH = "1.24", "rel-1.24"
_WORDS = "cache socket parser buffer token frame index queue session header stream record shard lease".split()  # noqa: SIM905
_FUNCTIONS = 8  # in a file. PRs edit the first half, other commits the second, and the release the top line.


class Size(NamedTuple):
    files: int = 10_000
    commits: int = 2_000
    pulls: int = 50


def build(path: Path, size: Size, seed: int = 1) -> Project:
    project, chance = Project(path), random.Random(seed)
    labelled = set(chance.sample(range(1, size.commits + 1), size.pulls))
    with subprocess.Popen(["git", "-C", path, "fast-import", "--quiet"], stdin=subprocess.PIPE) as importer:
        importer.stdin.writelines(text.encode() for text in _history(size, labelled, chance))
    Runner(project.path).run("repack", "-adfq")
    for number, commit in enumerate(project.repo.log(project.tip("main"), oldest_first=True)):
        if number in labelled:
            title, ends = commit.subject.rpartition(" (#")[0], (commit.parents[0], commit.sha)
            merged = {"state": "MERGED", "merge_commit": commit.sha, "final": ends, "landed": [commit.sha]}
            project.pulls[number] = Request(number, title, "gone", "main", "ada", project.now(), **merged)
            project.label(project.pulls[number], f"release:{RELEASE}")
    return project


def _path(file: int) -> str:
    return f"src/area{file // 1000}/part{file // 50 % 20}/module{file}.py"


def _name(file: int, function: int) -> str:
    return f"{_WORDS[(file + function) % len(_WORDS)]}_step_{file}_{function}"


def _original(file: int) -> list[str]:
    functions = (
        f"def {_name(file, n)}(value, limit={n}):\n    result = value * {file + n}\n"
        "    return min(result, limit)\n\n\n"
        for n in range(_FUNCTIONS)
    )
    return [f'"""Module {file}."""\n\n\n', *functions]


def _history(size: Size, labelled: set[int], chance: random.Random) -> Iterator[str]:
    def commit(
        branch: str, time: int, message: str, files: dict[int, list[str]], extra: str = ""
    ) -> Iterator[str]:
        who = f"Dev {time % 40} <dev{time % 40}@example.com> {1_700_000_000 + time * 600} +0000"
        yield f"commit refs/heads/{branch}\nauthor {who}\ncommitter {who}\n"
        yield f"data {len(message)}\n{message}\n{extra}"
        for file, parts in files.items():
            text = "".join(parts)
            yield f"M 100644 inline {_path(file)}\ndata {len(text)}\n{text}\n"

    yield from commit("main", 0, "Start\n", {file: _original(file) for file in range(size.files)})
    for n in range(20):
        file = chance.randrange(size.files)
        changed = {file: [f'"""Module {file}, patch {n}."""\n\n\n', *_original(file)[1:]]}
        yield from commit(BRANCH, n + 1, f"Prepare patch {n}\n", changed, "from refs/heads/main\n" * (n == 0))
    current: dict[int, list[str]] = {}
    for number in range(1, size.commits + 1):
        touched = chance.sample(range(size.files), chance.randint(1, 3))
        for file in touched:
            parts = current.setdefault(file, _original(file))
            at = chance.randint(1, 4) if number in labelled else chance.randint(5, _FUNCTIONS)
            callee = _name(
                chance.randrange(size.files), chance.randrange(_FUNCTIONS)
            )  # often in another file
            added = f"    checked_{number} = {callee}(result)\n    result += checked_{number}\n    return"
            parts[at] = parts[at].replace("    return", added)
            if number not in labelled and chance.random() < 0.3:
                parts.append(f"def helper_{number}_{file}(value):\n    return value + {number}\n\n\n")
        topic = " ".join(chance.sample(_WORDS, 2))
        message = f"Mend the {topic} in module {touched[0]} (#{number})\n\nIt was left open.\n"
        yield from commit("main", number, message, {file: current[file] for file in touched})
