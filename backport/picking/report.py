"""What `plan`, `pick` and `drop` report."""

from dataclasses import dataclass, field

from backport.errors import BackportError, Exit, worst
from backport.model import Item, Json, Pull
from backport.options import Options
from backport.picking.request import Request


@dataclass
class ReleaseReport:
    release: str
    branch: str | None = None
    base: str | None = None
    tree: str | None = None
    work_branch: str | None = None  # in `each` mode, see `pull_requests`
    pull_requests: list[Pull] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)  # made, or with --dry-run, held back
    stale: bool = False  # the open PR conflicts with the release branch
    error: BackportError | None = None

    @property
    def blocked(self) -> bool:
        return any(item.status == "conflict" or item.needs_person for item in self.items)

    @property
    def exit_code(self) -> Exit:
        return worst([self.error.code if self.error else Exit.DONE, Exit(self.blocked or self.stale)])

    def to_json(self) -> Json:
        pulls = [
            {"number": pull.number, "url": pull.url, "work_branch": pull.head} for pull in self.pull_requests
        ]
        main = next((pull for pull in pulls if pull["work_branch"] == self.work_branch), None)
        return {
            "release": self.release,
            "branch": self.branch,
            "base": self.base,
            "tree": self.tree,
            "work_branch": self.work_branch,
            "pull_request": main and {"number": main["number"], "url": main["url"]},
            "pull_requests": pulls,
            "items": [item.to_json() for item in self.items],
            "notices": self.notices,
            "writes": self.writes,
            "error": self.error and self.error.to_json(),
        }


@dataclass
class PickReport:
    releases: list[ReleaseReport]
    options: Options
    request: Request
    published: bool  # false for a plan

    @property
    def exit_code(self) -> Exit:
        code = worst(release.exit_code for release in self.releases)
        wrote = any(release.writes for release in self.releases)
        return Exit.PERSON if code == Exit.USAGE and wrote else code  # 2 promises that nothing was written

    def to_json(self) -> Json:
        errors = [release.error for release in self.releases if release.error]
        failed = {"error": errors[0].to_json()} if errors and len(errors) == len(self.releases) else {}
        return {"releases": [release.to_json() for release in self.releases], **failed}
