"""What the tests add to the demo's project: forks, merge commits, milestones, reviews, rules and access."""

from dataclasses import dataclass, field

from backport.demo import project
from backport.demo.project import person
from backport.model import CommitId
from standin.checks import Checks


@dataclass
class Request(project.Request):
    milestone: str | None = None
    fork: "Project | None" = None
    auto_merge: str | None = None  # the merge method, if auto-merge is on
    auto_merge_enabled: str | None = None  # when
    events: list[dict] = field(default_factory=list)  # of its timeline, as GraphQL gives them
    in_queue: bool = False
    reviewers: list[str] = field(default_factory=list)
    reviewed_by: list[str] = field(default_factory=list)
    assignees: list[str] = field(default_factory=list)


class Project(project.Project):
    """An empty project, or a fork of `copy_of`."""

    request_type = Request

    def __init__(self, path, slug="acme/widget", copy_of=None):
        self._copy_of = copy_of
        super().__init__(path, slug)
        self.milestones = []
        self.closed_milestones = set()
        self.private = False
        self.private_members = set()  # writers whose membership an app's token cannot see
        self.actions_may_open_pulls = True
        self.teams = {"release-team"}
        self.has_merge_queue = False
        self.allows_merge_commits = True
        self.rules = []  # as the REST API gives them, plus a glob in `branches`
        self.checks = Checks(self.now, self.next_id)

    def _create(self):
        if self._copy_of:
            self._git.run("clone", "--bare", "--quiet", "--template=", str(self._copy_of.path), ".")
        else:
            super()._create()

    def add(self, *args, **details):
        pull = super().add(*args, **details)
        if pull.milestone and pull.milestone not in self.milestones:
            self.milestones.append(pull.milestone)
        return pull

    def merge_branch(self, into: str, other: str, message: str = "", author: str = "ada") -> CommitId:
        """Add a merge commit to the branch `into`. Raises if there is a conflict."""
        ours = self.at(into).sha
        theirs = self.at(other).sha
        message = message or f"Merge branch '{other}' into {into}"
        sha = self._write_commit(self._merged_tree(ours, theirs), [ours, theirs], message, person(author))
        self.branch(into, sha)
        return sha

    def changed_paths(self, pull: Request) -> list[str]:
        base, head = self.ends(pull)
        start = self.repo.merge_base(base, head) or base
        changes = self.repo.changes_between(self.repo.tree_of(start), self.repo.tree_of(head))
        return [change.path for change in changes]

    def enable_auto_merge(self, pull: Request, method: str = "SQUASH") -> None:
        pull.auto_merge = method
        pull.auto_merge_enabled = self.now()

    def disable_auto_merge(self, pull: Request) -> None:
        pull.auto_merge = None
        pull.events.append({"__typename": "AutoMergeDisabledEvent", "createdAt": self.now()})

    def unlabel(self, pull: Request, name: str) -> None:
        pull.labels.remove(name)
        pull.events.append({"__typename": "UnlabeledEvent", "createdAt": self.now(), "label": {"name": name}})

    def _head_of(self, pull):
        """The head of a fork is fetched, as GitHub does."""
        if not pull.fork:
            return super()._head_of(pull)
        self._git.run("fetch", "-q", str(pull.fork.path), f"+{pull.head}:refs/pull/{pull.number}/head")
        return pull.fork.at(pull.head).sha

    def _land(self, pull, method, body):
        return self._land_by_merge(pull) if method == "merge" else super()._land(pull, method, body)

    def _land_by_merge(self, pull: Request) -> list[CommitId]:
        owner = self.slug.partition("/")[0]
        message = f"Merge pull request #{pull.number} from {owner}/{pull.head}\n\n{pull.title}"
        own_commits = [commit.sha for commit in self.commits(pull)]
        merge_commit = self.merge_branch(pull.base, self.ends(pull).head, message, pull.author)
        return [*own_commits, merge_commit]
