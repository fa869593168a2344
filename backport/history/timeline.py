"""The timeline of a change on a branch: a sequence of events, of which the last one wins.

    on        a commit carries the change, or makes its lines again
    off       a commit says that it reverts the change, only takes its lines out, or lets it apply again
    replaced  the commit that takes its lines away carries a later source change, which is no revert of it
    unclear   only a part turns off, or a merge takes the other side in its place

The answer is a `Removal` if the last event is off or unclear, and else None.
A replaced change is present, and so is one whose lines were rewritten or moved. The changes inside a squash
are events in the source's order. Tests, docs and changelogs count only in a change that has nothing else.
The same rule reads a release, a work branch and the source itself.
"""

from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property
from posixpath import basename

from backport.git.diffs import FileChange
from backport.git.objects import MISSING_MODE
from backport.history.carrying import FEW_LINES, SUBSTANTIAL, Carried, Carrying
from backport.history.landings import CommitRange
from backport.history.lines import (
    NEARLY_ALL,
    WHOLE_FILE,
    Diffs,
    Effect,
    Line,
    new_entry,
    old_entry,
)
from backport.history.messages.reverts import RevertIndex, is_revert, reverted_commits
from backport.history.undoing import (
    Extent,
    Removal,
    added_lines,
    reversed_lines,
    reverts,
    turned_off,
    turned_on,
)
from backport.kinds import is_comment, is_product
from backport.model import Commit, CommitId, Evidence
from backport.text import marks


