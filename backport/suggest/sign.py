"""One reason for or against a backport."""

from typing import NamedTuple

from backport.suggest import weights


class Sign(NamedTuple):
    """A piece of evidence, and what it adds to a change's score."""

    weight: float
    reason: str = ""  # for people; empty if it is not worth saying

    @classmethod
    def named(cls, name: str, reason: str = "", strength: float = 1.0) -> "Sign":
        """A sign with the standard weight for its name."""
        return cls(weights.SIGNS[name] * strength, reason)
