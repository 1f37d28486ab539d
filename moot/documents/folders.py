"""Lists the files in a folder, or those that match a glob, and says which to leave out."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from moot.documents.attachment import printable_name
from moot.documents.credentials import is_secret_name
from moot.documents.gitignore import Rule, is_ignored, rules_above, rules_in
from moot.errors import InputError

SECRET = "may hold secrets"
_IGNORED = "ignored by git"
_HISTORY = "version control"
EXPECTED = (_IGNORED, _HISTORY)
WILDCARD = re.compile(r"[*?\[]")
_MAX_ENTRIES = 100_000
_VERSION_CONTROL = {".git", ".hg", ".svn", ".jj"}


class Listed(NamedTuple):
    path: Path
    name: str
    reason: str | None
    """Why it is left out, if it is."""


def list_files(path: Path) -> Iterator[Listed]:
    """What a folder or a glob holds, in order. A folder that is left out is listed as one."""
    root, pattern = split_glob(path)
    real = Path(os.path.realpath(root))
    if not real.is_dir():
        return
    # Models are shown the path as typed, but not where on the machine it is.
    label = Path(real.name) if root.is_absolute() else root
    pending = [(real, label, rules_above(real), _advanced(pattern, {0}))]
    entries = 0
    while pending:
        folder, label, rules, reached = pending.pop()
        try:
            with os.scandir(folder) as scan:
                found = sorted(scan, key=lambda entry: entry.name)
        except OSError as error:
            yield Listed(folder, _name(label, True), f"can't be read: {error.strerror}")
            continue
        if (entries := entries + len(found)) > _MAX_ENTRIES:
            raise InputError(
                f"{printable_name(str(path))} takes a search of over {_MAX_ENTRIES:,} files. "
                "Name a smaller folder."
            )
        rules += rules_in(folder)
        inner = []
        for entry in found:
            is_folder = entry.is_dir(follow_symlinks=False)
            after = _step(pattern, reached, entry.name)
            if not (len(pattern) in after or (after and os.path.isdir(entry))):
                continue
            reason = _reason(entry, is_folder, rules)
            if is_folder and reason is None:
                inner.append((Path(entry), label / entry.name, rules, after))
            else:
                yield Listed(Path(entry), _name(label / entry.name, is_folder), reason)
        pending += reversed(inner)


def split_glob(path: Path) -> tuple[Path, tuple[str, ...]]:
    """The deepest folder that is named outright, and the pattern below it."""
    root = next(
        it for it in (path, *path.parents) if os.path.isdir(it) or not WILDCARD.search(str(it))
    )
    return root, path.parts[len(root.parts) :] or ("**",)


def _step(pattern: tuple[str, ...], reached: set[int], name: str) -> set[int]:
    """How many parts of the pattern may have been matched, one name further down."""
    matched = (at for at in reached if at < len(pattern) and fnmatch(name, pattern[at]))
    after = _advanced(pattern, {at if pattern[at] == "**" else at + 1 for at in matched})
    # As in a shell, a folder that matches is attached whole.
    return after | {len(pattern)} if len(pattern) in reached else after


def _advanced(pattern: tuple[str, ...], reached: set[int]) -> set[int]:
    for at, part in enumerate(pattern):
        if at in reached and part == "**":  # It may stand for no folder at all.
            reached.add(at + 1)
    return reached


def _reason(entry: os.DirEntry[str], is_folder: bool, rules: tuple[Rule, ...]) -> str | None:
    is_package = is_folder and os.path.isfile(os.path.join(entry, "__init__.py"))
    if reason := reason_by_name(Path(entry), is_folder, is_package, rules):
        return reason
    # A link leads out of the folder, or to a file that is judged under its own name.
    if entry.is_symlink():
        return "a link"
    return None if is_folder or entry.is_file() else "not a regular file"


def reason_by_name(
    path: Path, is_folder: bool, is_package: bool, rules: tuple[Rule, ...]
) -> str | None:
    if path.name in _VERSION_CONTROL:
        return _HISTORY
    if is_secret_name(path.name) and not is_package:
        return SECRET
    return _IGNORED if is_ignored(str(path), is_folder, rules) else None


def is_private(path: Path) -> bool:
    """Whether its name says that a file or folder holds secrets or a repository's history."""
    # A package called `secrets` is code, and its files are checked one by one.
    return path.name in _VERSION_CONTROL or (
        is_secret_name(path.name) and not os.path.isfile(path / "__init__.py")
    )


def _name(path: Path, is_folder: bool) -> str:
    return printable_name(path.as_posix() + ("/" if is_folder else ""))
