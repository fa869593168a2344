"""The checks of `audit` and `suggest`: do they name the changes that the maintainers picked later?"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from backport.commands import SuggestRequest
from backport.commands.audit import audit as run_audit
from backport.commands.suggest import suggest
from benchmarks.accuracy.answers import Answer, Sample, Share, Trial
from benchmarks.accuracy.git import Commit
from benchmarks.accuracy.project import Backport, Project

_CAUSE = r"\b(?:broken|caused|introduced|regression) (?:by|from|in)\s+"
_BLAMED_COMMIT = re.compile(
    rf"(?im)(?:{_CAUSE}|^Fixes:?\s+|This reverts\s+)(?:commit\s+)?([\da-f]{{7,40}})\b"
)
_BLAMED_PULL = re.compile(rf"(?i){_CAUSE}(?:PR ?)?#(\d+)")
_LANDINGS_AFTER_THE_FIX = 15  # so that the fix is not simply the newest commit

_PERIOD = 90 * 24 * 60 * 60  # seconds
_FEWEST_CHANGES = 40  # of the source in a period, for a ranking to mean something
_FEWEST_PICKS = 5
_TOP_PLACES = 10


def audit(project: Project, sample: Sample) -> Iterator[Trial]:
    """A fix that names a change of the release is reported before it is picked, and not afterwards."""
    by_number = {project.pull_number(commit.sha): commit.sha for commit in project.mainline(project.source)}
    copies = defaultdict(list)
    for backport in project.backports:
        copies[backport.original.sha].append(backport.copy.sha)

    def repairs_the_release(fix: Backport) -> bool:
        def release_has(sha: str) -> bool:
            return any(project.git.is_ancestor(each, fix.base) for each in (sha, *copies[sha]))

        message = fix.original.message
        blamed = {project.git.resolve(f"{name}^{{commit}}") for name in _BLAMED_COMMIT.findall(message)}
        blamed |= {by_number.get(int(number)) for number in _BLAMED_PULL.findall(message)}
        causes = blamed & project.source_commits.keys()
        return any(map(release_has, causes)) and not release_has(fix.original.sha)

    for fix in sample.draw(project.backports, repairs_the_release):
        yield Trial(str(fix), partial(_judge_audit, project, fix))


def _judge_audit(project: Project, fix: Backport) -> Answer:
    landing = project.landings[fix.original.sha]
    mainline = project.mainline(project.source)
    source_tip = mainline[max(0, mainline.index(landing) - _LANDINGS_AFTER_THE_FIX)].sha
    findings, advice = _reported(project, fix.branch, fix.base, source_tip)
    findings_afterwards, _ = _reported(project, fix.branch, fix.copy.sha, source_tip)

    names = {fix.original.sha, landing.sha}
    lacking = int(project.git.run("rev-list", "--count", "--no-merges", f"{fix.base}..{source_tip}"))
    picked = {each.original.sha for each in project.backports if each.branch == fix.branch}
    picked |= {project.landings[sha].sha for sha in picked}
    figures = {
        "found": bool(names & findings),
        "found or advised": bool(names & (findings | advice)),
        "still found once picked": fix.original.sha in findings_afterwards,
        "source commits reported": Share(len(findings), lacking),
        "findings picked later": Share(len(findings & picked), len(findings)),
        "advice picked later": Share(len(advice & picked), len(advice)),
    }
    return Answer(figures, {"findings": sorted(findings), "advice": sorted(advice)})


def _reported(project: Project, branch: str, tip: str, source_tip: str) -> tuple[set[str], set[str]]:
    """The source commits that `audit` wants on a branch: as findings, and as advice."""
    with project.copy({branch: tip, project.source: source_tip}) as copy:
        [release] = run_audit(project.options(copy, branch)).to_json()["releases"]

    def commits(part: str) -> set[str]:
        return {each["commit"] for each in release[part] if each["kind"] in ("missed-fix", "reverted")}

    return commits("findings"), commits("advice")


def suggestions(project: Project, sample: Sample) -> Iterator[Trial]:
    """Of 90 days of the source's changes, those that the maintainers picked are ranked first."""
    return sample.draw(_periods(project))


def _periods(project: Project) -> Iterator[Trial]:
    mainline = project.mainline(project.source)
    for branch, own in project.own_commits.items():
        originals = [each.original for each in project.backports if each.branch == branch]
        ever_picked = {project.landings[commit.sha].sha for commit in originals}
        times = sorted(commit.time for commit in own.values()) or [0]
        for start in range(times[0], times[-1] - _PERIOD, _PERIOD):
            changes = [commit for commit in mainline if start < commit.time <= start + _PERIOD]
            picked = ever_picked.intersection(commit.sha for commit in changes)
            if len(changes) >= _FEWEST_CHANGES and len(picked) >= _FEWEST_PICKS:
                name = f"{changes[-1].sha[:10]}^..{changes[0].sha[:10]} ({branch})"
                yield Trial(name, partial(_judge_ranking, project, branch, start, changes, picked))


def _judge_ranking(
    project: Project, branch: str, time: int, changes: list[Commit], picked: set[str]
) -> Answer:
    branch_point = project.git.run("merge-base", project.tips[branch], project.tips[project.source])
    tips = {branch: branch_point} | project.tips_at(time) | {project.source: changes[0].sha}
    with project.copy(tips) as copy:
        report = suggest(project.options(copy, branch), SuggestRequest(start=changes[-1].parents[0], limit=0))
    suggested = report.to_json()["releases"][0]["suggestions"]
    ranking = list(dict.fromkeys(project.landings[each["commit"]].sha for each in suggested))
    places = min(_TOP_PLACES, len(picked))
    first_quarter = ranking[: len(changes) // 4]
    figures = {
        "picks in the first quarter": Share(len(picked.intersection(first_quarter)), len(picked)),
        "top places picked": Share(len(picked.intersection(ranking[:places])), places),
        "all changes picked": Share(len(picked), len(changes)),
    }
    return Answer(figures, ranking[:places])
