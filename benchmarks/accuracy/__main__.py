"""Replays the history of real projects through `backport`, and counts its right answers.

    python -m benchmarks.accuracy CHECK REPO... [--limit N] [--save FILE] [--without RULE] [--worth RULE]
    python -m benchmarks.accuracy compare OLD.json NEW.json

A REPO is a full clone with its release branches, and is only read. Each case runs in a temporary copy whose
branches are set back to the time of the case.
"""

import argparse
import logging
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

from benchmarks.accuracy import foresight, picks, releases, rules, symbols
from benchmarks.accuracy.answers import Answers, Sample, Trial, differences, load, save, table
from benchmarks.accuracy.project import RELEASE_BRANCHES, Project, project_name
from benchmarks.accuracy.rules import Rule, find_rules

CHECKS: dict[str, Callable[[Project, Sample], Iterator[Trial]]] = {
    "picks": picks.picks,
    "presence": picks.presence,
    "audit": foresight.audit,
    "suggestions": foresight.suggestions,
    "conflicts": picks.conflicts,
    "symbols": symbols.symbols,
    "bumps": releases.bumps,
    "notes": releases.notes,
}
# The figures must not depend on the user's git config.
_GIT_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_NAME": "Benchmark" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "benchmark@example.com" for who in ("AUTHOR", "COMMITTER")},
}


def measure(options: argparse.Namespace) -> None:
    """Run one check on each repository, and print its figures."""
    by_project: dict[str, Answers] = defaultdict(dict)
    everything: Answers = {}
    without: dict[str, Answers] = defaultdict(dict)
    for path in options.repos:
        project = Project(path, options.source, options.branches or RELEASE_BRANCHES[project_name(path)])
        print(f"Replaying {project.name}", file=sys.stderr)
        for trial in CHECKS[options.check](project, Sample(options.seed, options.limit)):
            answers, answers_without = _run(trial, options.worth)
            by_project[project.name] |= answers
            everything |= _of_project(project, answers)
            for name, others in answers_without.items():
                without[name] |= _of_project(project, others)
        if options.save:
            save(everything, options.save)

    rows = {f"without {name}": answers for name, answers in without.items()}
    for label, answers in rows.items():
        for line in differences(everything, answers):
            print(f"{label}: {line}")
    print(table({**by_project, "all": everything, **rows}))


def _run(trial: Trial, weighed: Sequence[Rule]) -> tuple[Answers, dict[str, Answers]]:
    """The answers of a trial, and its answers without each of some rules in turn."""
    with ExitStack() as stack:
        for rule in weighed:
            stack.enter_context(rule.watched())
        answers = trial.answers()
    without = {}
    for rule in weighed:
        with rule.taken_out():
            without[rule.name] = trial.answers() if rule.had_effect else answers
    return answers, without


def _of_project(project: Project, answers: Answers) -> Answers:
    return {f"{project.name} {name}": answer for name, answer in answers.items()}


def compare(old_path: Path, new_path: Path) -> None:
    """Print the cases that two saved runs answer differently, and the figures over the cases of both."""
    old, new = load(old_path), load(new_path)
    for line in differences(old, new):
        print(line)
    shared = [name for name in old if name in new]
    print(table({"old": {name: old[name] for name in shared}, "new": {name: new[name] for name in shared}}))


def _rules(name: str) -> list[Rule]:
    try:
        return find_rules(name)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _parser() -> argparse.ArgumentParser:
    as_written = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        "python -m benchmarks.accuracy", None, __doc__, formatter_class=as_written
    )
    commands = parser.add_subparsers(dest="check", required=True, metavar="CHECK")
    for name, check in CHECKS.items():
        command = commands.add_parser(
            name, help=check.__doc__, epilog=rules.__doc__, formatter_class=as_written
        )
        add = command.add_argument
        add("repos", nargs="+", type=Path, metavar="REPO")
        add("--source", help="the development branch (default: the one that is checked out)")
        add("--branches", metavar="REGEX", help="the release branches of a project that is not listed")
        add("--limit", type=int, default=40, help="cases for each repository; 0 is all (default: 40)")
        add("--seed", type=int, default=1)
        add("--save", type=Path, metavar="FILE", help="write each case's answer to this JSON file")
        repeatable = {"type": _rules, "action": "extend", "default": [], "metavar": "RULE"}
        add("--without", **repeatable, help="take this rule out for the whole run")
        add("--worth", **repeatable, help="also give the figures without this rule, each in its turn")
    command = commands.add_parser("compare", help=compare.__doc__)
    command.add_argument("old", type=Path)
    command.add_argument("new", type=Path)
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.check == "compare":
        compare(options.old, options.new)
        return
    for path in options.repos:
        if not options.branches and project_name(path) not in RELEASE_BRANCHES:
            parser.error(
                f"Give --branches for {path}. The listed projects are {', '.join(RELEASE_BRANCHES)}."
            )
    with mock.patch.dict(os.environ, _GIT_ENVIRONMENT), ExitStack() as stack:
        for rule in options.without:
            stack.enter_context(rule.taken_out())
        measure(options)


if __name__ == "__main__":
    logging.getLogger("backport").setLevel(logging.ERROR)
    main()
