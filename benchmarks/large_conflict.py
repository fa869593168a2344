"""Measures the peak memory of `plan`, `resolve` and `continue` for a conflict in one large file.

    python benchmarks/large_conflict.py [--megabytes 50]

Each figure is the peak of the largest process, which may be git. It needs Linux.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import git

_LAUNCHER = """
import resource, subprocess, sys
done = subprocess.run(sys.argv[1:], stdin=subprocess.DEVNULL, capture_output=True)
if done.returncode > 1:
    sys.exit(done.stderr.decode()[-2000:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
"""
_LINE_BYTES = 64


def content(megabytes: int, word: str, *, binary: bool) -> bytes:
    """The same random lines each time, with `word` in the middle."""
    half = random.Random(0).randbytes(megabytes * 250_000).hex("\n", _LINE_BYTES // 2).encode()
    start = b"\0" if binary else b""
    return start + half + f"\n{word}\n".encode() + half[::-1] + b"\n"


def make_conflict(clone: Path, megabytes: int, *, binary: bool) -> None:
    git(clone, "init", "-q", "-b", "main")
    git(clone, "config", "user.name", "Benchmark")
    git(clone, "config", "user.email", "benchmark@example.invalid")
    for branch, word in (("main", "base"), ("rel-1.0", "release"), ("main", "fix")):
        if word != "base":
            git(clone, "checkout", "-q", *(["-b", branch] if branch != "main" else [branch]))
        (clone / "data.txt").write_bytes(content(megabytes, word, binary=binary))
        git(clone, "add", "data.txt")
        git(clone, "commit", "-qm", f"Write {word}")


def peak_megabytes(clone: Path, *args: str | Path) -> str:
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "backport", *map(os.fspath, args)]
    return subprocess.run(command, cwd=clone, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=50)
    megabytes = parser.parse_args().megabytes
    for kind in ("text", "binary"):
        with tempfile.TemporaryDirectory() as folder:
            clone = Path(folder, "clone")
            worktree = Path(folder, "worktree")
            clone.mkdir()
            make_conflict(clone, megabytes, binary=kind == "binary")
            pick = (git(clone, "rev-parse", "main"), "--offline", "--branch", "rel-1.0", "--source", "main")
            print(f"{kind}, plan: {peak_megabytes(clone, 'plan', *pick)} MB")
            print(f"{kind}, resolve: {peak_megabytes(clone, 'resolve', *pick, '--worktree', worktree)} MB")
            (worktree / "data.txt").write_bytes(content(megabytes, "both", binary=kind == "binary"))
            print(f"{kind}, continue: {peak_megabytes(clone, 'continue')} MB")


if __name__ == "__main__":
    main()
