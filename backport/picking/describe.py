"""What a backport PR says: its title, its table, what was left out, and who is credited."""

import re
from collections.abc import Iterable

from backport import marks
from backport.config.template import fill
from backport.history.commit_range import title_of
from backport.model import Change, Item
from backport.picking import body
from backport.picking.commits import Committer
from backport.picking.job import Job, LanePlan
from backport.picking.lanes import Held
from backport.picking.message import co_authors
from backport.picking.planner import REPEATED
from backport.picking.screen import own_commits
from backport.views.text import markdown

TITLE_LIMIT = 256
_CONVENTIONAL = re.compile(
    r"(?:feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(?:\([^()]{1,50}\))?!?: "
)


class Description:
    """`held` has the picks of the branch as it will be pushed."""

    def __init__(self, job: Job, plan: LanePlan, held: list[Held], committer: Committer) -> None:
        self.job, self.plan, self.held, self.committer = job, plan, held, committer
        self.config, self.upstream = (
            job.workspace.config.pull_request,
            job.workspace.options.source_repo or "",
        )
        self.names = {"release": job.release.name, "branch": job.release.branch}
        self.live = [each for each in held if not each.reverted_by]
        self.owners = {sha: item for item in plan.items for sha in own_commits(item)}

    def reference(self, item: Item) -> str:
        return f"{self.upstream}#{item.pr}" if item.pr else ""

    def title(self) -> str:
        if not self.job.each:
            return markdown.inert(
                fill(self.config.title, round=self.plan.lane.round, **self.names), TITLE_LIMIT
            )
        item = next((item for item in self.plan.items if not item.needed_for), self.plan.items[-1])
        title, prefix = markdown.inert(self.committer.linked(item.title)), ""
        if (
            "{type}" in self.config.each_title
            and (found := _CONVENTIONAL.match(title))
            and self._conventional()
        ):
            prefix, title = found[0], title[found.end() :]
        values = {"type": prefix, "pr": self.reference(item) or item.name, **self.names}
        room = TITLE_LIMIT - len(fill(self.config.each_title, title="", **values))
        return markdown.inert(
            fill(self.config.each_title, title=markdown.inert(title, max(room, 1)), **values), TITLE_LIMIT
        )

    def _conventional(self) -> bool:
        recent = self.job.repo.log(self.job.workspace.source_tip, first_parent=True, limit=50)
        return 2 * sum(bool(_CONVENTIONAL.match(title_of(commit))) for commit in recent) >= len(recent)

    def new_body(self) -> str:
        return body.new_body(
            self.config.body, **{key: markdown.text(name) for key, name in self.names.items()}
        )

    def content(self, old: str, trusted: bool) -> body.Content:
        credits = self._credits(self.live)
        before = self._credits([*self.held, *self.plan.lane.held])
        skips = [values[0] for values in marks.read(old, "skip") if values and trusted]
        skips += [item.commit for item in self.plan.kept_out if item.commit]
        skips += [
            self.owners[h.source].commit or "" for h in self.held if h.reverted_by and h.source in self.owners
        ]
        back = {
            sha for each in self.live if (item := self.owners.get(each.source)) for sha in own_commits(item)
        }
        kept_out = [marks.mark("skip", sha) for sha in dict.fromkeys(skips) if sha not in back]
        return body.Content(self._rows(), self._notes(old), credits, kept_out, before.keys() - credits.keys())

    def _rows(self) -> list[str]:
        rows: dict[str, str] = {}
        for held in self.live:
            item = self.owners.get(held.source) or Item(None, held.source, title_of(held.commit))
            title = markdown.text(item.title, TITLE_LIMIT)
            title += f" (needed for {held.needed_for})" * bool(
                re.fullmatch(r"[\w./#-]{1,200}", held.needed_for)
            )
            rows.setdefault(
                item.commit or "", markdown.row([(item.commit or "")[:10], self.reference(item), title])
            )
        return list(rows.values())

    def _notes(self, old: str) -> list[str]:
        """No `#12`, SHA or URL here: after a squash, tools would read those as picked."""
        notes = []
        for held in (held for held in self.live if held.resolved):
            item = self.owners.get(held.source) or Item(None, held.source, title_of(held.commit))
            how = ", ".join(markdown.code(each, 200) for each in held.resolved[:10])
            notes.append(f"- Resolved: {self._name(item)}: {how}")
        left_out = [
            f"- Left out: {self._name(item)}: {self._reason(item)}"
            for item in self.plan.items
            if item.status in ("conflict", "waiting", "skipped") and item.reason != REPEATED
        ]
        if not self.plan.sees_all:  # this run did not look at what the others left out
            seen = tuple(f"- Left out: {self._label(item)} " for item in self.plan.items)
            left_out += [line for line in body.take_apart(old).notes if not line.startswith(seen)]
        return notes + sorted(left_out, key=lambda line: [int(n) for n in re.findall(r"\d{1,9}", line)[:1]])

    def _label(self, change: Item | Change) -> str:
        if change.pr:
            return f"upstream PR {change.pr}" if self.upstream else f"[PR {change.pr}](../pull/{change.pr})"
        return f"commit {(change.commit or '')[:6]}"

    def _name(self, change: Item | Change) -> str:
        return f"{self._label(change)} {markdown.text(change.title, TITLE_LIMIT)}"

    def _reason(self, item: Item) -> str:
        if item.status != "conflict":
            return markdown.text(item.reason or "")
        paths = ", ".join(markdown.code(conflict.path, 200) for conflict in item.conflicts[:5])
        needs = ", ".join(dict.fromkeys(map(self._label, item.needs[:10])))
        return f"conflicts in {paths}{' and more' * (len(item.conflicts) > 5)}" + f"; needs {needs}" * bool(
            needs
        )

    def _credits(self, picks: Iterable[Held]) -> dict[str, str]:
        credits: dict[str, str] = {}
        for held in picks:
            item = self.owners.get(held.source)
            inside = item.commits if item and held.source == item.commit else ()  # a merge picked as one
            for commit in (held.commit, *map(self.job.repo.commit, inside)):
                for person in (commit.author, *co_authors(commit.message)):
                    name = re.sub(r"[<>`@#]|\](?=\()|://", "", markdown.inert(person.name, 100))
                    email = re.sub(r"[<>`\s]", "", markdown.inert(person.email, 200))
                    if re.fullmatch(r"[^@#]+@[^@#]+", email):
                        credits.setdefault(email.lower(), f"Co-authored-by: {name or 'Unknown'} <{email}>")
        return credits
