"""Reads the files that tell git what to ignore. git itself is never run."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from moot.documents.attachment import printable_name
from moot.errors import InputError
from moot.text import decode

_MAX_BYTES = 1024 * 1024


class Rule(NamedTuple):
    start: str
    """The folder that the pattern is relative to, with a separator at its end."""
    regex: re.Pattern[str]
    ignores: bool
    is_for_folders: bool


def is_ignored(path: str, is_folder: bool, rules: tuple[Rule, ...]) -> bool:
    """Whether the last rule to match `path` ignores it. Its folders are taken to be wanted."""
    for rule in reversed(rules):
        if is_folder or not rule.is_for_folders:
            match = rule.regex.search(path[len(rule.start) :].replace(os.sep, "/"))
            # pathspec marks a match on a folder above with a group. Counting those would let
            # "!logs/" bring back every ignored file under it, which git does not.
            if match and match.lastgroup is None:
                return rule.ignores
    return False


def rules_above(folder: Path) -> tuple[Rule, ...]:
    """The rules from the top of the repository, if there is one, down to `folder`."""
    folders = [folder, *folder.parents]
    top = next((n for n, it in enumerate(folders) if os.path.lexists(it / ".git")), 0)
    return tuple(rule for it in reversed(folders[1 : top + 1]) for rule in rules_in(it))


def rules_in(folder: Path) -> tuple[Rule, ...]:
    files = (folder / ".git" / "info" / "exclude", folder / ".gitignore")
    return tuple(rule for file in files for rule in _rules(folder, file))


def _rules(folder: Path, file: Path) -> Iterator[Rule]:
    if not os.path.isfile(file) or file.is_symlink():  # git follows no such link either.
        return
    yield from parsed_rules(folder, _text(file))


def parsed_rules(folder: Path, text: str) -> Iterator[Rule]:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    for line in text.split("\n"):
        is_for_folders = line.rstrip().endswith("/")
        with suppress(ValueError, re.error):  # git skips a malformed pattern too.
            pattern = GitIgnoreSpecPattern(line.rstrip()[:-1] if is_for_folders else line)
            if pattern.regex is not None:
                start = os.path.join(folder, "")
                yield Rule(start, pattern.regex, bool(pattern.include), is_for_folders)


def _text(file: Path) -> str:
    name = printable_name(str(file))
    try:
        if file.stat().st_size > _MAX_BYTES:
            raise InputError(f"{name} is over {_MAX_BYTES >> 20} MB. Name the files to attach.")
        return decode(file.read_bytes(), name)
    except OSError as error:
        raise InputError(
            f"{name} can't be read ({error.strerror}). Check its permissions."
        ) from None
