"""`backport doctor`."""

import dataclasses

from backport.git.process import git_version
from backport.options import Options
from backport.setup.checkup import Checkup
from backport.workspace.session import Workspace


def doctor(options: Options) -> Checkup:
    """Check the set-up, as far as each failure allows. It writes nothing."""
    checkup = Checkup()
    with checkup.checking("git"):
        checkup.passed("git", "version {}.{}".format(*git_version()))
        with checkup.checking("config"), Workspace(dataclasses.replace(options, offline=True)) as local:
            with checkup.checking("token"), Workspace(options) as workspace:
                checkup.examine(workspace)
                return checkup
            checkup.examine(local)
    return checkup
