"""Signs: the reasons for and against a backport, and how much each counts, in log-odds.

Most weights were fitted on the projects in docs/accuracy.md, and then rounded. The first group was set higher
than the fit, since a release manager should see those changes even where maintainers overlooked them.

`ChangeFacts` finds the signs in a change's words and paths. That needs no file contents, so it is cheap for
thousands of changes.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from backport.git import FileChange
from backport.history.lines import main_files
from backport.history.links import Links
from backport.history.missed_fixes import MissedFixes
from backport.history.presence import Presence
from backport.kinds import (
    Kind,
    Role,
    is_about_security,
    is_dependency_file,
    is_product,
    is_upkeep,
    kind,
    mentions_fix,
    mentions_trouble,
    role,
)
from backport.model import BlobId, Commit, CommitId, Pull
from backport.picking.plan.decision import Candidate

SIGNS = {
    "security": 2.0,
    "repairs-the-release": 2.5,
    "follow-up": 2.0,
    "on-another-release": 2.0,
    "reverted-later": -3.0,
    # The words of the change
    "fix": 0.3,
    "serious": 0.65,
    "trouble": 0.25,
    "regression": 0.3,
    "closes-issue": 0.45,
    "names-cause": 0.1,
    "asks-for-backport": 0.5,
    "feature": -0.35,
    "tidying": -0.6,
    "dependency": -0.5,
    "by-bot": -0.25,
    # Its labels and linked issues. These were not fitted, because git history has neither.
    "marked-as-bug": 0.8,
    "marked-as-regression": 1.0,
    "marked-as-feature": -0.8,
    # Its files
    "no-code": -0.5,
    "code-and-tests": 0.15,
    "release-note": -0.4,
    "adds-files": -0.1,
    "mostly-deletes": -0.35,
    "size": -0.11,  # for each doubling of the lines
    "code-is-missing": -0.5,
    "file-is-missing": -0.4,
}

# How much the project's habits count, for each sort of trait: on average, and for the highest and lowest.
HABITS = {
    "author": (0.3, 0.0, 0.0),
    "first-word": (0.25, 0.0, 0.0),
    "kind": (0.15, 0.0, 0.0),
    "path": (0.55, 0.15, 0.0),
    "word": (0.6, 0.1, 0.2),
}


_WORD = re.compile(r"[a-z][a-z_]+")
_NUMBER = re.compile(r"\d+")
_SAMPLE = 20  # of a change's commits or files: more say nothing new about it
_MAX_TEXT_LENGTH = 4000  # what a change is for is said at the start
_MAX_DEPTH = 3  # of the directories that count as a trait: deeper ones have too few changes to learn from

_SERIOUS = r"\b(?:crash|panic|segfault|segv|deadlock|leak|race\b|overflow|corrupt|hangs?\b|use.after.free)"
_CLOSES_ISSUE = r"\b(?:fix(?:es|ed)?|close[sd]?|resolve[sd]?):? +(?:issue +)?(?:#|gh-|https?://\S+/issues/)\d"
_NAMES_CAUSE = r"^fixes:? +(?:commit +)?[0-9a-f]{7}|\b(?:introduced|broken|caused) (?:in|by)\b"
_ASKS_FOR_BACKPORT = r"\bback-?port|\bcc:.*\bstable\b"

_REASONS = {
    "security": "security fix",
    "serious": "speaks of a crash, hang, leak or race",
    "regression": "speaks of a regression",
    "closes-issue": "closes an issue",
    "asks-for-backport": "speaks of a backport",
    "feature": "looks like a feature",
    "tidying": "looks like a clean-up",
    "dependency": "updates a dependency",
    "no-code": "changes only tests, docs or CI",
}
# Together, these say what sort of change it is.
_MAIN_KINDS = (
    "fix",
    "feature",
    "tidying",
    "no-code",
    "dependency",
    "by-bot",
    "closes-issue",
    "code-and-tests",
)

_MAX_FILES_READ = 10  # of one change: a sample shows whether the release has its code


class Sign(NamedTuple):
    """A piece of evidence, and what it adds to a change's score."""

    weight: float
    reason: str = ""  # for people; empty if it is not worth saying

    @classmethod
    def named(cls, name: str, reason: str = "", strength: float = 1.0) -> "Sign":
        """A sign with the standard weight for its name."""
        return cls(SIGNS[name] * strength, reason)


class Trait(NamedTuple):
    """Something that changes have in common, such as a path. `HABITS` lists the sorts."""

    sort: str
    value: str


