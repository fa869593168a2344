"""What a backport PR's description says: the table, what was left out or resolved, and who is credited."""

import re
from collections.abc import Iterable

from backport.errors import redact
from backport.history.landings import title_of
from backport.history.messages.titles import co_authors
from backport.history.presence import PickedCommit
from backport.model import Change, CommitId, Person, Pull
from backport.picking.plan.decision import Decision, Reason, by_commit, commits_of
from backport.picking.publish import pr_body
from backport.picking.publish.commits import CommittedBranch
from backport.picking.publish.pr_differences import IDENTICAL, review_notes
from backport.picking.publish.pr_template import TITLE_LIMIT, with_quotes
from backport.picking.publish.publication import Publication
from backport.text import markdown, marks, terminal
from backport.text.table import inert_name
from backport.text.terminal import WIDTH

_PLAIN_NAME = re.compile(r"[\w./#-]{1,200}")
_LEFT_OUT = ("conflict", "waiting", "skipped", "broken")
_VERIFICATION_NOTES = {
    "passed": pr_body.VERIFIED + "{command} passes on commit {commit}.",
    "failed": pr_body.NOT_VERIFIED + "{command} fails on commit {commit}.",
    "base-failed": pr_body.NOT_VERIFIED + "{command} fails on commit {commit}, and also without the picks.",
}


