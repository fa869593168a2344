"""The checks of `prepare` and `notes`, against the releases that the maintainers made."""

import re
from collections.abc import Iterator
from functools import partial

from backport.commands import NotesRequest, PrepareRequest
from backport.commands.notes import notes as write_notes
from backport.commands.prepare import prepare
from benchmarks.accuracy.answers import Answer, Answers, Sample, Trial
from benchmarks.accuracy.git import Commit, Git
from benchmarks.accuracy.project import Project

_VERSION_TAG = re.compile(r"(?:v|[a-z]+-)?(?P<version>\d+\.\d+\.(?P<patch>\d+))")
_FIRST_PATCH = 2  # `prepare` learns from the line's earlier releases
_COMMITS_BEFORE_THE_TAG = 6  # among which the bump is looked for
_PROSE = re.compile(r"(?i)^docs?/|\.(?:html|md|rst)$|change|history|news|notes")
_OLDEST_IN_A_BATCH = 90 * 24 * 60 * 60  # seconds before the batch


def bumps(project: Project, sample: Sample) -> Iterator[Trial]:
    """Just before the maintainers' version bump, `prepare` changes the lines that they changed."""
    tags = project.git.refs("refs/tags/")
    trials = []
    for name, sha in tags.items():
        match = _VERSION_TAG.fullmatch(name)
        branch = next((each for each in project.branches if sha in project.own_commits[each]), None)
        if not match or not branch or int(match["patch"]) < _FIRST_PATCH:
            continue
        version = match["version"]
        for commit in project.mainline(branch, sha)[:_COMMITS_BEFORE_THE_TAG]:
            if _version_lines(project.git, commit, version):
                trials.append(Trial(name, partial(_judge_bump, project, branch, version, commit, sha)))
                break
    return sample.draw(trials)


def _judge_bump(project: Project, branch: str, version: str, bump: Commit, tagged: str) -> Answer:
    base = bump.parents[0]
    all_tags = project.git.refs("refs/tags/")
    earlier_tags = {name: all_tags[name] for name in project.git.run("tag", "--merged", base).split()}
    with project.copy({branch: base}, earlier_tags) as copy:
        report = prepare(project.options(copy, branch), PrepareRequest(version=version))
        ours = _replacing_lines(copy, base, report.to_json()["releases"][0]["tree"] or base)
    missed = _version_lines(project.git, bump, version) - ours
    extra = ours - _replacing_lines(project.git, base, tagged)
    figures = {"set everywhere": not missed, "changed a line that they left": bool(extra)}
    return Answer(figures, {"missed": sorted(missed), "extra": sorted(extra)})


def _version_lines(git: Git, commit: Commit, version: str) -> set[str]:
    """The lines in which a commit sets a version."""
    lines = _replacing_lines(git, commit.parents[0], commit.sha)
    return {line for line in lines if version in line.partition(": ")[2]}


def _replacing_lines(git: Git, old: str, new: str) -> set[str]:
    """Each line that takes the place of another, outside prose, as `PATH: LINE`."""
    found = set()
    for section in git.run("diff-tree", "-p", "-U0", old, new).split("\n+++ b/")[1:]:
        path, *hunks = section.split("\n@@ ")
        if _PROSE.search(path):
            continue
        for hunk in hunks:
            header, *lines = hunk.split("\n")
            only_adds = header.split()[0].endswith(",0")
            if not only_adds:
                found.update(f"{path}: {line[1:]}" for line in lines if line.startswith("+"))
    return found


def notes(project: Project, sample: Sample) -> Iterator[Trial]:
    """A branch's notes list each backport once, under its PR, and list nothing that the branch lacks."""
    for branch in sample.draw(project.branches, project.own_commits.get):
        yield Trial(branch, partial(_judge_notes, project, branch))


def _judge_notes(project: Project, branch: str) -> Answers:
    answers = {}
    with project.copy({branch: project.tips[branch]}) as copy:
        start = copy.run("merge-base", branch, project.source)
        report = write_notes(project.options(copy, branch), NotesRequest(start=start, end=branch))
        entries = report.to_json()["entries"]

        def listed_pulls(sha: str) -> list[int | None]:
            """The PR of each entry for a source commit, or else for its landing."""
            own = [entry["pr"] for entry in entries if entry["commit"] == sha]
            return own or [entry["pr"] for entry in entries if entry["commit"] == project.landings[sha].sha]

        for backport in project.lasting_backports:
            if backport.branch == branch:
                pulls = listed_pulls(backport.original.sha)
                is_right = len(pulls) == 1 and project.pull_number(backport.original.sha) in (None, *pulls)
                answers[str(backport)] = Answer({"listed once under its PR": is_right}, pulls)

        for batch, sha in _changes_in_batches(project, copy, branch):
            name = f"{sha[:10]} in {batch.sha[:10]} ({branch})"
            answers[name] = Answer({"listed from a batch": bool(listed_pulls(sha))})

        picked = {each.original.sha for each in project.backports if each.branch == branch}
        for sha in sorted({entry["commit"] for entry in entries} & project.source_commits.keys()):
            if len(project.source_commits[sha].parents) == 1:
                is_absent = sha not in picked and _applies_completely(copy, branch, sha)
                answers[f"{sha[:10]} in the notes of {branch}"] = Answer({"listed but absent": is_absent})
    return answers


def _applies_completely(git: Git, branch: str, sha: str) -> bool:
    """Whether picking a commit onto a branch changes as many lines in each file as the commit did."""
    tree = git.pick(branch, [sha])
    size = git.run("diff", "--numstat", f"{sha}^", sha)
    return bool(tree and size) and git.run("diff", "--numstat", branch, tree) == size


def _changes_in_batches(project: Project, git: Git, branch: str) -> Iterator[tuple[Commit, str]]:
    """Each release commit that holds several source commits, with each of those.

    It holds one if picking that changes nothing, while picking it onto the parent does.
    """
    single_picks = {backport.copy.sha for backport in project.backports}
    source_paths = _paths_by_commit(git, f"{branch}..{project.source}")
    for batch_sha, batch_paths in _paths_by_commit(git, f"{project.source}..{branch}").items():
        batch = project.own_commits[branch][batch_sha]
        if batch_sha in single_picks:
            continue
        candidates = [
            sha
            for sha, paths in source_paths.items()
            if 0 < batch.time - project.source_commits[sha].time < _OLDEST_IN_A_BATCH and paths <= batch_paths
        ]
        if len(candidates) <= 1:
            continue
        parent = batch.parents[0]
        held = [sha for sha in candidates if git.pick(batch_sha, [sha]) == batch.tree]
        brought = [sha for sha in held if git.pick(parent, [sha]) != git.tree(parent)]
        if len(brought) > 1:
            yield from ((batch, sha) for sha in brought)


def _paths_by_commit(git: Git, revisions: str) -> dict[str, set[str]]:
    """The paths that each commit of a range changes. Merges and empty commits are left out."""
    output = git.run("log", "--no-merges", "--no-renames", "--name-only", "--format=%x01%H", revisions)
    records = (record.strip().replace("\n\n", "\n").split("\n") for record in output.split("\1"))
    return {sha: set(paths) for sha, *paths in records if paths}
