"""The reports of `demo`, `init`, `doctor` and `comment`."""

from typing import TYPE_CHECKING

from backport.render.terminal import style, text

if TYPE_CHECKING:
    from backport.commands.comment import CommentReport
    from backport.commands.demo import DemoReport


def show_demo(report: "DemoReport") -> str:
    kept = f"The sample is in {text(report.directory / 'widget')}.\n" if report.directory else ""
    return f"\n{kept}{style('Next:', 'bold')} in a clone of your own project, run `backport init --dry-run`."


def show_comment(report: "CommentReport") -> str:
    if report.labels:
        return f"Labelled: {text(', '.join(report.labels))}"
    return f"Refused: {text(report.answer)}" if report.answer else "The comment is no /backport command."
