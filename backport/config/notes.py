"""The `[backport.notes]` table."""

from dataclasses import dataclass

from backport.config.schema import Section, setting


@dataclass(frozen=True)
class NotesConfig(Section):
    sections: dict[str, list[str]] = setting(
        {}, "Section titles in order, each with its labels. By default, those of `.github/release.yml`."
    )
    hide_labels: list[str] = setting([], "PRs with one of these labels get no entry.")
    bots: list[str] = setting([], "Further names, logins or addresses that are no contributors.")
