"""Holds a caller who is not the machine's user to a set of allowed folders."""

import os
from collections.abc import Sequence
from pathlib import Path

from moot.documents.attachment import printable_name
from moot.documents.folders import is_private, split_glob
from moot.errors import InputError


def check_within(path: Path, allowed: Sequence[Path]) -> None:
    """Raise unless `path` leads into an allowed folder, and to nothing that a folder leaves out.

    Only the path itself needs checking, since no link below a folder or a glob is followed.
    """
    name = printable_name(str(path))
    start = path if os.path.lexists(path) else split_glob(path)[0]
    real = Path(os.path.realpath(start))
    folders = [Path(os.path.realpath(folder)) for folder in allowed]
    # The same words whether or not it exists, so that nothing is learnt of what lies outside.
    if not (around := [folder for folder in folders if real.is_relative_to(folder)]):
        raise InputError(f"{name} is outside the allowed folders. Name a path in one of them.")
    closest = max(around, key=lambda folder: len(folder.parts))
    if any(map(is_private, [real, *real.parents][: len(real.parts) - len(closest.parts)])):
        raise holds_secrets(name)
    if os.path.lexists(real) and not (real.is_dir() or real.is_file()):
        raise InputError(f"{name} is not a regular file. Name a file or a folder.")


def holds_secrets(name: str) -> InputError:
    return InputError(f"{name} may hold secrets, so it can't be attached here. Leave it out.")
