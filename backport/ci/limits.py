"""The limits on reruns and on waiting."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """How often a check may be rerun, and how long to wait for it. Times are in seconds since the epoch."""

    now: float
    retries: int
    answer_minutes: int
    stale_minutes: int
    as_app: bool  # the token belongs to an app
    force: bool  # also rerun what will probably fail again

    def is_recent(self, time: float) -> bool:
        """Whether a bot or pipeline may still react to something that happened at this time."""
        return self.now - time < self.answer_minutes * 60

    def is_stale(self, time: float) -> bool:
        """Whether this was too long ago to keep waiting. The time 0, of a queued run, never is."""
        return time != 0 and self.now - time > self.stale_minutes * 60

    @property
    def no_reruns_left(self) -> str:
        """The note for a check that has used all its reruns."""
        return f"no reruns left (the limit is {self.retries})"
