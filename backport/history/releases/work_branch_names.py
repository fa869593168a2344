"""The names of a release's work branches. Its name is how we know that a pull request is ours."""

import re

from backport.config.patterns import fill, pattern
from backport.config.root import PullRequestConfig
from backport.model import Pull

# What `git check-ref-format` refuses.
_NOT_IN_A_REF = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(?=/|$)|^[-./]|[./]$")
_MAX_NAME_BYTES = 240  # a file name has 255 at most, and git appends `.lock`
_CONFLICT = "-conflict"
INTO = "-into-"  # between the two branches, in the name of a forward-port's work branch


class WorkBranchNames:
    """Fills in and recognises the config's templates. `fork` is the `owner/name` that --fork pushes to.

    With an `origin`, the changes come forward from that older release branch, and have rounds of their own.
    """

    def __init__(
        self, config: PullRequestConfig, branch: str, line: str, fork: str = "", origin: str = ""
    ) -> None:
        self.fork = fork
        self.origin = origin
        values = {"branch": _ref_safe(branch), "release": _ref_safe(line)}
        forward = fill(config.branch, **{key: f"{{origin}}{INTO}{value}" for key, value in values.items()})
        self._round_template = (
            fill(forward, origin=_ref_safe(origin)) if origin else fill(config.branch, **values)
        )
        self._forward_round = pattern(forward, {"origin": ".+", "round": r"\d{1,6}"})
        folder = re.sub(r"[^/]*(?:\{.*)?$", "", config.branch, count=1)
        self._merge_template = f"{folder}merge-{{origin}}{INTO}{values['branch']}-{{commit}}"
        self._merge = pattern(self._merge_template, {"origin": ".+", "commit": r"[0-9a-f]{7}(?:-\d{1,4})?"})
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

    def for_merge(self, origin: str, commit: str, attempt: int) -> str:
        """The branch that merges an older release, which stood at `commit` when the branch was made."""
        name = fill(self._merge_template, origin=_ref_safe(origin), commit=commit[:7])
        return name if attempt == 1 else f"{name}-{attempt}"

    def origin_of_merge(self, name: str) -> str | None:
        match = self._merge.fullmatch(name)
        return match["origin"] if match else None

    def origin_of_round(self, name: str) -> str | None:
        """The older release branch that a round brings changes forward from."""
        match = self._forward_round.fullmatch(name)
        return match["origin"] if match else None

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
        """Whether it is a branch of picks. That of a merge is not."""
        patterns = self._round, self._forward_round, self._single, self._conflict
        return any(each.fullmatch(name) for each in patterns)

    def is_ours(self, pull: Pull) -> bool:
        """Whether a PR is from one of our work branches. Only someone who may push can create those."""
        return self._is_in_our_repository(pull) and self.is_work_branch(pull.head)

    def is_our_merge(self, pull: Pull) -> bool:
        return self._is_in_our_repository(pull) and bool(self.origin_of_merge(pull.head))

    def _is_in_our_repository(self, pull: Pull) -> bool:
        return pull.head_repo.lower().partition("/")[0] == self.fork.lower().partition("/")[0]


def is_valid_branch_name(name: str) -> bool:
    return not _NOT_IN_A_REF.search(name) and len(name.encode(errors="replace")) <= _MAX_NAME_BYTES


def _ref_safe(name: str) -> str:
    """A name that can be part of a ref, and of a template."""
    return re.sub("[{}]", "-", _NOT_IN_A_REF.sub("-", name[:100]))
