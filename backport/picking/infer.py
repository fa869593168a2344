"""The release that `drop 123` or `resolve 123` means, when it is not named."""

import dataclasses
from collections.abc import Sequence

from backport.errors import UsageError
from backport.hub import pulls
from backport.picking.lanes import Lanes
from backport.picking.refs import parse_ref
from backport.workspace.release import Release
from backport.workspace.session import Workspace
from backport.workspace.targets import NoBranch, Target, find_branch, release_branches


def infer_release(space: Workspace, refs: Sequence[str]) -> None:
    """Narrow the release branches by the PRs' labels, then by which have a work branch. Never guess."""
    options = space.options
    if options.releases or options.branch or options.all_releases or space.config.release:
        return
    known = release_branches(space)
    numbers = [number for ref in refs if (number := parse_ref(ref).number)]
    found = pulls.by_number(space.source_hub, numbers).values() if space.source_hub else ()
    asked = set()
    for release in filter(None, (space.naming.of_label(label) for pull in found for label in pull.labels)):
        try:
            asked.add(find_branch(space, release).branch)
        except NoBranch:
            continue
    branches = [name for name in known if name in asked] or list(known)
    in_use = [name for name in branches if Lanes(Release(space, Target(known[name], name))).exist]
    if len(branches := in_use or branches) != 1:
        choice = f" It could be {', '.join(known[name] for name in branches[-20:])}." * bool(branches)
        raise UsageError(f"No release was named.{choice}", "Give --release X or --branch NAME.")
    space.options = dataclasses.replace(options, releases=[known[branches[0]]])
