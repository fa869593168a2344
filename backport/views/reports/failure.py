"""How reports show an error that stopped one release or pull request, but not the others."""

from backport.errors import BackportError
from backport.releases.targets import Target
from backport.views.text.layout import wrapped
from backport.views.text.terminal import style, text


def error_lines(error: BackportError) -> list[str]:
    """The message and the hint, on a line each."""
    return [
        wrapped(f"{style('error:', 'red')} {text(error.message)}", "  "),
        wrapped(f"{style('hint:', 'cyan')} {text(error.hint)}", "  "),
    ]


def unavailable_release(target: Target) -> str:
    """One line about a release that has an error, or no branch."""
    heading = style(text(f"Release {target.release}"), "bold")
    if not target.error:
        return f"{heading} has no branch yet."
    return f"{heading}: {style('error:', 'red')} {text(target.error.message)} {text(target.error.hint)}"
