"""Says why the label for a comment will not get a PR picked, so that no request waits in silence."""

from collections.abc import Sequence

from backport.model import Pull
from backport.options import Options
from backport.releases.labels import StatusLabels
from backport.releases.targets import Target
from backport.views.text import markdown
from backport.views.text.command_line import backport_command


def describe_wrong_base(pull: Pull, source: str) -> str:
    """For a request on a PR against a release branch, such as a backport."""
    return (
        f"This pull request is against {markdown.code(pull.base)}, but changes are picked from "
        f"{markdown.code(source)}. Write the comment on the original pull request."
    )


def find_obstacle(pull: Pull, target: Target, labels: StatusLabels, milestones: Sequence[str]) -> str | None:
    """`milestones` are the titles of those that select the release's PRs, in place of its label."""
    release = markdown.code(target.release)
    skip_labels = labels.skip_labels_on(pull)
    if skip_labels:
        pick = backport_command("pick", [pull.number], options=Options(releases=[target.release]))
        return (
            f"The label {markdown.code(skip_labels[0])} keeps this pull request out of {release}. "
            f"To take it anyway, run {markdown.code(pick)}."
        )
    if milestones and not (pull.milestone and pull.milestone[1] in milestones):
        return (
            f"Milestones select the changes for {release}. Set the milestone {markdown.code(milestones[0])}."
        )
    if not labels.approves(pull):
        return f"It is picked for {release} once it has the label {markdown.code(labels.approval)}."
    return None
