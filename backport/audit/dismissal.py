"""Decides whether a person has dismissed a change, with a label or in the config."""

from backport.config.root import AuditConfig
from backport.model import Change, Pull
from backport.releases.release import Release
from backport.releases.versions import line_of


def is_change_dismissed(
    change: Change, pull: Pull | None, release: Release, config: AuditConfig, *, for_this_release: bool = True
) -> bool:
    """`pull` is the change's pull request, if GitHub was asked and knows one.

    A skip label is a decision too, but only if the change is wanted `for_this_release`.
    """
    names = (release.name, release.line, line_of(release.line) or release.line, release.branch)
    if pull:
        labels = [config.dismiss_label, *(f"{config.dismiss_label}:{name}" for name in names)]
        if any(pull.has_label(label) for label in labels):
            return True
        if for_this_release and release.labels.skip_labels_on(pull):
            return True
    return config.dismisses(names, change.pr, change.commit)
