"""The names of a release's work branches. Its name is how we know that a pull request is ours."""

import re

from backport.config.patterns import fill, pattern
from backport.config.root import PullRequestConfig
from backport.model import Pull

# What `git check-ref-format` refuses.
_NOT_IN_A_REF = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(?=/|$)|^[-./]|[./]$")
_MAX_NAME_BYTES = 240  # a file name has 255 at most, and git appends `.lock`
_CONFLICT = "-conflict"


class WorkBranchNames:
    """Fills in and recognises the config's templates. `fork` is the `owner/name` that --fork pushes to."""

    def __init__(self, config: PullRequestConfig, branch: str, line: str, fork: str = "") -> None:
        self.fork = fork
        values = {"branch": _ref_safe(branch), "release": _ref_safe(line)}
        self._round_template = fill(config.branch, **values)
        self._single_template = fill(config.each_branch, **values)
        self._round = pattern(self._round_template, {"round": r"\d{1,6}"})
        single_parts = {"number": "[0-9a-f]{1,10}", "attempt": r"(?:-\d{1,4})?"}
        self._single = pattern(self._single_template + "{attempt}", single_parts)
        self._conflict = pattern(self._single_template + _CONFLICT + "{attempt}", single_parts)

    def for_round(self, number: int) -> str:
        return fill(self._round_template, round=number)

    def for_change(self, number: int | str, attempt: int) -> str:
        """The branch of one change, in `each` mode. A second attempt ends in `-2`, and so on."""
        name = fill(self._single_template, number=number)
        return name if attempt == 1 else f"{name}-{attempt}"

    def for_conflict(self, number: int | str, attempt: int) -> str:
        """The branch of a change's conflict draft."""
        name = fill(self._single_template, number=number) + _CONFLICT
        return name if attempt == 1 else f"{name}-{attempt}"

    def drafted_change(self, name: str) -> str | None:
        """The PR number or short SHA that a branch is for, if it is the branch of a conflict draft."""
        match = self._conflict.fullmatch(name)
        return match["number"] if match else None

    def is_conflict_draft(self, pull: Pull) -> bool:
        """Whether a PR was opened with conflict markers. A person may have finished it since."""
        return bool(self.drafted_change(pull.head))

    def round_of(self, name: str) -> int | None:
        """The round that a branch is for, if it is the branch of a round."""
        match = self._round.fullmatch(name)
        return int(match["round"]) if match else None

    def is_work_branch(self, name: str) -> bool:
        return bool(self._round.fullmatch(name) or self._single.fullmatch(name) or self.drafted_change(name))

    def is_ours(self, pull: Pull) -> bool:
        """Whether a PR is from one of our work branches. Only someone who may push can create those."""
        same_owner = pull.head_repo.lower().partition("/")[0] == self.fork.lower().partition("/")[0]
        return same_owner and self.is_work_branch(pull.head)


def is_valid_branch_name(name: str) -> bool:
    return not _NOT_IN_A_REF.search(name) and len(name.encode(errors="replace")) <= _MAX_NAME_BYTES


def _ref_safe(name: str) -> str:
    """A name that can be part of a ref, and of a template."""
    return re.sub("[{}]", "-", _NOT_IN_A_REF.sub("-", name[:100]))