@dataclass(frozen=True)
class ChangeFacts:
    """What git knows about a change, and its PR's description if GitHub was asked."""

    title: str
    commits: Sequence[Commit]  # oldest first, with the merge commit last if there is one
    files: Sequence[FileChange]
    description: str = ""

    @cached_property
    def kinds(self) -> list[str]:
        """The names of the signs that its words and paths show."""
        title = self.title
        messages = [commit.message[:_MAX_TEXT_LENGTH] for commit in self.commits[-_SAMPLE:]]
        text = "\n".join(map(_without_template, [title, *messages, self.description[:_MAX_TEXT_LENGTH]]))
        paths = [file.path for file in self.files]
        has_code = any(map(is_product, paths))
        is_dependency = any(map(is_dependency_file, paths)) and kind(title) is Kind.CHORE
        is_own_code = has_code and not is_dependency  # an update quotes another project's changelog
        shown = {
            "security": is_about_security(text if is_own_code else title),
            "fix": mentions_fix(title),
            "serious": is_own_code and _has(_SERIOUS, text),
            "trouble": is_own_code and mentions_trouble(text),
            "regression": is_own_code and _has(r"\bregress(?!ion test)", text),
            "closes-issue": _has(_CLOSES_ISSUE, text),
            "names-cause": _has(_NAMES_CAUSE, text),
            "asks-for-backport": _has(_ASKS_FOR_BACKPORT, text),
            "feature": kind(title) is Kind.FEATURE,
            "tidying": has_code and is_upkeep(title) and not is_dependency,
            "dependency": is_dependency,
            "by-bot": "[bot]" in self.commits[0].author.name,
            "no-code": not has_code and not is_dependency,
            "code-and-tests": has_code and any("test" in path for path in paths),
            "release-note": Role.NOTE in map(role, paths),
            "adds-files": any(file.status == "A" and is_product(file.path) for file in self.files),
        }
        return [name for name, is_shown in shown.items() if is_shown]

    def signs(self) -> list[Sign]:
        return [Sign.named(name, _REASONS.get(name, "")) for name in self.kinds]

    def traits(self) -> list[Trait]:
        """What a project's habits are learned from."""
        title_words = _WORD.findall(self.title[:_MAX_TEXT_LENGTH].lower())
        subjects = [commit.subject for commit in self.commits[:_SAMPLE] if not commit.is_merge]
        words = [*title_words, *_WORD.findall(" ".join(subjects)[:_MAX_TEXT_LENGTH].lower())]
        traits = [
            Trait("author", self.commits[0].author.name),
            Trait("kind", " ".join(each for each in _MAIN_KINDS if each in self.kinds)),
        ]
        traits += [Trait("first-word", word) for word in title_words[:1]]
        traits += [Trait("word", word) for word in words]
        traits += [Trait("path", place) for place in _places(self.files[:_SAMPLE])]
        return list(dict.fromkeys(traits))


def signs_from_labels(labels: Iterable[str], owner: str) -> list[Sign]:
    """What labels call a change. `owner` says whose they are, as in "its issue #12"."""
    signs = {}
    for label in labels:
        reason = f"{owner} has the label {label}"
        if _has(r"\b(?:security|cve)\b", label):
            signs["security"] = reason
        elif _has(r"\bregression\b", label):
            signs["marked-as-regression"] = reason
        elif _has(r"\b(?:bug(?:fix)?|defect|crash|fix)\b", label):
            signs["marked-as-bug"] = reason
        elif _has(r"\b(?:feature|enhancement)\b", label):
            signs["marked-as-feature"] = reason
    return [Sign.named(name, reason) for name, reason in signs.items()]


def _places(files: Sequence[FileChange]) -> list[str]:
    """The files and their directories. `changelog/12.bugfix.rst` is the same place for every number."""
    places = []
    for file in files:
        directories = file.path.split("/")[:-1][:_MAX_DEPTH]
        places += ["/".join(directories[:depth]) + "/" for depth in range(1, len(directories) + 1)]
        places.append(_NUMBER.sub("*", file.path) if role(file.path) is Role.NOTE else file.path)
    return places


def _without_template(description: str) -> str:
    """Without the comments and unticked boxes of a PR template, which name every kind of change."""
    return re.sub(r"(?ms)<!--.*?(?:-->|\Z)|^\s*[-*] \[ \][^\n]*", "", description)


def _has(pattern: str, text: str) -> bool:
    """`pattern` is in lower case. Lowering the text is faster than `re.I`."""
    return bool(re.search(pattern, text.lower(), re.M))


# What the release itself says about a change: its picks, its neighbours and its code


