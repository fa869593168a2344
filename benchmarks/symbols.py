"""How often `plan` names a missing symbol when a pick's known prerequisite is left out.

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
from backport.options import Options
from backport.picking.request import Request

_C = r"^(?:(?:class|struct) |[A-Za-z][\w:<>*& ]*[ *&:])(NAME)(?: ?\(| \{| :)"
DEFINITIONS = {  # by suffix; both Python and `git grep -P` read them
    "py": r"^\s*(?:async )?(?:def|class) (NAME)\b",
    "go": r"^(?:func (?:\([^)]*\) )?|type )(NAME)\b",
    "rs": r"^\s*(?:pub\S* )?(?:fn|struct|enum) (NAME)\b",
    **dict.fromkeys(("js", "ts"), r"^\s*(?:export )?(?:async )?(?:function|class) (NAME)\b"),
    **dict.fromkeys(("c", "cc", "cpp", "h", "hpp"), _C),
}
CALL = re.compile(r"\b(\w{4,})[({]")
NOT_CODE = re.compile(r"""(?:#|//|^\s*/?\*).*|"[^"]*"|'[^']*'|`[^`]*`""")


class Case(NamedTuple):
    prerequisite: str
    pick: str
    names: set[str]
    suffix: str


def suffix_of(patch: FilePatch) -> str:
    path = patch.change.path
    return "" if re.search(r"(?:^|/)(?:vendor|third_party)/", path) else path.rpartition(".")[2]


def candidates(repo: Repository, source: str, depth: int) -> Iterator[Case]:
    shas = [commit.sha for commit in repo.log(source, merges=False, oldest_first=True, limit=depth)]
    small = [
        sha for sha, files in repo.changes(shas).items() if len(files) <= 50 and repo.commit(sha).parents
    ]
    definer: dict[tuple[str, str], str] = {}
    for sha, patches in repo.patches(small).items():
        defined, called = set(), set()
        for patch in patches:
            if pattern := DEFINITIONS.get(suffix_of(patch)):
                lines = [NOT_CODE.sub("", line.decode(errors="replace")) for line in patch.added]
                found = re.findall(pattern.replace("NAME", r"\w{4,}"), "\n".join(lines), re.M)
                defined |= {(pattern, name) for name in found}
                called |= {(pattern, name) for line in lines for name in CALL.findall(line)}
        cases: dict[str, Case] = {}
        for key in sorted((called - defined) & definer.keys()):
            suffix = next(suffix for suffix, pattern in DEFINITIONS.items() if pattern == key[0])
            cases.setdefault(definer[key], Case(definer[key], sha, set(), suffix)).names.add(key[1])
        yield from cases.values()
        definer = dict.fromkeys(defined, sha) | definer


def lacking(repo: Repository, case: Case) -> set[str]:
    """Those of the names that nothing defined before the prerequisite, and that no code called."""
    pattern = DEFINITIONS[case.suffix]
    files = [f"*.{suffix}" for suffix, each in DEFINITIONS.items() if each == pattern]

    def known(name: str) -> bool:  # a name that was called already is also some library's
        regex = pattern.replace("NAME", name) + rf"|^[^#/\"']*\b{name}[({{]"
        return (
            not Runner(repo.directory)
            .attempt("grep", "-qP", regex, f"{case.prerequisite}^", "--", *files)
            .code
        )

    return {name for name in case.names if not known(name)}


def measure(path: Path, options: argparse.Namespace) -> Counter[str]:
    tally: Counter[str] = Counter()
    with Repository(path) as repo:
        cases = list(candidates(repo, options.source, options.commits))
        merger = Merger(repo.scratch, repo.commit(options.source).sha)
        random.Random(options.seed).shuffle(cases)
        for case in cases:
            if tally["cases"] == options.limit:
                break
            release = repo.commit(f"{case.prerequisite}^")
            merge = try_pick(merger, release.tree, repo.commit(case.pick))
            if not merge or not merge.clean:
                continue
            if not repo.is_ancestor(case.prerequisite, case.pick) or not (names := lacking(repo, case)):
                continue
            where = Options(directory=path, offline=True, branch=release.sha, source=options.source)
            [item] = plan(where, Request(refs=[case.pick])).to_json()["releases"][0]["items"]
            hits = [symbol for symbol in item["missing_symbols"] if symbol["name"] in names]
            origins = {(symbol["introduced_by"] or {}).get("commit") for symbol in hits}
            tally.update(cases=1, found=bool(hits), attributed=case.prerequisite in origins)
            if options.verbose and case.prerequisite not in origins:
                verdict = "another origin" if hits else "missed"
                print(f"  {verdict}: {case.pick[:10]} without {case.prerequisite[:10]}: {sorted(names)}")
    return tally


def summary(name: object, tally: Counter[str]) -> str:
    shares = (
        f"{key} {tally[key]} ({tally[key] / (tally['cases'] or 1):.0%})" for key in ("found", "attributed")
    )
    return f"{name}: {tally['cases']} cases, {', '.join(shares)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repos", nargs="+", type=Path, metavar="REPO")
    parser.add_argument("--source", default="HEAD", help="the development branch (default HEAD)")
    parser.add_argument("--commits", type=int, default=1500, help="how far back to look (default 1500)")
    parser.add_argument("--limit", type=int, default=30, help="cases a repository (default 30)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("-v", "--verbose", action="store_true", help="print each miss")
    options = parser.parse_args()
    total: Counter[str] = Counter()
    for path in options.repos:
        total += (tally := measure(path, options))
        print(summary(path.name, tally), flush=True)
    print(summary("all", total))


if __name__ == "__main__":
    main()
