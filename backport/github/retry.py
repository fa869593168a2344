"""One retry policy for reads and writes, and what each refusal means."""

import logging
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from backport.errors import HubError

log = logging.getLogger(__name__)

PAUSES = (0.5, 2.0, 5.0)  # seconds before each further try
LONGEST_WAIT = 120  # for a rate limit; past it, the next run is the better place to go on
AGAIN = "Running the command again is safe, and finishes the job."


class Answer(NamedTuple):
    """`status` is 0 when no answer came."""

    status: int
    headers: Mapping[str, str]
    data: Any

    @property
    def errors(self) -> list[Any]:
        found = self.data.get("errors") if isinstance(self.data, dict) else None
        return found if isinstance(found, list) else []

    @property
    def message(self) -> str:
        parts = [self.data.get("message")] if isinstance(self.data, dict) else []
        parts += [e.get("message") or e.get("code") if isinstance(e, dict) else e for e in self.errors[:3]]
        return ": ".join(str(part) for part in parts if part)[:1000] or "no message"

    @property
    def rate_limited(self) -> bool:
        if self.status == 200:
            return any(
                isinstance(e, dict) and e.get("type") in ("RATE_LIMITED", "RATE_LIMIT") for e in self.errors
            )
        told = "retry-after" in self.headers or self.headers.get("x-ratelimit-remaining") == "0"
        return self.status == 429 or (self.status == 403 and (told or "rate limit" in self.message.lower()))

    @property
    def doubtful(self) -> bool:
        """A passing fault, after which a write may or may not have happened."""
        if self.status == 200:  # a GraphQL error that names no kind and no place in the query is the server's
            vague = (e for e in self.errors if isinstance(e, dict) and not e.get("extensions"))
            return any(e.get("type") in (None, "INTERNAL", "SERVICE_UNAVAILABLE") for e in vague)
        return self.status == 0 or self.status >= 500

    @property
    def wait(self) -> float:
        if self.headers.get("retry-after", "").isdigit():
            return float(self.headers["retry-after"])
        reset = self.headers.get("x-ratelimit-reset", "")
        if self.headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
            return max(0.0, int(reset) - time.time() + 1)
        return 60.0


def persist(send: Callable[[], Answer], what: str, happened: Callable[[], Any] | None = None) -> Answer:
    """Send until a sure answer comes. After a doubtful one, a true `happened()` stands for the answer."""
    for pause in (*PAUSES, None):
        answer = send()
        if answer.rate_limited:
            if pause is None or answer.wait > LONGEST_WAIT:
                hint = (
                    f"Run the command again in {int(answer.wait // 60) + 1} min; it goes on where it stopped."
                )
                raise HubError(f"GitHub's rate limit stopped the request to {what}.", hint, 429)
            log.warning("GitHub's rate limit: waiting %d s", answer.wait)
            time.sleep(answer.wait)
        elif answer.doubtful:
            time.sleep(pause or 0)
            if happened and (done := happened()):
                return Answer(200, {}, done)
        else:
            break
    if not 200 <= answer.status < 300:
        raise refusal(answer, what)
    return answer


def refusal(answer: Answer, what: str) -> HubError:
    status, message = answer.status, answer.message
    kinds = {error.get("type") for error in answer.errors if isinstance(error, dict)}
    if status == 0:
        hint = "Check the network, HTTPS_PROXY and REQUESTS_CA_BUNDLE, or use --offline. " + AGAIN
        return HubError(f"GitHub did not answer the request to {what}: {message}", hint)
    if status == 401:
        hint = "The token is wrong or has expired. Set a new GITHUB_TOKEN, or run `gh auth login`."
    elif "not permitted to create or approve pull requests" in message:
        hint = (
            "Turn on Settings > Actions > General > 'Allow GitHub Actions to create and approve pull "
            "requests', or use a personal access token or a GitHub App's token."
        )
    elif status == 403 or kinds & {"FORBIDDEN", "INSUFFICIENT_SCOPES"}:
        hint = "The token lacks a right that this needs. `backport doctor` shows which."
    elif status == 404 or "NOT_FOUND" in kinds:
        hint = "Check the name (--repo OWNER/NAME), and that the token can see it."
    else:
        hint = AGAIN
    code = "" if status == 200 else f" ({status})"
    return HubError(f"GitHub refused to {what}{code}: {message}", hint, status)
