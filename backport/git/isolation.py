"""Keeps the user's git settings from changing our answers. Private to this package.

These stay the user's: identity, signing, credentials, proxies, URL rewriting, hooks on push, ignored files,
line ends and sparseness in a worktree, and the drivers and filters that the project's `.gitattributes` name.
"""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from backport.credentials import token_variables

Settings = Mapping[str, str]

# Other variables that start with GIT_ may be for a credential helper or a hook, so they are passed on.
_IGNORED_VARIABLE = re.compile(
    r"""GIT_(
        # Where the repository is. Git sets these for hooks and aliases.
          DIR | COMMON_DIR | WORK_TREE | IMPLICIT_WORK_TREE | PREFIX | INTERNAL_\w+ | NAMESPACE
        | INDEX_FILE | OBJECT_DIRECTORY | QUARANTINE_PATH | SHALLOW_FILE | CONFIG
        # What diffs, logs and merges say.
        | \w+_PATHSPECS | DIFF_OPTS | EXTERNAL_DIFF\w* | ATTR_SOURCE | NOTES_\w+ | REPLACE_REF_BASE
        | MERGE_VERBOSITY | CHERRY_PICK_HELP | DEFAULT_HASH | DEFAULT_REF_FORMAT | TEST_\w+
        # Where git's output goes.
        | REDIRECT_\w+ | CURL_VERBOSE
    )""",
    re.X,
)
_TRACE_OPTION = re.compile(r"GIT_TRACE(_REDACT|_CURL_NO_DATA|2_PARENT_\w+|2_\w*BRIEF)")  # not a destination
_FIXED_VARIABLES = {
    "LANGUAGE": "C",
    "LC_ALL": "C",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": "",
}
_TRACES_WITH_CONFIG = ("GIT_TRACE2", "GIT_TRACE2_EVENT", "GIT_TRACE2_PERF")  # `trace2.*` also turns these on

# For commands that reach a remote. There are few, because the user's pre-push hook inherits them.
REMOTE_SETTINGS: Settings = {
    "color.push": "never",
    "color.remote": "never",
    "color.transport": "never",
    "core.useReplaceRefs": "false",
    "push.negotiate": "false",
    "push.pushOption": "",  # GitHub refuses a push that has options
}

# For commands that read and merge objects. Most are git's defaults.
PLUMBING_SETTINGS: Settings = {
    "attr.tree": "",
    "color.diff": "never",
    "color.grep": "never",
    "color.ui": "never",
    "core.abbrev": "auto",
    "core.attributesFile": os.devnull,
    "core.bigFileThreshold": "512m",
    "core.fsmonitor": "false",
    "core.quotePath": "true",
    "core.sparseCheckout": "false",
    "core.useReplaceRefs": "false",
    "diff.algorithm": "histogram",  # only merges read it, and this is their default
    "diff.default.binary": "auto",
    "diff.ignoreSubmodules": "none",
    "diff.indentHeuristic": "true",
    "diff.orderFile": os.devnull,
    "diff.relative": "false",
    "diff.renameLimit": "1000",
    "diff.suppressBlankEmpty": "false",
    "grep.patternType": "basic",
    "i18n.logOutputEncoding": "UTF-8",
    "log.showRoot": "true",
    "mailmap.file": os.devnull,
    "merge.conflictStyle": "merge",
    "merge.default": "text",
    "merge.directoryRenames": "conflict",
    "merge.renameLimit": "7000",
    "merge.renames": "true",
    "merge.renormalize": "false",
    "merge.verbosity": "2",
    "submodule.recurse": "false",
}

# For commands in the worktree of a conflict. They must merge as the plumbing did, and notice every edit.
WORKTREE_SETTINGS: Settings = {
    **{key: value for key, value in PLUMBING_SETTINGS.items() if key != "core.sparseCheckout"},
    "commit.cleanup": "default",
    "core.checkStat": "default",
    "core.commentChar": "#",
    "core.hooksPath": os.devnull,
    "core.ignoreStat": "false",
    "core.safecrlf": "false",
    "core.splitIndex": "false",
    "core.untrackedCache": "false",
    "index.sparse": "false",
    "merge.conflictStyle": "zdiff3",
    "rerere.enabled": "false",
    "sparse.expectFilesOutsideOfPatterns": "false",
}


def inherited_variables() -> dict[str, str]:
    """This process's environment, without the variables that git must not see."""
    return {name: value for name, value in os.environ.items() if not _is_ignored(name, value)}


def overrides(settings: Settings) -> dict[str, str]:
    """The variables to add to the environment. They apply `settings` as `git -c` does, over all others.

    They also blank the user's tokens, which a hook, a filter or a signing program would inherit.
    """
    tokens = [name for name in token_variables() if not name.startswith("GIT_CONFIG")]  # git needs those
    variables = dict.fromkeys(tokens, "") | _FIXED_VARIABLES
    for name in _TRACES_WITH_CONFIG:
        if not _is_log_file(os.environ.get(name, "")):
            variables[name] = "0"
    inherited = os.environ.get("GIT_CONFIG_PARAMETERS", "")
    ours = " ".join(f"'{key}={value}'" for key, value in settings.items())
    variables["GIT_CONFIG_PARAMETERS"] = f"{inherited} {ours}".strip()
    return variables


@contextlib.contextmanager
def ignored_variables_hidden() -> Iterator[None]:
    """Take the ignored variables out of this process's environment, while the block runs.

    GitPython passes the whole environment to git, and cannot leave a variable out.
    """
    hidden = {name: value for name, value in os.environ.items() if _is_ignored(name, value)}
    for name in hidden:
        del os.environ[name]
    try:
        yield
    finally:
        os.environ.update(hidden)


def without_local_attributes(common_dir: Path, temp: Path) -> dict[str, str]:
    """The variables that hide a clone's `info/attributes`, for which git has no setting.

    They point git at a directory of links to everything else. Without symbolic links, the file applies.
    """
    if not (common_dir / "info" / "attributes").is_file():
        return {}
    links = temp / "common"
    links.mkdir()
    try:
        for entry in common_dir.iterdir():
            if entry.name != "info":
                (links / entry.name).symlink_to(entry, entry.is_dir())
    except OSError:
        return {}
    return {"GIT_COMMON_DIR": str(links)}


def _is_ignored(name: str, value: str) -> bool:
    if name.startswith("GIT_TRACE") and not _TRACE_OPTION.fullmatch(name):
        return not _is_log_file(value)
    return bool(_IGNORED_VARIABLE.fullmatch(name))


def _is_log_file(destination: str) -> bool:
    """Whether a trace goes to a file, where it cannot mix with the output that we read."""
    is_stream = destination.startswith(("/dev/", "/proc/")) and not destination.startswith("/dev/shm/")
    return os.path.isabs(destination) and not is_stream