class Timeline:
    """Follows changes through the commits in `own`. With no `carrying`, that is the source itself."""

    def __init__(
        self, own: CommitRange, source: CommitRange, diffs: Diffs, carrying: Carrying | None = None
    ) -> None:
        self._own = own
        self._source = source
        self._repo = source.repo
        self._diffs = diffs
        self._carrying = carrying
        self._goes_back = cache(self._only_goes_back)
        self._reverts_naming = cache(self._find_reverts)
        self._following: set[CommitId] = set()  # lines may be moved there and back
        self._removals: dict[tuple[CommitId, CommitId], Removal | None] = {}

    def removal(
        self,
        sha: CommitId,
        carried: Carried,
        as_picked: CommitId | None = None,
        until: CommitId | None = None,
    ) -> Removal | None:
        """What took a change out after it was `carried`, by the tip or by the commit `until`.

        `as_picked` is its pick from before a squash.
        """
        if until:
            own = CommitRange(self._repo, until, self._own.base)
            return Timeline(own, self._source, self._diffs, self._carrying).removal(sha, carried)
        arrival = carried.evidence.commit
        if drop := self._drop_of(sha, arrival):
            return Removal(drop)
        sha = carried.merge or sha
        if carried.left_out >= SUBSTANTIAL:
            return self._left_out(carried)
        if (sha, arrival) not in self._removals:
            pick = as_picked or (arrival if carried.is_copy else None)
            self._removals[sha, arrival] = self._follow(sha, arrival, self._files_as_made(sha, arrival, pick))
        return self._removals[sha, arrival]

    def counts(self, sha: CommitId) -> bool:
        """False for a commit that has only the tests or docs of a PR with code."""
        if any(map(is_product, self._diffs.files(sha))):
            return True
        in_pull = self._diffs.net_files(self._source.whole(sha).diff_commits)
        return not any(is_product(file.path) for file in in_pull)

    def says_reverted(self, sha: CommitId) -> bool:
        """A test that reads no diff: whether any commit says that it reverts this one, or its PR."""
        return bool(self._reverts_naming(sha, sha))

    def _drop_of(self, sha: CommitId, arrival: CommitId) -> CommitId | None:
        """Our own revert of a pick. It may be empty, or leave what a person amended into the pick."""
        for revert in self._reverts_naming(sha, arrival):
            commit = self._own.commits[revert]
            dropped = marks.trailers(commit.message, marks.DROP_TRAILER)
            is_drop = sha in dropped or (dropped and arrival in reverted_commits(commit.message))
            is_later = self._own.position(revert) > self._own.position(arrival)
            if is_drop and is_later and not self._reverts.naming(commit, None):
                return revert
        return None

    def _left_out(self, carried: Carried) -> Removal:
        """A squash may have the message of the pick's revert too."""
        commit = self._repo.commit(carried.evidence.commit)
        if carried.left_out < NEARLY_ALL:
            return Removal(commit.sha, Extent.PARTLY_UNDONE)
        is_reverted = is_revert(commit, self._source.project)
        return Removal(commit.sha, Extent.REVERTED if is_reverted else Extent.LEFT_OUT)

    def _files_as_made(self, sha: CommitId, arrival: CommitId, pick: CommitId | None) -> list[FileChange]:
        """A change's main files on the branch. A `pick` of it alone shows how it was adapted."""
        files = self._diffs.main_files(sha) if self.counts(sha) else []
        if sha == arrival or not self._carrying or not files:
            return files
        if pick and marks.IN_DRAFT not in self._repo.commit(pick).message:
            made = self._diffs.main_files(pick)
            names = {basename(file.path) for file in files}
            untouched = names.difference(basename(file.path) for file in made)
            so_already = [
                file
                for file in files
                if basename(file.path) in untouched
                and not self._diffs.unmade(file, self._diffs.entry(pick, file.path))
            ]
            return ([file for file in made if basename(file.path) in names] or made) + so_already
        counterparts = [self._carrying.counterpart(file, sha, arrival) or file for file in files]
        return [file._replace(path=other.path) for file, other in zip(files, counterparts, strict=True)]

    def _follow(self, sha: CommitId, arrival: CommitId, files: Sequence[FileChange]) -> Removal | None:
        """Sum up what became of each line."""
        missing = {
            file: self._diffs.unmade(file, self._diffs.entry(self._own.tip, file.path)) for file in files
        }
        if not any(missing.values()):
            return self._undone_in_place(sha, arrival, files)
        older = self._commits_before_the_range(arrival, files)
        undone: dict[Line, Removal] = {}
        for file in filter(missing.__getitem__, files):
            lines = self._undone_lines(sha, arrival, file, older)
            gone = {line: removal for line, removal in lines.items() if line in missing[file]}
            added = added_lines(self._diffs, file)
            if added and added <= gone.keys():  # the lines that it replaced may be absent for another reason
                gone = dict.fromkeys(self._diffs.delta(file), gone[min(added)]) | gone
            undone |= {(file.path, line): removal for line, removal in gone.items()}
        foreign = self._lines_of_other_picks(sha, arrival, files) if undone else set()
        undone = {line: removal for line, removal in undone.items() if line not in foreign}
        if not undone:
            return None
        last = max(undone.values(), key=lambda each: (each.is_unclear, self._own.position(each.commit)))
        if self._is_taken_back(last.commit, arrival):
            return None
        texts = {line for _, line in undone}  # a file that these lines were only moved from does not count
        files = [file for file in files if missing[file] or not self._only_loses(file, texts)]
        share = len(undone) / max(self._size_on_arrival(files, arrival) - len(foreign), len(undone))
        if share >= NEARLY_ALL and len({path for path, _ in undone}) == len(files):
            return last
        is_whole_file = any(self._is_all_undone(file, undone) for file in files)
        if (share < SUBSTANTIAL and not is_whole_file) or self._had_markers(last.commit, arrival, files):
            return None
        if self._carrying and not last.is_unclear and self._source_lacks(undone, files):
            return None
        return last if last.is_unclear else last._replace(extent=Extent.PARTLY_UNDONE)

    def _lines_of_other_picks(
        self, sha: CommitId, arrival: CommitId, files: Sequence[FileChange]
    ) -> set[Line]:
        """A squash shows how a pick in it was resolved, but its files have the other picks' lines too."""
        picks = self._carrying.claims.picked_in(arrival) if self._carrying and arrival != sha else []
        if sha not in picks:
            return set()
        diffs = self._diffs
        theirs = diffs.lines(file for each in picks if each != sha for file in diffs.main_files(each))
        return (theirs.keys() & diffs.lines(files).keys()) - diffs.lines(diffs.main_files(sha)).keys()

    def _undone_in_place(
        self, sha: CommitId, arrival: CommitId, files: Sequence[FileChange]
    ) -> Removal | None:
        """The files have a change's lines. If those are few, or a revert names it, they may be other ones."""
        diffs = self._diffs
        if not files or (diffs.size(files) > FEW_LINES and not self._reverts_naming(sha, arrival)):
            return None
        file = files[0]
        for commit in reversed(list(self._later_commits(file.path, arrival, ()))):
            edit = diffs.files(commit)[file.path]
            if (
                not reversed_lines(diffs, file, edit)
                or diffs.effect(file, old_entry(edit)) is not Effect.EMPTY
            ):
                continue
            is_off = diffs.effect(file, new_entry(edit)) is Effect.APPLIES
            if is_off and diffs.effect_on(files, self._own.tip) is Effect.APPLIES:
                later = self._later_changes(sha, commit, file, ())
                return Removal(commit, source_revert=self._source_revert(sha, later))
        return None

    def _is_taken_back(self, undoing: CommitId, arrival: CommitId) -> bool:
        """Whether the commit that undid a change was reverted. That also brings back a replaced change."""
        if undoing == arrival or not self._reverts_naming(undoing, undoing):
            return False
        removal = self.removal(undoing, Carried(Evidence("ancestry", undoing)))
        return bool(removal and not removal.is_unclear)

    def _is_all_undone(self, file: FileChange, undone: Collection[Line]) -> bool:
        """Whether all the lines that a change adds to a file are among these, or else all that it removes."""
        lines = added_lines(self._diffs, file) or self._diffs.delta(file) or [WHOLE_FILE]
        return all((file.path, line) in undone for line in lines)

    def _only_loses(self, file: FileChange, lines: set[bytes]) -> bool:
        delta = self._diffs.delta(file)
        return bool(delta) and all(count < 0 and line in lines for line, count in delta.items())

    def _source_lacks(self, undone: Collection[Line], files: Sequence[FileChange]) -> bool:
        """A part is not missed if the source has done away with its new lines too."""
        has_line = []
        for file in files:
            before = self._diffs.count(old_entry(file))
            now = self._diffs.entry(self._source.tip, file.path)
            is_renamed = now.mode == MISSING_MODE
            new = [line for path, line in undone if path == file.path and line and not before[line]]
            has_line += [is_renamed or line in self._diffs.count(now) for line in new]
        return bool(has_line) and not any(has_line)

    def _size_on_arrival(self, files: Sequence[FileChange], arrival: CommitId) -> int:
        never_made = [self._diffs.unmade(file, self._diffs.entry(arrival, file.path)) for file in files]
        return self._diffs.size(files) - sum(map(len, never_made))

    def _undone_lines(
        self, sha: CommitId, arrival: CommitId, file: FileChange, older: Sequence[CommitId]
    ) -> dict[bytes, Removal]:
        """The lines of one file that a commit turned off, and that no later one turned on again."""
        diffs = self._diffs
        undone: dict[bytes, Removal] = {}
        explained = set(diffs.unmade(file, diffs.entry(arrival, file.path)))
        successors: set[bytes] = set()  # the lines that were written in place of the change's
        if explained and self._carrying and arrival != sha:  # a later change of the same squash
            later = self._later_changes(sha, arrival, file, explained)
            revert = self._source_revert(sha, later)
            if revert and self._lets_apply_again(revert, file):
                undone = dict.fromkeys(explained, Removal(arrival, source_revert=revert))
            elif later and arrival in self._own.commits:
                for each in later:
                    edit = diffs.files(each).get(file.path)
                    replaced = explained & reversed_lines(diffs, file, edit) if edit else explained
                    undone = self._lost_with([each], arrival, replaced) | undone
                successors = added_lines(diffs, diffs.files(arrival).get(file.path))
        named_reverts = self._reverts_naming(sha, arrival)
        for commit in self._later_commits(file.path, arrival, older):
            edit = diffs.files(commit)[file.path]
            edits = [edit, *(self._edits_inside(commit, file.path) if undone else ())]
            for line in set().union(*(turned_on(diffs, file, each) for each in edits)):
                undone.pop(line, None)
                explained.discard(line)
            turned = turned_off(diffs, file, edit)
            explained |= turned
            is_related = bool(turned) or any(diffs.delta(edit).get(line, 0) < 0 for line in successors)
            if is_related or commit in named_reverts:
                undone = self._turns_off(sha, arrival, file, commit, turned) | undone
            if is_related and self._carrying:
                successors |= added_lines(diffs, edit)
        missing = set(diffs.unmade(file, diffs.entry(self._own.tip, file.path)))
        merge = self._losing_merge(sha, file, arrival) if self._carrying and missing - explained else None
        if merge:
            undone |= dict.fromkeys(missing - explained, Removal(merge, Extent.LOST_IN_MERGE))
        return undone

    def _lets_apply_again(self, revert: CommitId, file: FileChange) -> bool:
        """False for a source commit that only rewrites the lines which an earlier revert brought back."""
        if is_revert(self._repo.commit(revert), self._source.project):
            return True
        return self._diffs.effect(file, self._diffs.entry(revert, file.path)) is Effect.APPLIES

    def _edits_inside(self, commit: CommitId, path: str) -> list[FileChange]:
        """What each lasting change of a squash does to a file. Its own diff hides what it overwrote."""
        if not self._carrying or not self._is_pick(commit):
            return []
        inside = [each for each in self._carrying.contents(commit) if path in self._diffs.files(each)]
        lasting = [each for each in inside if not self._lost_with([each], commit, [WHOLE_FILE])]
        return [self._diffs.files(each)[path] for each in lasting]

    def _turns_off(
        self, sha: CommitId, arrival: CommitId, file: FileChange, commit: CommitId, turned: set[bytes]
    ) -> dict[bytes, Removal]:
        """The lines that one commit undoes. `turned` are those that it reverses, in whatever way."""
        edit = self._diffs.files(commit)[file.path]
        if renamed := self._new_path(file, edit, commit):
            removal = self._follow(sha, commit, [file._replace(path=renamed)])
            return dict.fromkeys(self._diffs.delta(file), removal) if removal else {}
        lines: Collection[bytes]
        says_revert = commit in self._reverts_naming(sha, arrival)
        if says_revert:  # the lines may have been rewritten in between
            unmade = set(self._diffs.unmade(file, new_entry(edit)))
            added = added_lines(self._diffs, file)
            is_whole = len(unmade) >= NEARLY_ALL * self._diffs.size([file])
            is_whole = is_whole or (bool(added) and added <= turned)
            lines = {*unmade, *self._diffs.delta(file)} if is_whole else turned
        else:
            lines = self._applying_again(file, commit, turned)
        if not lines and self._is_pick(commit):  # it does what it did on the source
            lines = turned or set(self._diffs.delta(file))  # another commit may have rewritten them first
            later = self._later_changes(sha, commit, file, lines)
            if not self._undoes_on_the_source(sha, file, later):
                return self._lost_with(later, commit, turned) if turned else {}
            turned = lines
        if not lines:
            return {}
        later = self._later_changes(sha, commit, file, turned)
        if not says_revert and self._are_moved(turned, sha, file, commit):
            return self._lost_with(later, commit, lines)
        revert = self._source_revert(sha, later)
        if later and not revert:
            return self._lost_with(later, commit, lines)
        return dict.fromkeys(lines, Removal(commit, source_revert=revert))

    def _undoes_on_the_source(self, sha: CommitId, file: FileChange, later: Sequence[CommitId]) -> bool:
        if any(is_revert(self._repo.commit(each), self._source.project) for each in later):
            return True
        revert = self._source_revert(sha, later)
        return bool(revert and self._lets_apply_again(revert, self._diffs.files(sha).get(file.path, file)))

    def _new_path(self, file: FileChange, edit: FileChange, commit: CommitId) -> str | None:
        """Where a commit that deletes a change's file has put it. Only a plain rename or move is followed."""
        if edit.status != "D" or file.status == "D":
            return None
        added = [each for each in self._diffs.files(commit).values() if each.status == "A"]
        same = [each for each in added if each.new == edit.old or basename(each.path) == basename(file.path)]
        return next((each.path for each in same if not self._diffs.unmade(file, new_entry(each))), None)

    def _applying_again(self, file: FileChange, commit: CommitId, turned: set[bytes]) -> Collection[bytes]:
        """The lines of a change that a pick would bring after a commit, and not before it."""
        diffs = self._diffs
        edit = diffs.files(commit)[file.path]
        unmade = diffs.unmade(file, new_entry(edit))
        if self._may_apply(file, unmade) and diffs.effect(file, new_entry(edit)) is Effect.APPLIES:
            return turned if diffs.effect(file, old_entry(edit)) is Effect.APPLIES else unmade
        is_gone = added_lines(diffs, file).issubset(unmade) and self._goes_back(edit, commit)
        return turned if is_gone and diffs.effect(file, new_entry(edit)) is not Effect.EMPTY else ()

    def _may_apply(self, file: FileChange, unmade: Collection[bytes]) -> bool:
        """A test that spares most merges: a change that only rewrites lines needs the old ones back."""
        counts = self._diffs.delta(file)
        removed = [line for line, count in counts.items() if count < 0]
        return len(counts) != 2 * len(removed) or not counts or any(line in unmade for line in removed)

    def _only_goes_back(self, edit: FileChange, commit: CommitId) -> bool:
        """Whether an edit only reverses lines of the branch's commits. For several, git conflicts."""
        if not self._carrying or self._is_pick(commit):
            return False
        delta = self._diffs.delta(edit)
        is_code = not all(map(is_comment, delta))  # then a new comment only says why
        lines = {line for line, count in delta.items() if not (is_code and count > 0 and is_comment(line))}
        for sha in self._diffs.index_of(self._own).get(edit.path, ()):
            if lines and self._own.position(sha) < self._own.position(commit):
                lines -= reversed_lines(self._diffs, self._diffs.files(sha)[edit.path], edit)
        return not lines

    def _are_moved(self, lines: Collection[bytes], sha: CommitId, file: FileChange, commit: CommitId) -> bool:
        """Whether a commit adds most of a change's lines again, but not where the change had taken them."""
        added = added_lines(self._diffs, file).intersection(lines)
        if not added:
            return False
        own = self._diffs.lines(self._diffs.main_files(sha))
        made = self._diffs.lines(self._diffs.main_files(commit))
        written = {key[1].strip() for key, count in made.items() if count > 0 and own.get(key, 0) >= 0}
        return 2 * sum(line.strip() in written for line in added) >= len(added)

    def _lost_with(
        self, successors: Sequence[CommitId], commit: CommitId, lines: Collection[bytes]
    ) -> dict[bytes, Removal]:
        """Lines that picked changes have moved or replaced last only as long as those changes do."""
        if not self._carrying or commit not in self._own.commits:
            return {}
        for successor in successors:
            carried = self._carrying.contents(commit).get(successor)
            if not carried or successor in self._following:
                continue
            self._following.add(successor)
            removal = self.removal(successor, carried)
            self._following.remove(successor)
            if removal and not removal.is_unclear and removal.commit != commit:
                return dict.fromkeys(lines, removal)
        return {}

    def _is_pick(self, commit: CommitId) -> bool:
        """Whether a commit names a source commit. This reads no diff."""
        return bool(self._carrying and commit in self._own.commits and self._carrying.claims.named_by(commit))

    def _later_changes(
        self, sha: CommitId, commit: CommitId, file: FileChange, lines: Collection[bytes]
    ) -> list[CommitId]:
        """The later source changes inside a commit that take away these lines, or else change the file."""
        if not self._carrying or commit not in self._own.commits or self._is_from_source(commit):
            return [commit]
        original = self._diffs.files(sha).get(file.path, file)
        if lines and self._diffs.delta(original).keys().isdisjoint(lines):  # its pick was adapted
            file, lines = original, self._diffs.delta(original)
        found = []
        for other, carried in self._carrying.contents(commit).items():
            is_later = self._source.position(other) > self._source.position(sha)
            if not is_later or carried.merge or carried.left_out >= NEARLY_ALL:
                continue
            edits = [
                each
                for each in self._diffs.files(other).values()
                if (self._carrying.counterpart(each, other, commit) or each).path == file.path
            ]
            if any(not lines or reversed_lines(self._diffs, file, edit) & set(lines) for edit in edits):
                found.append(other)
        return found

    def _source_revert(self, sha: CommitId, later: Sequence[CommitId]) -> CommitId | None:
        """The last of some later changes, if it is a revert. A PR may take back one of its own commits."""
        others = [other for other in later if other not in self._source.whole(sha).all_commits]
        return others[-1] if others and reverts(self._source, self._diffs, others[-1:], [sha]) else None

    def _is_from_source(self, commit: CommitId) -> bool:
        return commit in self._source.commits and self._source.top(commit) in self._own.commits

    def _losing_merge(self, sha: CommitId, file: FileChange, arrival: CommitId) -> CommitId | None:
        """The merge that took the other side in place of a change. To combine both sides loses nothing."""
        merges = [each for each in self._merges if self._own.position(each.sha) > self._own.position(arrival)]
        descendants = self._descendants(arrival) if merges else set()
        for merge in reversed(merges):
            result = self._diffs.entry(merge.sha, file.path)
            sides = {parent: self._diffs.entry(parent, file.path) for parent in merge.parents}
            ours = [entry for parent, entry in sides.items() if parent in descendants]
            if not ours or result in ours:
                continue
            lost = set(self._diffs.unmade(file, result))
            if not all(lost.difference(self._diffs.unmade(file, entry)) for entry in ours):
                continue
            known = set().union(*map(self._diffs.count, sides.values()))
            if self._diffs.count(result).keys() <= known and not self._are_moved(lost, sha, file, merge.sha):
                return merge.sha
        return None

    def _descendants(self, sha: CommitId) -> set[CommitId]:
        """A commit, and those of the branch that come from it."""
        if sha not in self._own.commits:
            return {self._own.base, *self._own.commits}
        found = {sha}
        for commit in self._own.commits.values():
            if not found.isdisjoint(commit.parents):
                found.add(commit.sha)
        return found

    def _later_commits(self, path: str, arrival: CommitId, older: Sequence[CommitId]) -> Iterator[CommitId]:
        yield from (sha for sha in older if path in self._diffs.files(sha))
        position = self._own.position(arrival)
        later = [
            sha for sha in self._diffs.index_of(self._own).get(path, ()) if self._own.position(sha) > position
        ]
        self._diffs.prefetch(self._diffs.files(sha)[path] for sha in later)
        yield from later

    def _commits_before_the_range(self, arrival: CommitId, files: Sequence[FileChange]) -> list[CommitId]:
        """For an older change that looks undone where the range starts: the commits to its files before."""
        if arrival in self._own.commits:
            return []
        gone = sum(
            len(self._diffs.unmade(file, self._diffs.entry(self._own.base, file.path))) for file in files
        )
        if gone < NEARLY_ALL * self._diffs.size(files):
            return []
        shas = self._repo.commits_touching([file.path for file in files], self._own.base, exclude=arrival)
        self._diffs.load(shas)
        return shas[::-1]

    def _had_markers(self, sha: CommitId, arrival: CommitId, files: Sequence[FileChange]) -> bool:
        """What a person leaves out while a draft still has its markers is their resolution."""
        before = self._repo.parent_tree(self._repo.commit(sha))
        paths = {*self._diffs.files(arrival), *(file.path for file in files)}
        return any(marks.marked_conflicts(self._repo.objects.file(before, path) or b"") for path in paths)

    def _find_reverts(self, sha: CommitId, arrival: CommitId) -> list[CommitId]:
        """The commits that say they revert a change, its pick, or the PR of either."""
        found = []
        for home, named in ((self._source, sha), (self._own, arrival)):
            for each in dict.fromkeys([named, home.landing(named)]):
                found += self._reverts.naming(self._repo.commit(each), home.number(each))
        return found

    @cached_property
    def _reverts(self) -> RevertIndex:
        return RevertIndex(self._own.commits.values(), self._source.project)

    @cached_property
    def _merges(self) -> list[Commit]:
        return [commit for commit in self._own.commits.values() if commit.is_merge]