class Description:
    """Describes a branch as it will be pushed, for its open `pull` request or for a new one."""

    def __init__(self, run: Publication, committed: CommittedBranch, pull: Pull | None = None) -> None:
        self._run = run
        self._repo = run.job.repo
        self._committed = committed
        self._plan = committed.plan
        self._links = run.committer.links
        self._old_body = pull.body if pull else ""
        self._trusted_body = pull.body if pull and pull.trusted else ""  # only its marks count
        self._owners = {sha: decision.candidate for sha, decision in by_commit(self._plan.decisions).items()}
        self._left_out = {each.candidate for each in self._plan.decisions if each.status in _LEFT_OUT}

    def content(self) -> pr_body.Content:
        credits = self._credits(self._committed.unreverted_picks)
        ever_credited = self._credits([*self._committed.picks, *self._plan.branch.picks])
        verified_notes, verified_marks = self._verification()
        summary, differences = self._review_notes()
        return pr_body.Content(
            rows=self._rows(),
            notes=[
                *self._prepared_notes(),
                *verified_notes,
                *summary,
                *self._resolved_notes(),
                *self._left_out_notes(),
                *differences,
            ],
            credits=credits,
            marks=[
                *self._skip_marks(),
                *self._broken_marks(),
                *verified_marks,
                *self._hold_marks(),
                *self._auto_merge_marks(),
            ],
            uncredited=ever_credited.keys() - credits.keys(),
        )

    def with_quotes(self, body: str) -> str:
        """The description, with the text of the source PRs wherever its template asked for that."""
        owners = map(self._owners.get, self._committed.sources)
        sources = {owner.pull.number: owner.pull for owner in owners if owner and owner.pull}
        return with_quotes(body, list(sources.values()))

    def _change_of(self, pick: PickedCommit) -> Change:
        """The pick's whole change, or only its commit if the branch lacks the rest."""
        owner = self._owners.get(pick.source)
        if owner and owner not in self._left_out:
            return owner.summary()
        return Change(None, pick.source, title_of(pick.commit))

    def _rows(self) -> list[str]:
        rows: dict[CommitId, str] = {}
        for pick in self._committed.unreverted_picks:
            change = self._change_of(pick)
            title = markdown.text(change.title, TITLE_LIMIT)
            if _PLAIN_NAME.fullmatch(pick.needed_for):  # a trailer is outside text too
                title += f" (needed for {pick.needed_for})"
            row = markdown.row([change.commit[:10], self._links.reference(change.pr), title])
            rows.setdefault(change.commit, row)
        return list(rows.values())

    def _skip_marks(self) -> list[str]:
        """A mark for each change that was dropped, now or earlier, and has not been picked again."""
        dropped = list(self._plan.dropped)
        removed = {pick.source for pick in self._committed.picks if pick.removal}
        for decision in self._plan.decisions:
            if decision.reason is Reason.DROPPED and decision.candidate.all_commits & removed:
                dropped.append(decision.candidate)
        shas = [*marks.first_values(self._trusted_body, "skip"), *(each.commit for each in dropped)]
        picked_again = commits_of(self._owners[sha] for sha in self._committed.sources if sha in self._owners)
        return [marks.mark("skip", sha) for sha in dict.fromkeys(shas) if sha and sha not in picked_again]

    def _broken_marks(self) -> list[str]:
        """These keep a broken change out where its PR cannot get a label, as with --source-repo."""
        broken = [each.candidate.commit for each in self._plan.decisions if each.status == "broken"]
        shas = dict.fromkeys([*marks.first_values(self._trusted_body, "broken"), *broken])
        going_in = commits_of(each.candidate for each in self._plan.decisions if each.is_going_in)
        return [marks.mark("broken", sha) for sha in shas if sha and sha not in going_in]

    def _hold_marks(self) -> list[str]:
        """A pick that needs a person, such as a revert that must not be merged alone, keeps auto-merge off.

        A hold stays, since a later run may not look at the change that caused it.
        """
        unfinished = commits_of(each.candidate for each in self._run.plan.decisions if each.needs_person)
        has_unfinished = not unfinished.isdisjoint(self._committed.sources)
        holds = has_unfinished and self._run.job.config.pull_request.auto_merge
        return [marks.mark("hold")] if holds or marks.read(self._old_body, "hold") else []

    def _auto_merge_marks(self) -> list[str]:
        """`ci` writes these."""
        return [marks.mark("auto-merge", *values) for values in marks.read(self._old_body, "auto-merge")]

    # The notes have no `#12`, SHA or URL: after a squash, tools would read those as picked.

    def _prepared_notes(self) -> list[str]:
        for commit in reversed(self._committed.commits):
            version = marks.prepared_version(commit.message)
            if version and not marks.picked_from(commit.message):
                return [f"{pr_body.PREPARES}{markdown.code(version, WIDTH)}."]
        return []

    def _verification(self) -> tuple[list[str], list[str]]:
        """The note and the mark of this run's `--verify`, or the old ones. A pass is for one tree."""
        tree = self._run.job.picker.tree_to_build(self._plan.state)
        if result := self._plan.verification:
            command = markdown.code(redact(result.command), WIDTH)
            commit = self._committed.tip[:10]
            if tree != self._plan.state.tree:
                commit += " merged with the release branch"
            note = _VERIFICATION_NOTES[result.state].format(command=command, commit=commit)
            return [note], [marks.verified_mark(tree, result.command, result.state)]
        for values in marks.read(self._trusted_body, "verified"):
            if values[-1:] != ["passed"] or values[0] == tree[: marks.VERIFIED_TREE_LENGTH]:
                notes = pr_body.Body.read(self._trusted_body).notes(pr_body.VERIFIED, pr_body.NOT_VERIFIED)
                return notes, [marks.mark("verified", *values)]
        return [], []

    def _review_notes(self) -> tuple[list[str], list[str]]:
        """A description from before these notes existed gets them with the next push."""
        if self._committed.added or not self._plan.branch.pull or IDENTICAL in self._old_body:
            return review_notes(self._repo, self._committed, self._change_of)
        return [], []

    def _resolved_notes(self) -> list[str]:
        notes = []
        for pick in self._committed.unreverted_picks:
            if pick.resolutions:
                how = markdown.code_list(pick.resolutions)
                notes.append(f"{marks.RESOLVED_NOTE}{self._with_title(self._change_of(pick))}: {how}")
        return notes

    def _left_out_notes(self) -> list[str]:
        notes = []
        for decision in self._plan.decisions:
            if decision.status in _LEFT_OUT and decision.reason is not Reason.REDUNDANT:
                name = self._with_title(decision.candidate.summary())
                note = f"{pr_body.LEFT_OUT}{name}: {self._why_left_out(decision)}"
                notes.append(marks.with_checksum(note))
        if not self._plan.sees_all_requests:
            notes += self._notes_of_other_runs()
        return sorted(notes, key=_first_number)

    def _notes_of_other_runs(self) -> list[str]:
        """The old notes about changes that this run did not look at."""
        names = [self._inert_name(decision.candidate.summary()) for decision in self._plan.decisions]
        looked_at = tuple(f"{pr_body.LEFT_OUT}{name} " for name in names)
        old_notes = pr_body.Body.read(self._old_body).notes(pr_body.LEFT_OUT)
        return [note for note in old_notes if not note.startswith(looked_at)]

    def _why_left_out(self, decision: Decision) -> str:
        if decision.status != "conflict" or not decision.conflict:
            return markdown.text(decision.explanation or "")
        details = decision.conflict
        if details.blocked_by:
            return f"blocked by {self.inert_names(details.blocked_by)}"
        text = f"conflicts in {markdown.code_list(each.path for each in details.conflicts)}"
        if details.remedy == "prerequisites" and details.whole_prerequisites:
            text += f"; needs {self.inert_names(details.whole_prerequisites.changes)}"
        return text

    def inert_names(self, changes: Iterable[Change]) -> str:
        """Names for the notes, which link to the changes and claim none of them."""
        return terminal.short_list(list(map(self._inert_name, changes)))

    def _inert_name(self, change: Change) -> str:
        return inert_name(change.commit, self._links.reference(change.pr))

    def _with_title(self, change: Change) -> str:
        return f"{self._inert_name(change)} {markdown.text(change.title, TITLE_LIMIT)}"

    def _credits(self, picks: Iterable[PickedCommit]) -> dict[str, str]:
        """A `Co-authored-by` line for each author and co-author, by e-mail address."""
        credits: dict[str, str] = {}
        for pick in picks:
            for person in map(_made_safe, self._people(pick)):
                if re.fullmatch(r"[^@#]+@[^@#]+", person.email):
                    credits.setdefault(person.email.lower(), f"Co-authored-by: {person}")
        return credits

    def _people(self, pick: PickedCommit) -> list[Person]:
        commits = [pick.commit]
        owner = self._owners.get(pick.source)
        if owner and pick.source == owner.commit:  # a merge that was picked as one stands for its commits
            commits += map(self._repo.commit, owner.commits)
        people = []
        for commit in commits:
            people += [commit.author, *co_authors(commit.message)]
        return people


def _made_safe(person: Person) -> Person:
    """Without the characters that would make a link, a mention or markup."""
    name = re.sub(r"[<>`@#]|\](?=\()|://", "", markdown.inert(person.name, 100))
    email = re.sub(r"[<>`\s]", "", markdown.inert(person.email, 200))
    return Person(name or "Unknown", email)


def _first_number(note: str) -> int:
    match = re.search(r"\d{1,9}", note)
    return int(match[0]) if match else -1
