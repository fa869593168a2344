"""What every request goes through: the one retry policy, the error for each refusal, and the recording."""

import json
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple, TextIO, TypeVar
from urllib.parse import urlsplit

from backport.errors import HubError, UsageError, excerpt, hide_secrets
from backport.model import Json

log = logging.getLogger(__name__)

T = TypeVar("T")

PAUSES = (0.5, 2.0, 5.0)  # seconds before each further attempt
_LONGEST_WAIT = 120  # seconds. After a longer rate limit, it is better to continue in the next run.
_DEFAULT_WAIT = 60.0  # seconds, for a rate limit that does not say when it ends
_TOO_SLOW = (HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)  # a request took over ten seconds
_TOO_HEAVY_TYPES = ("RESOURCE_LIMITS_EXCEEDED", "MAX_NODE_LIMIT_EXCEEDED")
_TOO_HEAVY_WORDS = ("resource limits", "something went wrong", "timeout", "timed out", "timedout")
# GraphQL refuses with the status 200. This is what REST would have answered.
_STATUS_OF_TYPE = {
    "FORBIDDEN": HTTPStatus.FORBIDDEN,
    "INSUFFICIENT_SCOPES": HTTPStatus.FORBIDDEN,
    "NOT_FOUND": HTTPStatus.NOT_FOUND,
}
_RUN_AGAIN = "Running the command again is safe, and finishes the job."
_HINT_FOR_WORDS = {
    "not permitted to create or approve pull requests": (
        "Turn on Settings > Actions > General > 'Allow GitHub Actions to create and approve pull "
        "requests', or use a personal access token or a GitHub App's token."
    ),
    "used by an immutable release": "GitHub never reuses the tag of such a release. Choose a new version.",
    "is locked": "Unlock the conversation on GitHub.",
    "was archived": "The repository is archived. Unarchive it, or choose another with --repo.",
}

_open_files: list[TextIO] = []


class Response(NamedTuple):
    """GitHub's response to one request. GraphQL reports its errors with the status 200."""

    status: int | None  # None if no usable response came
    headers: Mapping[str, str]
    data: Any

    @classmethod
    def parse(cls, status: int, headers: Mapping[str, str], content: str | bytes) -> "Response":
        try:
            return cls(status, headers, json.loads(content or "null"))
        except ValueError:  # a proxy's page, or a response that was cut short
            is_refusal = status >= HTTPStatus.MULTIPLE_CHOICES
            return cls(status if is_refusal else None, headers, {"message": "the response is not JSON"})

    @classmethod
    def missing(cls, cause: Exception) -> "Response":
        """Stands for a response that never came."""
        return cls(None, {}, {"message": str(cause)})

    @property
    def ok(self) -> bool:
        return self.status is not None and HTTPStatus.OK <= self.status < HTTPStatus.MULTIPLE_CHOICES

    def field(self, name: str) -> Any:
        """A top-level field of the body, or None."""
        return self.data.get(name) if isinstance(self.data, dict) else None

    @property
    def errors(self) -> list[Json]:
        """The errors that the body lists. REST gives some as plain strings."""
        listed = self.field("errors")
        if not isinstance(listed, list):
            return []
        return [error if isinstance(error, dict) else {"message": error} for error in listed]

    @property
    def error_types(self) -> set[str | None]:
        return {error.get("type") for error in self.errors}

    @property
    def message(self) -> str:
        parts = [self.field("message"), *map(_describe, self.errors)]
        text = ": ".join(dict.fromkeys(str(part) for part in parts if part))
        return excerpt(text)

    @property
    def rate_limited(self) -> bool:
        if self.status == HTTPStatus.OK:
            return bool(self.error_types & {"RATE_LIMITED", "RATE_LIMIT"})
        if self.status == HTTPStatus.FORBIDDEN:
            return (
                "retry-after" in self.headers or self._quota_used_up or "rate limit" in self.message.lower()
            )
        return self.status == HTTPStatus.TOO_MANY_REQUESTS

    @property
    def transient(self) -> bool:
        """Whether this is a transient error. A write may or may not have taken effect after one."""
        if self.status == HTTPStatus.OK:
            return any(_is_server_error(error) for error in self.errors)
        return self.status is None or self.status >= HTTPStatus.INTERNAL_SERVER_ERROR

    @property
    def too_heavy(self) -> bool:
        """Whether GitHub gave up on the request, so that a smaller one may succeed."""
        if self.status == HTTPStatus.OK:
            return any(_is_resource_error(error) for error in self.errors)
        if self.status is None:
            return "read timed out" in self.message.lower()
        return self.status in _TOO_SLOW

    @property
    def seconds_to_wait(self) -> float:
        """How long the rate limit lasts."""
        retry_after = self.headers.get("retry-after", "")
        if retry_after.isdigit():
            return float(retry_after)
        reset = self.headers.get("x-ratelimit-reset", "")
        if self._quota_used_up and reset.isdigit():
            return max(0.0, int(reset) - time.time() + 1)
        return _DEFAULT_WAIT

    @property
    def _quota_used_up(self) -> bool:
        return self.headers.get("x-ratelimit-remaining") == "0"


class RequestFailed(Exception):
    """One attempt failed. `send_with_retry` catches it, so it never leaves this package."""

    def __init__(self, response: Response) -> None:
        super().__init__(response.status)
        self.response = response


class TooHeavy(Exception):
    """A read should be repeated with a smaller page, and not as it is. It never leaves this package."""


