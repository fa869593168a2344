"""The `[backport.prepare]` table."""

from dataclasses import dataclass

from backport.config.schema import Section, setting
from backport.config.template import check_allowed, check_needed

NO_CHANGELOG = "none"
VERSION_PLACEHOLDERS = ("version", "major", "minor", "patch")


@dataclass(frozen=True)
class PrepareConfig(Section):
    """Where the version and the changelog are. `prepare` writes them, and `ready` checks them."""

    version_files: dict[str, list[str]] = setting(
        {},
        'Each path with the texts that state the version, as in `"setup.cfg" = ["version = {version}"]`. '
        "A text starts its line, and may use `{version}`, `{major}`, `{minor}` and `{patch}`. "
        "By default, the lines that earlier releases changed.",
    )
    changelog: str = setting(
        "", "The changelog's path, or `none`. By default, the file that has a section for an earlier release."
    )
    changelog_command: str = setting(
        "",
        "The shell command with which `--build-changelog` writes the changelog, such as "
        "`towncrier build --yes --version {version}`.",
    )
    next_version: str = setting(
        "",
        "What `ship --next-version` sets, such as `{version}+dev` or `{next}-SNAPSHOT`. `{next}` is the next "
        "patch release. By default, what the project set after its previous release.",
    )

    def __post_init__(self) -> None:
        for path, texts in self.version_files.items():
            if not texts:
                raise ValueError(f'`version_files` has no text for {path}; write ["{{version}}"] or the like')
            for text in texts:
                check_allowed("version_files", text, VERSION_PLACEHOLDERS)
                check_needed("version_files", text, *VERSION_PLACEHOLDERS)
        if self.next_version:
            check_allowed("next_version", self.next_version, ["version", "next"])
            if not self.next_version.startswith(("{version}", "{next}")):
                raise ValueError("`next_version` must start with {version} or {next}")
