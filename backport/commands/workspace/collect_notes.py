"""Collects the notes of a release: first its span, then its entries."""

import logging

from backport.commands.workspace.load import Workspace
from backport.commands.workspace.load_release import tag_family
from backport.history.releases.release import Release
from backport.shipping.notes import details
from backport.shipping.notes.formats import Notes
from backport.shipping.notes.people import contributors, with_people
from backport.shipping.notes.sections import arrange, read_categories
from backport.shipping.notes.span import Span, SpanFinder, entries_in, pending_entries

log = logging.getLogger(__name__)


def find_span(
    workspace: Workspace,
    release: Release,
    start: str | None = None,
    end: str | None = None,
    tag: str | None = None,
) -> Span:
    """The commits and the version that the notes are for. The last arguments are --from, --to and --tag."""
    named_tag = tag or (end if end in workspace.remote.tags else None)
    family = tag_family(workspace, release.name, release.tip, like=named_tag or "")
    return SpanFinder(release, family, workspace.remote, workspace.source.name).find(start, end, tag)


def collect_notes(workspace: Workspace, release: Release, span: Span, *, pending: bool) -> Notes:
    """The notes of a span. With `pending`, also the changes in open backport PRs."""
    log.info("Reading %s since %s", release.branch, span.start_name)
    repo = workspace.repo
    config = workspace.config.notes
    entries = details.with_backport_prs(release.pulls.merged, entries_in(release, span))
    if pending:
        entries += pending_entries(release, workspace.remote, entries)
    categories = read_categories(repo, config, [span.end, workspace.source.tip])
    if workspace.connection:
        pulls = details.read_pulls(
            repo, workspace.connection.github, workspace.connection.source_github, entries
        )
    else:
        pulls = {}
        categories = categories._replace(sections=())  # with no labels, a catch-all would take everything
    entries = details.with_details(repo, entries, pulls)
    entries = details.without_release_tags(entries, [release.branch, release.line, release.name])
    entries = with_people(repo, [span.end, workspace.source.tip], config.bots, entries)
    entries, sections = arrange(entries, categories)
    return Notes(span.version, entries, sections, contributors(entries), workspace.project.upstream or "")
