"""Signs: the reasons for and against a backport, and how much each counts, in log-odds.

Most weights were fitted on the projects in docs/accuracy.md, and then rounded. The first group was set higher
than the fit, since a release manager should see those changes even where maintainers overlooked them.
"""

from typing import NamedTuple

from backport.model import CommitId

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
    "code-is-there": 0.0,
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


class Sign(NamedTuple):
    """A piece of evidence, and what it adds to a change's score."""

    weight: float
    reason: str = ""  # for people; empty if it is not worth saying

    @classmethod
    def named(cls, name: str, reason: str = "", strength: float = 1.0) -> "Sign":
        """A sign with the standard weight for its name."""
        return cls(SIGNS[name] * strength, reason)


class Neighbour(NamedTuple):
    """A release branch, and its merge base with the source."""

    release: str
    tip: CommitId
    branch_point: CommitId | None