class Neighbour(NamedTuple):
    """A release branch, and its merge base with the source."""

    release: str
    tip: CommitId
    branch_point: CommitId | None


def signs_from_history(
    presence: Presence, candidates: Sequence[Candidate], neighbours: Sequence[Neighbour]
) -> dict[Candidate, list[Sign]]:
    """How each candidate relates to the release's picks, to later source commits and to other releases."""
    source = presence.source
    owners: dict[CommitId, Candidate] = {}
    for candidate in candidates:
        owners.update(dict.fromkeys(candidate.all_commits, candidate))
    found: dict[Candidate, dict[str, Sign]] = defaultdict(dict)

    def add(sha: CommitId, name: str, reason: str) -> None:
        if sha in owners:
            found[owners[sha]].setdefault(name, Sign.named(name, reason))

    pulls: dict[int, Pull] = {each.pull.number: each.pull for each in candidates if each.pull}
    missed = MissedFixes(presence, pulls)
    for finding in missed.stated():
        if finding.kind == "follow-up":
            continue
        about = finding.about.name if finding.about else ""
        verb = "reverts" if finding.kind == "reverted" else "fixes"
        add(finding.change.commit, "repairs-the-release", f"{verb} {about}, which this release has")
    ordinary = [sha for sha in owners if sha in source.commits and not source.commits[sha].is_merge]
    ordinary.sort(key=source.position)  # a set's order differs between runs, and the first reason is kept
    for finding in missed.follow_ups():
        add(finding.change.commit, "follow-up", f"{finding.reason}, which this release has")
    links = Links(source, presence.diffs)
    for sha in ordinary:
        revert = links.final_revert(sha)
        if revert:
            add(sha, "reverted-later", f"{source.change(revert).name} reverts it")
    for name, tip, branch_point in neighbours:
        neighbour = presence.of_range(source, tip, since=branch_point)
        # Checking a pick is slow, and one release that has it is enough.
        unplaced = [sha for sha, owner in owners.items() if "on-another-release" not in found[owner]]
        named = [sha for sha in unplaced if neighbour.claims.claimants(sha)]
        unmerged = source.repo.reachable(named, exclude=tip) if named else set()
        for sha in neighbour.find_present(filter(unmerged.__contains__, named)):
            add(sha, "on-another-release", f"already on {name}")
    return {candidate: list(found[candidate].values()) for candidate in candidates}


def prefetch_code(presence: Presence, changes: Sequence[Sequence[FileChange]]) -> None:
    """In a partial clone, fetch at once what `signs_from_code` reads for these changes."""
    repo = presence.source.repo
    if not repo.prefetch:
        return
    blobs = []
    for files in changes:
        for file in _files_to_read(files):
            entry = repo.objects.entry(repo.tree_of(presence.tip), file.path)
            blobs += file.blobs
            if entry and entry.mode == file.old_mode and file.blobs:
                blobs.append(BlobId(entry.oid))
    repo.prefetch(blobs)


def signs_from_code(presence: Presence, changed: Sequence[FileChange]) -> list[Sign]:
    """Whether the release has the code that a change replaces."""
    diffs = presence.diffs
    repo = diffs.repo
    tree = repo.tree_of(presence.tip)
    files = _files_to_read(changed)
    missing_files = [file.path for file in files if not repo.objects.entry(tree, file.path)]
    diffs.load_deltas(files)
    removed_count = 0
    added_count = 0
    on_release = 0
    for file in files:
        delta = diffs.delta(file)
        removed = [line for line, count in delta.items() if count < 0]
        added_count += len(delta) - len(removed)
        removed_count += len(removed)
        if removed:
            on_release += len(diffs.count(diffs.entry(presence.tip, file.path)).keys() & removed)
    signs = [Sign.named("size", strength=(added_count + removed_count).bit_length())]
    if removed_count > 2 * added_count:
        signs.append(Sign.named("mostly-deletes"))
    if missing_files:
        reason = f"changes {missing_files[0]}, which this release lacks"
        signs.append(Sign.named("file-is-missing", reason, len(missing_files) / len(files)))
    if on_release < removed_count:
        lacking = removed_count - on_release
        reason = f"this release lacks {lacking} of the {removed_count} lines that it replaces"
        signs.append(Sign.named("code-is-missing", "" if missing_files else reason, lacking / removed_count))
    return signs


def _files_to_read(changed: Sequence[FileChange]) -> list[FileChange]:
    """The first of a change's main files that existed before it."""
    files = [file for file in main_files(changed) if file.status != "A"]
    written_by_people = [file for file in files if not is_dependency_file(file.path)]
    return (written_by_people or files)[:_MAX_FILES_READ]
