"""Checks that a change to dependencies leaves no lock file, vendored copy or second pin out of date.

Nothing is regenerated here. The files are trusted only as far as they agree with the source commit's.
"""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from backport.conflicts.checks.proposal.types import (
    CheckFailure,
    CheckFailures,
    ProposedPick,
    quoted,
    with_texts,
)
from backport.conflicts.formats import pins
from backport.model import TreeId

_GO_LISTS = ("go.sum", "vendor/modules.txt")  # derived from the `go.mod` in the same directory


class _Pin(NamedTuple):
    """A dependency whose version the proposal sets or removes."""

    path: str
    name: bytes
    version: bytes  # empty if it is removed


def check_dependencies(pick: ProposedPick) -> CheckFailures:
    derived = [file for file in pick.resolved if pins.is_lock_file(file.path) or pins.is_vendored(file.path)]
    changed_pins = _changed_pins(pick)
    if not derived and not changed_pins:
        return None
    stale = [file.path for file in derived if file.proposed != file.theirs]
    stale += _stale_beside_manifests(pick, changed_pins)
    failures = [CheckFailure(f"{path} needs regenerating") for path in stale if not pick.is_regenerated(path)]
    if changed_pins:
        failures += _different_from_source(pick, {pin.name for pin in changed_pins})
    return failures


def _changed_pins(pick: ProposedPick) -> list[_Pin]:
    manifests = [file for file in pick.changed if pins.lists_dependencies(file.path)]
    changed = []
    for path, texts in with_texts([file for file in manifests if not file.path.endswith(_GO_LISTS)]):
        for line in sorted(set(texts.ours) ^ set(texts.proposed)):
            version = re.search(pins.VERSION, line) if pins.is_pin(line) else None
            name = pins.pinned_name(line) if version else b""
            if version and name:
                changed.append(_Pin(path, name, version[0] if line in texts.proposed else b""))
    return changed


def _stale_beside_manifests(pick: ProposedPick, changed_pins: list[_Pin]) -> list[str]:
    """The lock files that belong to these manifests, and are not known to fit them."""
    stale = []
    for manifest in dict.fromkeys(pin.path for pin in changed_pins):
        stale += [path for path in _lock_files_of(pick, manifest) if not _is_as_on_source(pick, path)]
        if PurePosixPath(manifest).name == "go.mod":
            stale += _stale_go_lists(pick, manifest, [pin for pin in changed_pins if pin.path == manifest])
    return stale


def _is_as_on_source(pick: ProposedPick, path: str) -> bool:
    """Whether the pick updates a file, and makes it exactly the source commit's."""
    entry = pick.repo.objects.entry
    return entry(pick.onto, path) != entry(pick.tree, path) == entry(pick.commit.tree, path)


def _lock_files_of(pick: ProposedPick, manifest: str) -> list[str]:
    """The lock files of the manifest's package manager, in its directory or in one above it."""
    paths = []
    for folder in PurePosixPath(manifest).parents:
        for name in pins.lock_file_names(manifest):
            if pick.repo.objects.entry(pick.tree, str(folder / name)):
                paths.append(str(folder / name))
    return paths


def _stale_go_lists(pick: ProposedPick, manifest: str, own_pins: list[_Pin]) -> list[str]:
    """The files beside a `go.mod` that lack a module's new version, or may lack what that version needs."""
    checksums, vendored = (str(PurePosixPath(manifest).parent / name) for name in _GO_LISTS)
    stale = []
    if pick.repo.objects.entry(pick.tree, checksums) and not _is_as_on_source(pick, checksums):
        stale.append(checksums)
    for path in (checksums, vendored):
        before = _read(pick, pick.onto, path)
        after = _read(pick, pick.tree, path)
        for pin in own_pins:
            module = rb"(?:^|\s)%b " % re.escape(pin.name)
            had_code = re.search(module + rb"v[^\s/]+\s", before)
            if pin.version and had_code and not re.search(module + re.escape(pin.version) + rb"\s", after):
                stale.append(path)
    return stale


def _different_from_source(pick: ProposedPick, names: set[bytes]) -> list[CheckFailure]:
    """The files that pin or copy these dependencies otherwise than the source commit's tree does."""
    failures = []
    for change in pick.repo.changes_between(pick.tree, pick.commit.tree):
        path = change.path
        if pick.is_regenerated(path):
            continue
        if pins.is_vendored(path):
            copied = [name for name in names if f"vendor/{name.decode(errors='replace')}/" in path]
            if copied:
                failures.append(CheckFailure(f"the vendored copy of {quoted(copied)} needs regenerating"))
        elif pins.lists_dependencies(path) and change.status != "A":
            for name in _pinned_otherwise(pick, path, names):
                failures.append(
                    CheckFailure(f"{path} has another version of {quoted([name])} than the source")
                )
    return sorted(failures)


def _pinned_otherwise(pick: ProposedPick, path: str, names: set[bytes]) -> set[bytes]:
    """Those of these dependencies for which a file has a pin that the source commit's file lacks."""
    proposed = set(_read(pick, pick.tree, path).splitlines())
    on_source = set(_read(pick, pick.commit.tree, path).splitlines())
    names = names - {b"version", b"VERSION"}  # such a line does not say what it pins
    return names & {pins.pinned_name(line) for line in proposed - on_source if pins.is_pin(line)}


def _read(pick: ProposedPick, tree: TreeId, path: str) -> bytes:
    entry = pick.repo.objects.entry(tree, path)
    return (entry and pick.repo.objects.read_text(entry.oid)) or b""
