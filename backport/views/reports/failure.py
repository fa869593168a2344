"""A release that could not be looked at, among others that could."""

from backport.releases.targets import Target
from backport.views.text.terminal import style, text


def failure(target: Target) -> str:
    heading = style(text(f"Release {target.release}"), "bold")
    if not target.error:
        return f"{heading} has no branch yet."
    return f"{heading}: {style('error:', 'red')} {text(target.error.message)} {text(target.error.hint)}"
