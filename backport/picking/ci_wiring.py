"""Builds the CI poller from a workspace, for `ci` and for the commands that use its verdict."""

from backport.ci.poller import CiPoller, PullContents
from backport.ci.request import CiRequest
from backport.recorder import WriteRecorder
from backport.workspace.load import Workspace


def load_poller(workspace: Workspace, request: CiRequest, recorder: WriteRecorder) -> CiPoller:
    connection = workspace.require_connection()
    config = workspace.config
    contents = PullContents(
        workspace.repo,
        workspace.remote,
        config.pull_request,
        workspace.naming,
        connection.fork,
        opens_drafts=config.conflicts.open_draft,
    )
    as_app = connection.overview.permission is None
    return CiPoller(connection.github, config.ci, request, recorder, as_app=as_app, contents=contents)
