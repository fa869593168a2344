"""Measures how often `plan` names a missing symbol when a pick's known prerequisite is left out.

    python benchmarks/symbols.py REPO... [--source REV] [--commits N] [--limit N] [--seed N] [-v]

A case is two commits of a real history. The first defines a function or type that the project did not
define before, and the second calls it without defining it. The "release" is the parent of the first, and
the second must pick onto it cleanly: it applies, and cannot build. The cases come from the plain patterns
below and not from the product, so a name that the release has only in a comment, or as some unrelated
variable, is a case too.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from backport.commands.pick import plan
from backport.conflicts.trial import try_pick
from backport.git import FilePatch, Merger, Repository
from backport.git.process import Runner
from backport.model import CommitId
from backport.options import Options
from backport.picking.request import Request

# A line that starts a class, a struct or a function, in C or C++.
_C_DEFINITION = r"^(?:(?:class|struct) |[A-Za-z][\w:<>*& ]*[ *&:])(NAME)(?: ?\(| \{| :)"
_JS_DEFINITION = r"^\s*(?:export )?(?:async )?(?:function|class) (NAME)\b"
DEFINITIONS = {  # by suffix; both Python and `git grep -P` read them
    "py": r"^\s*(?:async )?(?:def|class) (NAME)\b",
    "go": r"^(?:func (?:\([^)]*\) )?|type )(NAME)\b",
    "rs": r"^\s*(?:pub\S* )?(?:fn|struct|enum) (NAME)\b",
    **dict.fromkeys(("js", "ts"), _JS_DEFINITION),
    **dict.fromkeys(("c", "cc", "cpp", "h", "hpp"), _C_DEFINITION),
}
CALL = re.compile(r"\b(\w{4,})[({]")
COMMENT_OR_STRING = re.compile(r"""(?:#|//|^\s*/?\*).*|"[^"]*"|'[^']*'|`[^`]*`""")
VENDORED = re.compile(r"(?:^|/)(?:vendor|third_party)/")
MAX_FILES = 50  # changed by a commit of a case


class Symbol(NamedTuple):
    """A name in one language. The language is identified by its pattern in `DEFINITIONS`."""

    definition: str
    name: str


class Case(NamedTuple):
    """`pick` calls `names`, which `prerequisite` defines."""

    prerequisite: CommitId
    pick: CommitId
    names: set[str]
    definition: str


def defined_and_called(patches: list[FilePatch]) -> tuple[set[Symbol], set[Symbol]]:
    """What the added lines of a commit define, and what they call."""
    defined = set()
    called = set()
    for patch in patches:
        path = patch.change.path
        definition = DEFINITIONS.get(path.rpartition(".")[2])
        if not definition or VENDORED.search(path):
            continue
        code = "\n".join(COMMENT_OR_STRING.sub("", line.decode(errors="replace")) for line in patch.added)
        for name in re.findall(definition.replace("NAME", r"\w{4,}"), code, re.M):
            defined.add(Symbol(definition, name))
        for name in CALL.findall(code):
            called.add(Symbol(definition, name))
    return defined, called


def candidates(repo: Repository, tip: CommitId, depth: int) -> Iterator[Case]:
    """Each pair of commits in which the later one calls what the earlier one defined."""
    commits = repo.log(tip, merges=False, oldest_first=True, limit=depth)
    changes = repo.changes(commit.sha for commit in commits if commit.parents)
    small = [sha for sha, files in changes.items() if len(files) <= MAX_FILES]
    first_defined_in: dict[Symbol, CommitId] = {}
    for sha, patches in repo.patches(small).items():
        defined, called = defined_and_called(patches)
        cases: dict[CommitId, Case] = {}
        for symbol in sorted(called - defined):
            prerequisite = first_defined_in.get(symbol)
            if prerequisite:
                case = cases.setdefault(prerequisite, Case(prerequisite, sha, set(), symbol.definition))
                case.names.add(symbol.name)
        yield from cases.values()
        for symbol in defined:
            first_defined_in.setdefault(symbol, sha)


def new_names(repo: Repository, case: Case, release: CommitId) -> set[str]:
    """Those of a case's names that the release neither defines nor calls."""
    files = [f"*.{suffix}" for suffix, definition in DEFINITIONS.items() if definition == case.definition]
    names = set()
    for name in case.names:
        definition = case.definition.replace("NAME", name)
        call = rf"^[^#/\"']*\b{name}[({{]"  # a name that is called already is also some library's
        grep = Runner(repo.directory).attempt("grep", "-qP", f"{definition}|{call}", release, "--", *files)
        if grep.code:
            names.add(name)
    return names


def reported_origins(options: Options, case: Case, names: set[str]) -> set[CommitId | None]:
    """The commits that `plan` blames for these names. Empty if it reports none of them."""
    [item] = plan(options, Request(refs=[case.pick])).releases[0].items
    origins = set()
    for symbol in item.missing_symbols:
        if symbol.name in names:
            origins.add(symbol.introduced_by.commit if symbol.introduced_by else None)
    return origins


def measure(path: Path, options: argparse.Namespace) -> Counter[str]:
    """Count the cases of one repository, those that `plan` found, and those with the right origin."""
    tally: Counter[str] = Counter()
    with Repository(path) as repo:
        tip = repo.commit(options.source)
        cases = list(candidates(repo, tip.sha, options.commits))
        random.Random(options.seed).shuffle(cases)
        merger = Merger(repo.scratch, tip.tree)
        for case in cases:
            if tally["cases"] == options.limit:
                break
            release = repo.commit(case.prerequisite).parents[0]
            merge = try_pick(merger, repo.tree_of(release), repo.commit(case.pick))
            if not merge or not merge.clean or not repo.is_ancestor(case.prerequisite, case.pick):
                continue
            names = new_names(repo, case, release)
            if not names:
                continue
            plan_options = Options(directory=path, offline=True, branch=release, source=options.source)
            origins = reported_origins(plan_options, case, names)
            tally["cases"] += 1
            tally["found"] += bool(origins)
            tally["attributed"] += case.prerequisite in origins
            if options.verbose and case.prerequisite not in origins:
                verdict = "another origin" if origins else "missed"
                print(f"  {verdict}: {case.pick[:10]} without {case.prerequisite[:10]}: {sorted(names)}")
    return tally


def summary(name: str, tally: Counter[str]) -> str:
    parts = [f"{tally['cases']} cases"]
    for key in ("found", "attributed"):
        share = tally[key] / max(tally["cases"], 1)
        parts.append(f"{key} {tally[key]} ({share:.0%})")
    return f"{name}: {', '.join(parts)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repos", nargs="+", type=Path, metavar="REPO")
    parser.add_argument("--source", default="HEAD", help="the development branch (default HEAD)")
    parser.add_argument("--commits", type=int, default=1500, help="how far back to look (default 1500)")
    parser.add_argument("--limit", type=int, default=30, help="cases for each repository (default 30)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("-v", "--verbose", action="store_true", help="print each miss")
    options = parser.parse_args()
    total: Counter[str] = Counter()
    for path in options.repos:
        tally = measure(path, options)
        total += tally
        print(summary(path.name, tally), flush=True)
    print(summary("all", total))


if __name__ == "__main__":
    main()