def send_with_retry(
    send: Callable[[], T],
    what: str,
    already_applied: Callable[[], T | None] | None = None,
    *,
    can_shrink: bool = False,
) -> T:
    """Call `send` and return its result. Retry after a transient error or a short rate limit.

    A write that must not happen twice needs `already_applied`. After each transient error, it checks
    whether the write took effect. If it returns a true value, that is the result.

    With `can_shrink`, a read that GitHub finds too heavy raises `TooHeavy`.
    """
    for pause in (*PAUSES, None):  # None marks the last attempt
        try:
            return send()
        except RequestFailed as failure:
            response = failure.response
        if can_shrink and response.too_heavy:
            raise TooHeavy
        if response.rate_limited:
            _wait_for_rate_limit(response, what, is_last_attempt=pause is None)
        elif response.transient:
            time.sleep(pause or 0)
            result = already_applied() if already_applied else None
            if result:
                return result
        else:
            break
    raise _error_for(response, what)


def _describe(error: Json) -> str:
    """One listed error. Most of REST's have a field and a code, and no message."""
    text = str(error.get("message") or error.get("code") or "")
    field = str(error.get("field") or "")
    return text if field in text.split() else f"{field} {text}".strip()


def _is_server_error(error: Json) -> bool:
    """Whether a GraphQL error is the server's fault. A mistake in the query comes with `extensions`."""
    return not error.get("extensions") and error.get("type") in (None, "INTERNAL", "SERVICE_UNAVAILABLE")


def _is_resource_error(error: Json) -> bool:
    """Whether a GraphQL error says that the query needed too much time or memory."""
    if error.get("type") in _TOO_HEAVY_TYPES:
        return True
    message = str(error.get("message")).lower()
    return _is_server_error(error) and any(words in message for words in _TOO_HEAVY_WORDS)


def _wait_for_rate_limit(response: Response, what: str, *, is_last_attempt: bool) -> None:
    seconds = response.seconds_to_wait
    if is_last_attempt or seconds > _LONGEST_WAIT:
        minutes = int(seconds // 60) + 1
        hint = f"Run the command again in {minutes} min; it continues where it stopped."
        raise HubError(
            f"GitHub's rate limit stopped the request to {what}.", hint, HTTPStatus.TOO_MANY_REQUESTS
        )
    log.warning("GitHub's rate limit: waiting %d s", seconds)
    time.sleep(seconds)


def _error_for(response: Response, what: str) -> HubError:
    if response.status is None:
        hint = f"Check the network, HTTPS_PROXY and REQUESTS_CA_BUNDLE, or use --offline. {_RUN_AGAIN}"
        return HubError(f"GitHub did not answer the request to {what}: {response.message}", hint)
    code = "" if response.status == HTTPStatus.OK else f" ({response.status})"
    message = f"GitHub refused to {what}{code}: {response.message}"
    status = _status_of(response)
    return HubError(message, _hint_for(response, status), status)


def _status_of(response: Response) -> int:
    """The status of a refusal, the same for both APIs."""
    if response.status != HTTPStatus.OK or response.transient or response.too_heavy:
        return response.status or 0
    for error_type, status in _STATUS_OF_TYPE.items():
        if error_type in response.error_types:
            return status
    return HTTPStatus.UNPROCESSABLE_ENTITY if response.errors else HTTPStatus.OK


def _hint_for(response: Response, status: int) -> str:
    if status == HTTPStatus.UNAUTHORIZED:
        return "The token is wrong or has expired. Renew it in GH_TOKEN, GITHUB_TOKEN or `gh auth login`."
    for words, hint in _HINT_FOR_WORDS.items():
        if words in response.message:
            return hint
    if status == HTTPStatus.FORBIDDEN:
        return "The token lacks a required permission. `backport doctor` shows which."
    if status == HTTPStatus.NOT_FOUND:
        return "Check the name (--repo OWNER/NAME), and that the token can see it."
    if response.error_types.intersection(_TOO_HEAVY_TYPES):
        return "Even the smallest page exceeds GitHub's limits. Try again later, or use --offline."
    if response.transient or status in (HTTPStatus.OK, HTTPStatus.REQUEST_TIMEOUT):
        return _RUN_AGAIN
    return "GitHub will not accept this request as it is. Correct what its message names."


# The recording of `smoke-test --record`, with which the stand-in can be compared with GitHub


@contextmanager
def recording(path: Path) -> Iterator[None]:
    """While the block runs, write one line of JSON for each request to a new file. It gets no header."""
    try:
        file = path.open("x", encoding="utf-8")
    except OSError as error:
        raise UsageError(f"Cannot create {path}: {error.strerror}.", "Name a new file.") from None
    with file:
        _open_files.append(file)
        try:
            yield
        finally:
            _open_files.remove(file)


def record(method: str, url: str, body: object, response: Response) -> None:
    for file in _open_files:
        request = {"method": method, "path": urlsplit(url).path, "request": body}
        reply = {"status": response.status, "reply": _without_tokens(response.data)}
        print(hide_secrets(json.dumps(request | reply)), file=file, flush=True)


def _without_tokens(value: Any) -> Any:
    """A reply can hold a token of its own, such as a repository's `temp_clone_token`."""
    if isinstance(value, dict):
        return {name: "***" if "token" in name else _without_tokens(each) for name, each in value.items()}
    return list(map(_without_tokens, value)) if isinstance(value, list) else value
