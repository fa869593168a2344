"""`backport doctor`: checks git, the config, the token, permissions, branches, labels and rules."""

from dataclasses import replace

from backport.git import git_version
from backport.options import Options
from backport.setup.checkup import Checkup
from backport.workspace.connection import connect
from backport.workspace.load import load_workspace, open_clone


def doctor(options: Options) -> Checkup:
    """Check the set-up, as far as each failure allows. It writes nothing."""
    checkup = Checkup()
    with checkup.checking("git"):
        major, minor = git_version()
        checkup.passed("git", f"version {major}.{minor}")
        with checkup.checking("config"):
            if options.offline or not _examine_online(checkup, options):
                with open_clone(replace(options, offline=True)) as clone:
                    checkup.examine(load_workspace(clone, None))
    return checkup


def _examine_online(checkup: Checkup, options: Options) -> bool:
    """Returns false if GitHub cannot be reached, which leaves the checks that work offline."""
    with open_clone(options) as clone:
        connection = None
        with checkup.checking("token"):
            connection = connect(clone.repo, clone.remotes, options)
        if connection:
            checkup.examine(load_workspace(clone, connection))
        return connection is not None
