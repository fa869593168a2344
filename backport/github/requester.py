"""Adapts PyGithub's transport to our retry policy. Private to this package.

This is the module that imports PyGithub, so import it late.
"""

import time
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from github import Auth, Consts
from github.Repository import Repository
from github.Requester import Requester

from backport.github.retry import RequestFailed, Response, record

_WRITES_WITHOUT_PAUSE = 20  # after these, we leave the second between writes that GitHub asks for
_RENAMED = (HTTPStatus.TEMPORARY_REDIRECT, HTTPStatus.PERMANENT_REDIRECT)


class StrictRequester(Requester):
    """Sends the requests of PyGithub's objects, and raises `RequestFailed` for each that does not succeed.

    PyGithub's own requester takes two things for a success, so that a write would be lost silently: the
    redirect from a renamed repository, and a proxy's HTML page.
    """

    def __init__(self, base_url: str, token: str, user_agent: str, timeout: int) -> None:
        super().__init__(
            auth=Auth.Token(token),
            base_url=base_url,
            timeout=timeout,
            user_agent=user_agent,
            per_page=Consts.DEFAULT_PER_PAGE,  # unused: we read lists ourselves
            verify=True,
            retry=None,  # PyGithub's retry would repeat a POST after a 502
            pool_size=None,
            lazy=True,  # otherwise `get_issue` and the like each cost a request
        )
        self._writes = 0

    def repository(self, slug: str) -> Repository:
        """PyGithub's object for a repository. This makes no request."""
        return Repository(self, url=f"/repos/{slug}")

    def requestJson(
        self,
        verb: str,
        url: str,
        parameters: Any = None,
        headers: Any = None,
        input: Any = None,
        *args: Any,
        **options: Any,
    ) -> tuple[int, dict[str, Any], str]:
        args = (parameters, headers, input, *args)
        if verb != "GET":
            self._pace_writes()
        try:
            status, headers, text = super().requestJson(verb, url, *args, **options)
            new_url = headers.get("location", "")
            if status in _RENAMED and self._is_on_same_server(new_url):
                status, headers, text = super().requestJson(verb, new_url, *args, **options)
        except (OSError, RuntimeError) as error:  # PyGithub raises RuntimeError at a redirect to another host
            raise RequestFailed(Response.missing(error)) from None
        response = Response.parse(status, headers, text)
        record(verb, url, input, response)
        if not response.ok:
            raise RequestFailed(response)
        return status, headers, text

    def _pace_writes(self) -> None:
        self._writes += 1
        if self._writes > _WRITES_WITHOUT_PAUSE:
            time.sleep(1)

    def _is_on_same_server(self, url: str) -> bool:
        ours = urlsplit(self.base_url)
        theirs = urlsplit(url)
        return theirs.scheme == ours.scheme and theirs.netloc == ours.netloc
