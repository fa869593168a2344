"""The checks of `plan` for one backport: its result, whether it is present, and the advice on a conflict."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from backport.commands import Request
from backport.commands.pick import plan
from backport.model import Json
from benchmarks.accuracy.answers import Answer, Answers, Sample, Trial
from benchmarks.accuracy.git import Git
from benchmarks.accuracy.project import Backport, Project


def plan_release(project: Project, copy: Git, branch: str, *shas: str) -> Json:
    """What `plan --json` says about picking commits onto a branch."""
    report = plan(project.options(copy, branch), Request(refs=shas))
    release: Json = report.to_json()["releases"][0]
    return release


def picks(project: Project, sample: Sample) -> Iterator[Trial]:
    """`plan` gives the tree or the conflicts of `git cherry-pick`."""
    with project.copy({}, bare=False) as checkout:
        for backport in sample.draw(project.lasting_backports):
            outcome = _cherry_pick(checkout, backport)
            if outcome:
                yield Trial(str(backport), partial(_judge_pick, project, backport, outcome))


def _cherry_pick(checkout: Git, backport: Backport) -> str | set[str] | None:
    """The tree that git picks, or the paths that conflict. Neither, if the clone lacks a file."""
    if not checkout.succeeds("checkout", "--force", "--detach", backport.base):
        return None
    is_clean = checkout.succeeds("cherry-pick", "--no-commit", backport.original.sha)
    unmerged = checkout.run("ls-files", "--unmerged", "-z").split("\0")[:-1]
    outcome = checkout.run("write-tree") if is_clean else {row.partition("\t")[2] for row in unmerged}
    checkout.run("reset", "--hard")
    return outcome


def _judge_pick(project: Project, backport: Backport, outcome: str | set[str]) -> Answer:
    with project.copy(project.tips_before(backport)) as copy:
        release = plan_release(project, copy, backport.branch, backport.original.sha)
    item = release["items"][-1]
    answer = Answer({}, item["status"])
    if outcome == project.git.tree(backport.base):
        answer.figures["agrees with git"] = item["status"] == "present"
    elif item["status"] != "present":  # the check `presence` judges that answer
        conflicts = {conflict["path"] for conflict in item["conflicts"]}
        answer.figures["agrees with git"] = (conflicts or release["tree"]) == outcome
    return answer


def presence(project: Project, sample: Sample) -> Iterator[Trial]:
    """Every backport is `present` at the tip of its branch, and is not just before it was made."""
    for branch in project.branches:
        backports = [each for each in project.lasting_backports if each.branch == branch]
        if backports:
            yield Trial(branch, partial(_judge_tip, project, branch, backports))
    with project.copy({}) as scratch:

        def changes_something(backport: Backport) -> bool:
            return scratch.pick(backport.base, [backport.original.sha]) != scratch.tree(backport.base)

        for backport in sample.draw(project.lasting_backports, changes_something):
            yield Trial(str(backport), partial(_judge_before, project, backport))


def _judge_tip(project: Project, branch: str, backports: list[Backport]) -> Answers:
    with project.copy({branch: project.tips[branch]}) as copy:
        release = plan_release(project, copy, branch, *(each.original.sha for each in backports))
    items = {item["commit"]: item for item in release["items"]}
    answers = {}
    for backport in backports:
        item = items.get(backport.original.sha, {})
        said = {key: item.get(key) for key in ("status", "evidence", "reason")}
        figures = {"present at the tip": said["status"] == "present"}
        answers[f"{backport.original.sha[:10]} at the tip of {branch}"] = Answer(figures, said)
    return answers


def _judge_before(project: Project, backport: Backport) -> Answer:
    with project.copy(project.tips_before(backport)) as copy:
        item = plan_release(project, copy, backport.branch, backport.original.sha)["items"][-1]
    return Answer({"present too early": item["status"] == "present"}, item["evidence"])


def conflicts(project: Project, sample: Sample) -> Iterator[Trial]:
    """A proposal is what the maintainers committed, and prerequisites apply and are minimal."""
    with project.copy({}) as scratch:

        def does_conflict(backport: Backport) -> bool:
            return not scratch.pick(backport.base, [backport.original.sha])

        for backport in sample.draw(project.lasting_backports, does_conflict):
            yield Trial(str(backport), partial(_judge_conflict, project, backport))


def _judge_conflict(project: Project, backport: Backport) -> Answer:
    with project.copy(project.tips_before(backport)) as copy:
        report = plan(project.options(copy, backport.branch), Request(refs=[backport.original.sha]))
        item = report.releases[0].items[-1]
        proposal = item.proposal
        is_high = bool(proposal) and proposal.confidence == "high"
        needs = [change.commit for change in item.needs]
        figures = {
            "proposed": bool(proposal),
            "exact": bool(proposal) and proposal.tree == backport.copy.tree,
            "high": is_high,
            "needs": bool(needs),
        }
        if is_high:
            figures["high with their lines"] = _has_same_lines(copy, proposal.tree, backport.copy.tree)
        if needs:
            figures["sound"] = _are_sound(copy, backport, needs)
            figures["at most three"] = len(needs) <= 3
    return Answer(figures, {"needs": needs, "proposal": proposal and proposal.to_json()})


def _has_same_lines(git: Git, one: str, other: str) -> bool:
    """Whether two trees differ at most in the order and spacing of each file's lines."""

    def lines(tree: str, path: str) -> Counter[str] | None:
        blob = git.attempt("cat-file", "blob", f"{tree}:{path}")
        unspaced = ("".join(line.split()) for line in blob.stdout.splitlines())
        return None if blob.returncode else Counter(line for line in unspaced if line)

    return all(lines(one, path) == lines(other, path) for path in git.changed_paths(one, other))


def _are_sound(git: Git, backport: Backport, needs: list[str]) -> bool:
    """Whether the change applies after its prerequisites, and after no set with one less."""

    def applies_after(shas: list[str]) -> bool:
        return bool(git.pick(backport.base, [*shas, backport.original.sha]))

    smaller_sets = ([sha for sha in needs if sha != left_out] for left_out in needs)
    return applies_after(needs) and not any(map(applies_after, smaller_sets))
