"""The release that `drop 123` or `resolve 123` means, when it is not named."""

import dataclasses
from collections.abc import Sequence

from backport.errors import UsageError
from backport.github import pulls
from backport.picking.lanes import Lanes
from backport.picking.refs import parse_ref
from backport.releases.release import Release
from backport.releases.targets import NoBranch, Target, find_branch, release_branches
from backport.workspace.session import Workspace


def infer_release(workspace: Workspace, refs: Sequence[str]) -> None:
    """Narrow the release branches by the PRs' labels, then by which have a work branch. Never guess."""
    options = workspace.options
    if options.releases or options.branch or options.all_releases or workspace.config.release:
        return
    known = release_branches(workspace)
    numbers = [number for ref in refs if (number := parse_ref(ref).number)]
    found = pulls.by_number(workspace.source_github, numbers).values() if workspace.source_github else ()
    asked = set()
    for release in filter(
        None, (workspace.naming.of_label(label) for pull in found for label in pull.labels)
    ):
        try:
            asked.add(find_branch(workspace, release).branch)
        except NoBranch:
            continue
    branches = [name for name in known if name in asked] or list(known)
    in_use = [name for name in branches if Lanes(Release(workspace, Target(known[name], name))).exist]
    if len(branches := in_use or branches) != 1:
        choice = f" It could be {', '.join(known[name] for name in branches[-20:])}." * bool(branches)
        raise UsageError(f"No release was named.{choice}", "Give --release X or --branch NAME.")
    workspace.options = dataclasses.replace(options, releases=[known[branches[0]]])
