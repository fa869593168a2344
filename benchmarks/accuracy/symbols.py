"""The check that `plan` names a missing symbol when a pick's known prerequisite is left out.

A case is two commits of the source branch. The first defines a function or type that the project did not
define before, and the second calls it without defining it. The "release" is the parent of the first, and
the second must pick onto it cleanly: it applies, and cannot build. The cases come from the plain patterns
below and not from the product, so a name that the release has only in a comment, or as some unrelated
variable, is a case too.

False warnings are counted on real backports that the maintainers took unchanged.
"""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from benchmarks.accuracy.answers import Answer, Sample, Trial
from benchmarks.accuracy.git import Git
from benchmarks.accuracy.picks import plan_release
from benchmarks.accuracy.project import Backport, Project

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
NEWEST_COMMITS = 1500  # of the source branch, in which to look for cases
MAX_FILES = 50  # of code, changed by a commit of a case


class Symbol(NamedTuple):
    """A name in one language. The language is identified by its pattern in `DEFINITIONS`."""

    definition: str
    name: str


class Case(NamedTuple):
    """`pick` calls `symbols`, which `prerequisite` defines."""

    prerequisite: str
    pick: str
    symbols: tuple[Symbol, ...]

    @property
    def release(self) -> str:
        return f"{self.prerequisite}^"


def symbols(project: Project, sample: Sample) -> Iterator[Trial]:
    """A clean pick that calls a function which the release lacks gets a warning, and others get none."""
    with project.copy({}) as git:

        @cache
        def missing_names(case: Case) -> set[str]:
            if not git.is_ancestor(case.prerequisite, case.pick) or not git.pick(case.release, [case.pick]):
                return set()
            return {symbol.name for symbol in case.symbols if not _is_known(git, case.release, symbol)}

        for case in sample.draw(_candidates(git), missing_names):
            name = f"{case.pick[:10]} without {case.prerequisite[:10]}"
            yield Trial(name, partial(_judge, project, case, missing_names(case)))

        def was_taken_unchanged(backport: Backport) -> bool:
            return git.pick(backport.base, [backport.original.sha]) == backport.copy.tree

        for backport in sample.draw(project.lasting_backports, was_taken_unchanged):
            yield Trial(str(backport), partial(_judge_unchanged, project, backport))


def _judge_unchanged(project: Project, backport: Backport) -> Answer:
    with project.copy({backport.branch: backport.base}) as copy:
        item = plan_release(project, copy, backport.branch, backport.original.sha)["items"][-1]
    names = [symbol["name"] for symbol in item["missing_symbols"]]
    return Answer({"false warnings": bool(names)}, names)


def _judge(project: Project, case: Case, names: set[str]) -> Answer:
    with project.copy({"release": case.release}) as copy:
        [item] = plan_release(project, copy, "release", case.pick)["items"]
    origins = {each["name"]: (each["introduced_by"] or {}).get("commit") for each in item["missing_symbols"]}
    figures = {
        "found": not names.isdisjoint(origins),
        "with its origin": any(origins.get(name) == case.prerequisite for name in names),
    }
    return Answer(figures, {"expected": sorted(names), "named": origins})


def _candidates(git: Git) -> Iterator[Case]:
    """Each pair of commits in which the later one calls what the earlier one defined."""
    first_defined_in: dict[Symbol, str] = {}
    for sha, added in _added_code(git):
        defined, called = _defined_and_called(added)
        needed: dict[str, list[Symbol]] = {}
        for symbol in sorted((called - defined) & first_defined_in.keys()):
            needed.setdefault(first_defined_in[symbol], []).append(symbol)
        for prerequisite, its_symbols in needed.items():
            yield Case(prerequisite, sha, tuple(its_symbols))
        for symbol in defined:
            first_defined_in.setdefault(symbol, sha)


def _added_code(git: Git) -> Iterator[tuple[str, dict[str, list[str]]]]:
    """The newest commits, oldest first, each with the lines that it adds to each file of code."""
    shas = git.run("rev-list", "--reverse", "--topo-order", "--no-merges", f"-{NEWEST_COMMITS}", "HEAD")
    code_files = [f"*.{suffix}" for suffix in DEFINITIONS]
    for sha in shas.split():
        patch = git.attempt("diff-tree", "-p", "-U0", sha, "--", *code_files).stdout
        added: dict[str, list[str]] = {}
        for section in patch.split("\n+++ b/")[1:]:
            path, *lines = section.split("\n")
            added[path.rstrip()] = [line[1:] for line in lines if line.startswith("+")]
        if len(added) <= MAX_FILES:
            yield sha, {path: lines for path, lines in added.items() if not VENDORED.search(path)}


def _defined_and_called(added: dict[str, list[str]]) -> tuple[set[Symbol], set[Symbol]]:
    """What the added lines of a commit define, and what they call."""
    defined = set()
    called = set()
    for path, lines in added.items():
        definition = DEFINITIONS[path.rpartition(".")[2]]
        code = "\n".join(COMMENT_OR_STRING.sub("", line) for line in lines)
        for name in re.findall(definition.replace("NAME", r"\w{4,}"), code, re.M):
            defined.add(Symbol(definition, name))
        for name in CALL.findall(code):
            called.add(Symbol(definition, name))
    return defined, called


def _is_known(git: Git, release: str, symbol: Symbol) -> bool:
    """Whether the release defines a name, or calls it, which shows that it is also some library's."""
    files = [f"*.{suffix}" for suffix, definition in DEFINITIONS.items() if definition == symbol.definition]
    definition = symbol.definition.replace("NAME", symbol.name)
    call = rf"^[^#/\"']*\b{symbol.name}[({{]"
    return git.succeeds("grep", "-qP", f"{definition}|{call}", release, "--", *files)
