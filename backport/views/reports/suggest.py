"""The text of `suggest`: each change with its size, age and reasons."""

import time

from backport.history.dates import DAY
from backport.options import Options
from backport.suggest.suggestion import ReleaseSuggestions, Suggestion, SuggestReport
from backport.views.reports.failure import unavailable_release
from backport.views.text.command_line import backport_command, for_release
from backport.views.text.layout import wrapped
from backport.views.text.terminal import count, style, text

_TITLE_WIDTH = 200
_APPLIES = {True: style("applies", "green"), False: style("conflicts", "red"), None: "not tried"}


def show(report: SuggestReport) -> str:
    blocks = []
    for release in report.releases:
        blocks += _release_blocks(release, report.options)
    return "\n\n".join(blocks) or "No label names a release."


def describe(suggestion: Suggestion) -> list[str]:
    """The title, a line of facts, and one for each reason."""
    change = suggestion.change
    days = max(0, int(time.time() - suggestion.merged_at) // DAY)
    age = f"{count(days, 'day')} old" if days else "merged today"
    facts = f"{count(change.lines or 0, 'line')}, {age}, {_APPLIES[suggestion.applies]}"
    reasons = [wrapped(f"  - {text(reason)}", "    ") for reason in suggestion.reasons]
    return [
        wrapped(f"{style(change.name, 'bold')} {text(change.title, _TITLE_WIDTH)}", "  "),
        f"  {facts}",
        *reasons,
    ]


def _release_blocks(release: ReleaseSuggestions, options: Options) -> list[str]:
    target = release.target
    if target.error or not target.branch:
        return [unavailable_release(target)]
    heading = style(text(f"Release {target.release} ({target.branch})"), "bold")
    outcome = "nothing is left to decide"
    if release.suggestions:
        outcome = f"the best {len(release.suggestions)} of {count(release.undecided, 'undecided change')}"
    blocks = [f"{heading}: {outcome}", *("\n".join(describe(each)) for each in release.suggestions)]
    footer = [f"{style('Note:', 'yellow')} {text(notice)}" for notice in release.notices]
    footer += [f"{'Would' if options.dry_run else 'Done'}: {text(write)}" for write in release.writes]
    command = _next_command(release, for_release(options, target.release))
    if command:
        footer.append(f"{style('Next:', 'bold')} {command}")
    return [*blocks, "\n".join(footer)] if footer else blocks


def _next_command(release: ReleaseSuggestions, options: Options) -> str | None:
    if release.writes:
        return backport_command("plan", options=options)
    if not release.suggestions:
        return None
    best = release.suggestions[0]
    if options.offline or options.source_repo or not best.change.pr:
        return backport_command("plan", [best.ref], options=options)
    return backport_command("suggest", options=options, flags={"--accept": best.ref})
