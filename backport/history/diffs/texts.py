"""Reads the content of files for comparing their lines, and keeps the most recently used in memory."""

from collections import OrderedDict
from collections.abc import Iterable

from backport.git.objects import MISSING_MODE, SUBMODULE_MODE, ObjectStore
from backport.model import ObjectId

_BINARY_TEST_LENGTH = 8000  # as in git, a NUL among this many bytes makes a file binary
_MAX_BYTES = 16 << 20  # counting the lines of a file takes several times its size in memory
_CACHED_BYTES = 48 << 20


class TextReader:
    """Reads blobs as text."""

    def __init__(self, objects: ObjectStore) -> None:
        self._objects = objects
        self._cache: OrderedDict[ObjectId, bytes] = OrderedDict()  # the least recently used first
        self._cached_bytes = 0

    def read(self, mode: str, oid: ObjectId) -> bytes:
        """A binary or huge file, a submodule or a blob that the clone lacks counts as one line: its id."""
        if mode == MISSING_MODE:
            return b""
        if mode == SUBMODULE_MODE:
            return oid.encode()
        if oid in self._cache:
            self._cache.move_to_end(oid)
            return self._cache[oid]
        text = self._objects.read(oid, _MAX_BYTES)
        if not text or b"\0" in text[:_BINARY_TEST_LENGTH]:
            text = oid.encode()
        self._remember(oid, text)
        return text

    def read_ahead(self, oids: Iterable[ObjectId]) -> None:
        """Tell git which blobs will be read next, in this order."""
        unread = []
        for oid in dict.fromkeys(oids):
            if oid in self._cache:
                self._cache.move_to_end(oid)
            else:
                unread.append(oid)
        self._objects.read_ahead(unread)

    def _remember(self, oid: ObjectId, text: bytes) -> None:
        self._cache[oid] = text
        self._cached_bytes += len(text)
        while self._cached_bytes > _CACHED_BYTES:
            _, oldest = self._cache.popitem(last=False)
            self._cached_bytes -= len(oldest)
