"""`backport init`."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import metadata, resources

from backport import textfile
from backport.config.load import OWN_FILE, parse_config
from backport.errors import Exit, UsageError
from backport.model import Json
from backport.options import Options
from backport.setup import backportrc
from backport.setup.survey import survey
from backport.workspace.load import open_workspace

WORKFLOWS = ("schedule", "merge", "comment", "audit")
_PLACEHOLDER = "OWNER/backport@v0.1.0"


@dataclass
class InitReport:
    settings: Json
    notices: list[str]
    dry_run: bool
    files: dict[str, str] = field(default_factory=dict)  # written, or with --dry-run, held back
    kept: list[str] = field(default_factory=list)  # these existed
    exit_code: Exit = Exit.DONE

    def to_json(self) -> Json:
        files = [{"path": path, "content": content} for path, content in self.files.items()]
        return {"config": self.settings, "files": files, "kept": self.kept, "notices": self.notices}


def init(options: Options, workflows: Sequence[str] = ("schedule",), action: str | None = None) -> InitReport:
    """Write a config that fits the repository, and workflows. No file is overwritten."""
    chosen = [
        name for given in workflows if given != "none" for name in (WORKFLOWS if given == "all" else [given])
    ]
    if unknown := [name for name in chosen if name not in WORKFLOWS]:
        raise UsageError(
            f"There is no workflow {unknown[0]}.", f"Choose from {', '.join(WORKFLOWS)}, all or none."
        )
    if action and not re.fullmatch(r"[\w.-]+/[\w./-]+@[\w./-]+|\./[\w./-]*", action):
        raise UsageError(f"--action {action} is no reference to an action.", "Write OWNER/NAME@REF.")
    with open_workspace(options) as workspace:
        root = workspace.repo.work_tree
        if not root and not options.dry_run:
            raise UsageError(
                "A bare repository has nowhere to put files.", "Run in a checkout, or with --dry-run."
            )
        report = InitReport(*survey(workspace), options.dry_run)
        if root and (root / backportrc.NAME).is_file():
            report.notices += backportrc.take_over(
                textfile.read_text(root / backportrc.NAME), report.settings
            )
        if options.source:
            report.settings["source"] = workspace.source.name
        files = {} if workspace.config_name else {OWN_FILE: _as_toml(report.settings)}
        report.kept += [workspace.config_name] if workspace.config_name else []
    if OWN_FILE in files:
        parse_config(files[OWN_FILE], "The new config")
    action = action or _own_reference()
    for name in (f"backport-{name}.yml" for name in chosen):
        text = resources.files("backport.setup").joinpath("workflows", name).read_text("utf-8")
        files[f".github/workflows/{name}"] = text.replace(_PLACEHOLDER, action or _PLACEHOLDER)
    for path, content in files.items():
        if root and ((root / path).exists() or (root / path).is_symlink()):
            report.kept.append(path)
            continue
        report.files[path] = content
        if root and not options.dry_run:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(content, "utf-8", newline="\n")
    if any(_PLACEHOLDER in content for content in report.files.values()):
        report.notices.append(
            f"In the workflows, replace {_PLACEHOLDER} with this tool's repository, or give --action."
        )
    return report


def _own_reference() -> str | None:
    """`owner/name@commit`, when this copy was installed from GitHub."""
    try:
        origin = json.loads(metadata.distribution("backport-assistant").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    found = re.search(r"github\.com[/:]([\w.-]+/[\w.-]+?)(?:\.git)?$", origin.get("url", ""))
    return f"{found[1]}@{origin['vcs_info']['commit_id']}" if found and "vcs_info" in origin else None


def _as_toml(settings: Json) -> str:
    """JSON spells these strings, booleans and lists as TOML does."""
    tables = {f"backport.{name}": table for name, table in settings.items() if isinstance(table, dict)}
    top = {key: value for key, value in settings.items() if not isinstance(value, dict)}
    blocks = (
        "\n".join(
            [
                f"[{name}]",
                *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items()),
            ]
        )
        for name, table in {"backport": top, **tables}.items()
    )
    return "\n\n".join(blocks) + "\n"
