"""The questions of `suggest --interactive`."""

import logging

import typer

from backport.cli.checklist import require_terminal
from backport.cli.diff_view import FIRST_LINES, show_diff
from backport.cli.output import emit
from backport.commands.suggest import Ask, Verdict
from backport.suggest.suggestion import Suggestion
from backport.views.reports.suggest import describe

_VERDICTS: dict[str, Verdict] = {"a": "accept", "r": "reject", "l": "later", "q": "stop"}


def terminal_question() -> Ask:
    """The function that asks about a suggestion. Raises at once if there is no terminal."""
    require_terminal("Leave it out, and use --accept or --reject.")
    return _ask


def _ask(suggestion: Suggestion, diff: str) -> Verdict:
    logging.getLogger("backport").info("")  # hides the spinner
    show_diff(suggestion.change.name, diff, FIRST_LINES)
    emit("\n".join(describe(suggestion)), err=True)
    verdicts = dict(_VERDICTS)
    if not suggestion.change.pr:
        del verdicts["a"]
        emit(f"It has no pull request to label. To take it, run `backport pick {suggestion.ref}`.", err=True)
    prompt = f"{'[a]ccept, ' if 'a' in verdicts else ''}[r]eject, [l]ater, whole [d]iff, [q]uit"
    while True:
        try:
            answer = typer.prompt(prompt, "l", err=True).strip().lower()[:1]
        except typer.Abort:  # Ctrl-C or Ctrl-D. The report must still list what was written.
            emit("", err=True)
            return "stop"
        if answer in verdicts:
            return verdicts[answer]
        if answer == "d":
            show_diff(suggestion.change.name, diff, None)
