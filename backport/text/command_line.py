"""Builds the `backport` command lines that reports and comments suggest."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from backport.options import Options
from backport.text import terminal

# By spelling, such as "--mode". True gives the bare flag, a list repeats it, and False or None omits it.
Flags = Mapping[str, object]


def backport_command(
    name: str, arguments: Sequence[object] = (), *, options: Options, flags: Flags | None = None
) -> str:
    """A command line that is safe to paste, with every option that is set in `options`, and then `flags`.

    >>> backport_command("pick", [12], options=Options(releases=["1.24"]), flags={"--rebuild": True})
    'backport pick 12 --release 1.24 --rebuild'
    """
    words = ["backport", name, *arguments]
    for flag, value in _shared_flags(options):
        words += _flag_words(flag, value)
    for flag, value in (flags or {}).items():
        words += _flag_words(flag, value)
    return terminal.command(*words)


def git_command(*words: object, options: Options) -> str:
    """A git command line for the clone that `options` name."""
    clone = [] if options.directory == Path() else ["-C", options.directory]
    return terminal.command("git", *clone, *words)


def gh_pr_command(*words: object, repo: str | None) -> str:
    """A `gh pr` command line. Without `repo`, it acts on the repository of the current directory."""
    return terminal.command("gh", "pr", *words, *_flag_words("--repo", repo))


def for_release(options: Options, release: str) -> Options:
    """The options that repeat a run for just one of its releases, and not as a dry run."""
    releases = () if options.branch else (release,)
    return replace(options, releases=releases, all_releases=False, dry_run=False)


def for_repository(options: Options) -> Options:
    """Only the options that lead to the same clone, repository and config."""
    return Options(
        repo=options.repo, remote=options.remote, config=options.config, directory=options.directory
    )


def _shared_flags(options: Options) -> list[tuple[str, object]]:
    """Each field of `options` as a flag and its value. A repeatable flag comes once for each value."""
    directory = None if options.directory == Path() else options.directory
    return [
        *(("--release", release) for release in options.releases),
        ("--all-releases", options.all_releases),
        ("--branch", options.branch),
        ("--source", options.source),
        ("--source-repo", options.source_repo),
        ("--repo", options.repo),
        ("--remote", options.remote),
        ("--config", options.config),
        ("-C", directory),
        *(("--label", label) for label in options.labels),
        ("--milestone", options.milestone),
        ("--fork", options.fork),
        ("--offline", options.offline),
        ("--dry-run", options.dry_run),
    ]


def _flag_words(flag: str, value: object) -> list[object]:
    if not value:
        return []
    if value is True:
        return [flag]
    words: list[object] = []
    for each in value if isinstance(value, list | tuple) else [value]:
        words += [flag, each]
    return words
