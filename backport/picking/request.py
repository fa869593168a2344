"""What one run of `plan` or `pick` is asked to do."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from backport.config.root import Config, Mode
from backport.errors import UsageError
from backport.model import CommitId, Item

Method = Literal["merge", "pick"]  # of `forward`


@dataclass(frozen=True, kw_only=True)
class Request:
    """The request of `plan` and `pick`. The first fields are the command-line options of those names."""

    refs: Sequence[str] = ()
    mode: Mode | None = None
    with_prerequisites: bool = False
    accept_proposals: Literal["high", "all"] | None = None
    diff: bool = False
    rebuild: bool = False
    strict: bool = False
    no_push: bool = False
    signoff: bool = False
    draft: bool = False
    verify: bool = False
    verify_command: str | None = None  # in place of the configured one; it implies `verify`
    save_builds: Path | None = None
    use_builds: Path | None = None
    prerequisites_for: Sequence[str] = ()  # REFs that get this remedy, whatever the others get
    proposal_for: Sequence[str] = ()
    resolver: bool = False
    resolver_command: str | None = None  # in place of the configured one; it implies `resolver`
    # Is given a release's name and its planned items, and returns the commits of those to leave out.
    choose: Callable[[str, list[Item]], Collection[str]] | None = None
    drops: Sequence[str] = ()  # REFs to take out, and keep out
    also_labels: bool = False  # consult the labels although there are REFs or drops
    resolution: Sequence[CommitId] = ()  # a person's commits for the first REF, to put on the work branch
    takes_nothing: bool = False  # look at no label, and keep the work branch's picks as they are
    takes_own_work: bool = False  # look at no label, and take what only the source, an older release, has

    @property
    def by_label(self) -> bool:
        """Whether the run looks at labels."""
        return self.also_labels or not (self.refs or self.drops or self.takes_nothing or self.takes_own_work)


# The fields that a suggested command repeats, for each command that takes them.
DROP_OPTIONS = ("mode", "no_push")
RESOLVE_OPTIONS = (*DROP_OPTIONS, "signoff", "verify", "verify_command", "resolver", "resolver_command")
_REMEDY_OPTIONS = ("with_prerequisites", "accept_proposals", "prerequisites_for", "proposal_for")
PICK_OPTIONS = (*RESOLVE_OPTIONS, "draft", "strict", *_REMEDY_OPTIONS)


def flags_of(request: Request, names: Sequence[str]) -> dict[str, object]:
    """Some fields of a request, by their spelling on the command line."""
    return {"--" + name.replace("_", "-"): getattr(request, name) for name in names}


def check_commands(config: Config, request: Request) -> None:
    """Raise if the request asks for a command that is not set."""
    if not verify_command(config, request) and (request.save_builds or request.use_builds):
        raise UsageError("A record of builds is for a run that verifies.", "Add --verify.")
    resolver_command(config, request)


def verify_command(config: Config, request: Request) -> str | None:
    hint = "Set `command` in [backport.verify], or give one with --verify-command."
    configured = config.verify.command if request.verify else None
    return _given_or_configured(request.verify_command, configured, "--verify", hint)


def resolver_command(config: Config, request: Request) -> str | None:
    hint = "Set `resolver` in [backport.conflicts], or give one with --resolver-command."
    configured = config.conflicts.resolver if request.resolver else None
    return _given_or_configured(request.resolver_command, configured, "--resolver", hint)


def _given_or_configured(given: str | None, configured: str | None, flag: str, hint: str) -> str | None:
    command = configured if given is None else given
    if command is not None and (not command.strip() or "\0" in command):
        raise UsageError(f"There is no command for {flag}.", hint)
    return command
