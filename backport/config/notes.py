"""The `[backport.notes]` table."""

from dataclasses import dataclass

from backport.config.schema import Section, setting


@dataclass(frozen=True)
class NotesConfig(Section):
    """How release notes are grouped, and what they leave out."""

    sections: dict[str, list[str]] = setting(
        {}, "Section titles in order, each with its labels. By default, those of `.github/release.yml`."
    )
    hide_labels: list[str] = setting([], "PRs with one of these labels are left out.")
    bots: list[str] = setting([], "More names, logins or email addresses to leave out of the contributors.")
